package delivery

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/simulated"
)

var (
	rolloutSeeds     = flag.Uint64("rollout-seeds", 15, "how many random histories TestRolloutsKeepTheirPromises runs")
	firstRolloutSeed = flag.Uint64("first-rollout-seed", 0, "the seed of its first history")
)

// TestRolloutsKeepTheirPromises runs random histories through the decision, the plan, the artifacts, the Store and the statuses,
// into simulated clusters. A history that breaks a promise is cut down to the steps that matter, and printed.
func TestRolloutsKeepTheirPromises(t *testing.T) {
	builder, seen, broken := artifact.NewBuilder(), map[string]int{}, map[string]int{}
	for i := range *rolloutSeeds {
		seed := *firstRolloutSeed + i
		s := randomScenario(seed)
		w := s.run(builder, seen)
		if w.violation == "" {
			continue
		}
		if broken[w.violation]++; broken[w.violation] == 1 {
			s = s.shrink(builder, w.violation)
			t.Errorf("seed %d: %#v\n%s", seed, s, strings.Join(s.run(builder, seen).log, "\n"))
		}
	}
	for _, situation := range []string{"Halted", "RolledBack", "AwaitingApproval", "a removal", "a new machine", "new values", "a dependency"} {
		if seen[situation] == 0 && *firstRolloutSeed == 0 {
			t.Errorf("the histories are too tame: none has %s", situation)
		}
	}
	t.Logf("checked: %v; broken: %v", seen, broken)
}

const strategyName = "shops"

// settings are the choices that hold for a whole history.
type settings struct {
	embedded, windows, approval, rollback, dependsOn bool
	// calm says that no event is lost or late, and that statuses are written at once.
	calm bool
}

// scenario is a history. Each step has its own seed, so that leaving one out changes the others little.
type scenario struct {
	settings
	steps []step
}

type step struct {
	action string
	seed   uint64
	// ticks is how much time passes afterwards.
	ticks int
}

// actions are all that can happen, beside an ordinary edit.
var actions = []string{
	"bad edit", "cutting edit", "typo", "undo", "value", "secret", "heal", "break cluster", "outage", "hub outage", "relabel", "add", "delete", "replace",
	"canary", "promote canary", "pause", "pause cluster", "edit strategy", "delete strategy", "approve", "promote", "abort", "crash", "restore",
}

func randomScenario(seed uint64) scenario {
	random := rand.New(rand.NewPCG(seed, 1))
	flip := func() bool { return random.IntN(2) == 0 }
	s := scenario{settings: settings{embedded: flip(), windows: flip(), approval: flip(), rollback: flip(), dependsOn: flip()}}
	// Each history uses some of the actions, so that those meet often.
	chosen := slices.DeleteFunc(slices.Clone(actions), func(string) bool { return random.IntN(3) > 0 })
	chosen = append(chosen, "edit", "edit", "approve")
	for range 25 {
		s.steps = append(s.steps, step{chosen[random.IntN(len(chosen))], random.Uint64N(1000), []int{0, 1, 1, 2, 4, 8, 16}[random.IntN(7)]})
	}
	return s
}

// shrink leaves out each step that the violation does not need.
func (s scenario) shrink(builder *artifact.Builder, violation string) scenario {
	try := func(trial scenario) {
		if trial.run(builder, map[string]int{}).violation == violation {
			s = trial
		}
	}
	for range 2 {
		for i := len(s.steps) - 1; i >= 0; i-- {
			try(scenario{s.settings, slices.Delete(slices.Clone(s.steps), i, i+1)})
		}
	}
	calm := s
	calm.calm = true
	try(calm)
	return s
}

func (s scenario) run(builder *artifact.Builder, seen map[string]int) *world {
	w := newWorld(s.settings, builder, seen)
	for _, step := range s.steps {
		if w.violation != "" {
			break
		}
		w.random = rand.New(rand.NewPCG(step.seed, 2))
		w.act(step.action)
		w.pass(step.ticks)
	}
	w.recover()
	return w
}

// newWorld returns a fleet that runs the first revision of each SyncedObject, at 00:25 UTC.
func newWorld(settings settings, builder *artifact.Builder, seen map[string]int) *world {
	w := &world{
		settings: settings, random: rand.New(rand.NewPCG(0, 0)), now: time.Date(2026, 3, 2, 0, 1, 0, 0, time.UTC), builder: builder, seen: seen,
		artifacts: map[string]*artifact.Artifact{}, contents: map[string]content{}, failing: sets.New[int](), cutting: sets.New[int](),
	}
	w.startManager()
	w.setSecret()
	w.setStrategy()
	for _, ring := range []string{"lab", "lab", "north", "north", "south", "south"} {
		w.addShop(ring)
	}
	w.addApp("pos", "pos")
	if w.dependsOn {
		w.addApp("till", "till")
	}
	w.settle()
	for _, a := range w.apps {
		w.request(a, "promote")
	}
	calm := w.calm
	w.calm = true
	w.pass(8)
	w.calm, w.log = calm, nil
	return w
}

func (w *world) addShop(ring string) {
	name := "shop-" + strconv.Itoa(w.next())
	s := &shop{attempted: map[string]string{}, ticks: w.serial, queued: true, shopFacts: newShopFacts()}
	s.cluster = build.Cluster("stores", name, "ring="+ring)
	s.cluster.UID, s.cluster.Spec.Values, s.cluster.Spec.Token.Generation = types.UID(name), map[string]string{"till": "0"}, 1
	s.cluster.Spec.TimeZone = []string{"", "Asia/Kolkata", "Asia/Kathmandu"}[w.serial%3]
	w.shops = append(w.shops, s)
}

func (w *world) addApp(name, release string) {
	a := &app{release: release, object: build.SyncedObject("stores", name, ""), revisions: map[int32]*revisionFacts{}}
	w.apps = append(w.apps, a)
	e := edit{id: w.next()}
	if name != release {
		e.ring = "north"
		w.canaries++
	}
	w.write(a, e)
}

// write puts an edit in a SyncedObject's spec.
func (w *world) write(a *app, e edit) {
	name := a.object.Name
	manifests := build.ConfigMaps(fmt.Sprintf("%s/%d/${cluster.values.till}", name, e.id), a.release)
	if e.id%3 != 1 {
		manifests += build.ConfigMaps("the same in every release", "shared")
	}
	so := build.SyncedObject("stores", name, manifests, build.Substituting, build.Removing)
	switch name {
	case "pos":
		build.Copying("payments", "payments")(so)
	case "till":
		build.DependingOn("pos")(so)
	default:
		build.Release(a.release, 10)(so)
	}
	if e.ring != "" {
		build.Selecting("ring=" + e.ring)(so)
	}
	so.Spec.RolloutStrategy, so.Spec.Paused = strategyName, a.object.Spec.Paused
	a.edit, a.object.Spec = e, so.Spec
	w.logf("  %s is now %+v", name, e)
	w.parse(a)
}

func (w *world) setSecret() {
	w.secret = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "payments", ResourceVersion: strconv.Itoa(w.next()), Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Data:       map[string][]byte{"password": []byte(strconv.Itoa(w.serial))},
	}
	w.enqueueAll()
}

func (w *world) setStrategy() {
	spec := fleetv1.RolloutStrategySpec{Stages: []fleetv1.Stage{
		{Name: "lab", ClusterSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"ring": "lab"}}, Soak: &metav1.Duration{Duration: soak}},
		{Name: "second", UpTo: new(intstr.FromInt(secondUpTo))},
		{Name: "third", UpTo: new(intstr.FromString("80%")), Approval: w.approval},
	}}
	for hour := 0; w.windows && hour < 24; hour++ {
		spec.Windows = append(spec.Windows, fleetv1.Window{Start: fmt.Sprintf("%02d:00", hour), Duration: metav1.Duration{Duration: windowLength}})
	}
	if w.rollback {
		spec.RollbackAfter = &metav1.Duration{Duration: 10 * time.Minute}
	}
	object := &fleetv1.RolloutStrategy{ObjectMeta: metav1.ObjectMeta{Name: strategyName}, Spec: spec}
	w.strategies = map[string]*rollout.Strategy{strategyName: rollout.Parse(object)}
	for _, a := range w.apps {
		w.parse(a)
	}
}

// request does what `tenderctl rollout approve`, `promote` or `abort` does.
func (w *world) request(a *app, verb string) {
	w.settle()
	status := a.object.Status.Rollout
	metav1.SetMetaDataAnnotation(&a.object.ObjectMeta, fleetv1.Group+"/"+verb, rollout.Request(status, strconv.Itoa(w.next())))
	facts := a.revisions[status.Revision]
	facts.approved, facts.promoted = facts.approved || verb == "approve", facts.promoted || verb == "promote"
	for _, s := range w.shops {
		if verb == "promote" {
			s.promoted[a.object.Name] = w.today(a, s)
		}
	}
	w.settle()
}

// act has one thing happen to a random SyncedObject or cluster.
func (w *world) act(action string) {
	a, s := w.apps[w.random.IntN(len(w.apps))], w.shops[w.random.IntN(len(w.shops))]
	ring := []string{"lab", "north", "south"}[w.random.IntN(3)]
	w.logf("%s (%s, %s, %s)", strings.ToUpper(action), a.object.Name, s.cluster.Name, ring)
	if w.actOnClusters(action, s) {
		return
	}
	if !w.up() {
		defer w.settle()
		w.startManager()
	}
	if !w.actOnSyncedObject(action, a) {
		w.actOnFleet(action, s, ring)
		for _, a := range w.apps {
			for _, facts := range a.revisions {
				facts.churn++
			}
		}
	}
}

// actOnClusters carries out an action that involves no write to the hub, and reports whether it was one.
func (w *world) actOnClusters(action string, s *shop) bool {
	switch action {
	case "heal":
		w.failing.Clear()
		w.cutting.Clear()
	case "break cluster":
		s.broken = !s.broken
	case "outage":
		s.offline = !s.offline
	case "replace":
		s.flux, s.attempted, s.late, s.fresh = simulated.Flux{}, map[string]string{}, nil, sets.KeySet(s.pinned)
	case "hub outage":
		w.settle()
		w.downUntil = w.now.Add(time.Duration(1+w.random.IntN(15)) * tick)
	default:
		return false
	}
	return true
}

func (w *world) actOnSyncedObject(action string, a *app) bool {
	canary, isCanary := w.app("pos-canary"), a.object.Name != a.release
	switch action {
	case "edit", "bad edit", "cutting edit":
		e := edit{id: w.next()}
		if isCanary {
			e.ring = "north"
		}
		switch action {
		case "bad edit":
			w.failing.Insert(e.id)
		case "cutting edit":
			w.cutting.Insert(e.id)
		}
		w.write(a, e)
	case "typo":
		w.write(a, edit{id: a.edit.id, ring: "typo"})
	case "undo":
		if numbers := slices.Sorted(maps.Keys(a.revisions)); len(numbers) > 0 {
			w.write(a, a.revisions[numbers[w.random.IntN(len(numbers))]].edit)
		}
	case "canary", "promote canary":
		if canary == nil && w.canaries == 0 {
			w.addApp("pos-canary", "pos")
		} else if canary != nil {
			if action == "promote canary" {
				w.write(w.app("pos"), edit{id: w.next()})
			}
			w.apps = slices.DeleteFunc(w.apps, func(a *app) bool { return a == canary })
			w.enqueueAll()
		}
	case "pause":
		a.object.Spec.Paused = !a.object.Spec.Paused
		w.parse(a)
	case "approve", "promote", "abort":
		if !a.object.Spec.Paused {
			w.request(a, action)
		}
	default:
		return false
	}
	return true
}

func (w *world) actOnFleet(action string, s *shop, ring string) {
	switch s.queued = true; action {
	case "value":
		s.cluster.Spec.Values = map[string]string{"till": strconv.Itoa(w.next())}
	case "secret":
		w.setSecret()
	case "relabel":
		s.cluster.Labels = map[string]string{"ring": ring}
	case "pause cluster":
		s.cluster.Spec.Paused = !s.cluster.Spec.Paused
	case "add":
		w.addShop(ring)
	case "delete":
		if len(w.shops) > 3 {
			w.shops, w.deleted = slices.DeleteFunc(w.shops, func(other *shop) bool { return other == s }), append(w.deleted, s)
			w.states.Forget(client.ObjectKeyFromObject(s.cluster))
		}
	case "edit strategy":
		w.windows, w.rollback = w.random.IntN(2) == 0, w.random.IntN(2) == 0
		w.setStrategy()
	case "delete strategy":
		w.strategies = nil
		for _, a := range w.apps {
			w.parse(a)
		}
	case "crash":
		w.reconcile(w.random.IntN(30))
		w.startManager()
	case "restore":
		w.settle()
		w.restores++
		for _, a := range w.apps {
			a.object.Status = fleetv1.SyncedObjectStatus{}
		}
		for _, s := range w.shops {
			s.cluster.Status = fleetv1.ClusterStatus{}
		}
		w.startManager()
	}
}

// recover ends every fault. Each rollout must then complete with no help but the approvals that its strategy asks for, and the hub must come to rest.
func (w *world) recover() {
	if w.violation != "" {
		return
	}
	w.logf("RECOVERY")
	w.calm = true
	if !w.up() {
		w.startManager()
	}
	w.actOnClusters("heal", nil)
	w.setStrategy()
	for _, s := range w.shops {
		s.offline, s.broken, s.cluster.Spec.Paused = false, false, false
	}
	for _, a := range w.apps {
		a.object.Spec.Paused = false
		w.parse(a)
		if a.edit.ring == "typo" {
			w.actOnSyncedObject("edit", a)
		}
	}
	for w.pass(1); w.violation == "" && w.unfinished() != ""; w.pass(1) {
		if w.recoveryTicks++; w.recoveryTicks > 250 {
			w.violate("a healthy rollout does not complete: %s", w.unfinished())
		}
		for _, a := range w.apps {
			switch status := a.object.Status.Rollout; {
			case status.Phase == fleetv1.RolloutAwaitingApproval, status.Phase == fleetv1.RolloutRolledBack:
				w.request(a, "approve")
			case w.app("pos-canary") != nil && strings.Contains(a.message, "outranked"):
				w.request(a, "approve") // A stage that has only a canary's clusters waits for a person.
			case status.Phase == fleetv1.RolloutHalted && !started(status, "lab"):
				w.request(a, "approve") // It was restored as halted.
			}
		}
	}

	if w.pass(4); w.violation != "" {
		return
	}
	before := w.writes
	w.logf("AT REST")
	w.enqueueAll()
	w.pass(1)
	w.startManager()
	w.pass(7)
	if w.writes != before {
		w.violate("a hub at rest writes a status: %s", w.lastWrite)
	}
}
