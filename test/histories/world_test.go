package histories

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const (
	namespace = "stores"
	// tick is the poll interval. A release is reported on again at every third.
	tick = 3 * time.Minute
	// settleTime is how long a manager gets to act on all that has happened, and reactionTime to act on its own last write.
	settleTime, reactionTime = 6 * time.Second, time.Second
	// maxReconciles is more than controllers that come to rest need between two polls.
	maxReconciles = 10_000
)

// settings are the choices that hold for a whole history.
type settings struct {
	embedded, windows, approval, rollback, dependsOn bool
	// calm says that no event is lost or late, and quiet that no cluster repeats a report by itself.
	calm, quiet bool
	// unjudged says that a broken promise does not count.
	unjudged bool
}

// world is a hub, its users and its clusters. Only the test's goroutine uses it.
type world struct {
	settings
	random *rand.Rand
	serial int
	// restores and canaries count those so far.
	restores, canaries int

	// now is how things stand. moments is how they have stood since the manager was last at rest, and ends with a copy of now.
	now     moment
	moments []moment
	// apps has what is known of each staged SyncedObject that there has been.
	apps           map[string]*appFacts
	shops, deleted []*shop
	// failing has the edits that no cluster can apply, and cutting those that cut the link of a cluster that applies them.
	failing, cutting sets.Set[int]
	// wrongValues has the values that no cluster can apply, and wrong is the last import of one, or nil.
	wrongValues sets.Set[string]
	wrong       *wrongImport
	// cuttingValue cuts the link of a cluster that applies it, just after that has reported its success.
	cuttingValue string
	// rewound says that the hub has been put back to an older state. restoredAt is when its Lease last showed such a gap.
	rewound    bool
	restoredAt time.Time
	// secretVersions has the password of each Secret that there has been, by its name.
	secretVersions map[string]string
	// backup has the revisions that were deleted or damaged.
	backup map[string]*fleetv1.SyncedObjectRevision

	api *apiServer
	// observed is how many of the API server's changes have been judged.
	observed int
	// lagging are the kinds whose watches are held back.
	lagging   []string
	published *publisher
	contents  map[string]content
	// manager is nil while it is down, until downUntil.
	manager              *manager
	downUntil            time.Time
	startedAt, stoppedAt time.Time
	nextPoll             time.Time

	log []string
	// violation is the first promise that was broken. seen counts the situations that were checked.
	violation string
	seen      map[string]int
}

// moment is what the users ask for at one time, with the rollouts as they are stored.
type moment struct {
	at       time.Time
	apps     map[string]app
	plain    map[string]plain
	clusters map[string]cluster
	// asked has the plain releases that a Delete has been asked for since anything last supplied them.
	asked sets.Set[delivered]
	// hasStrategy and hasWindows describe the RolloutStrategy.
	hasStrategy, hasWindows bool
	secret                  string
}

// cluster is what a user has put in a Cluster.
type cluster struct {
	ring, value string
	paused      bool
}

// newWorld returns a fleet that runs the first revision of each staged SyncedObject, just after 00:25 UTC.
func newWorld(settings settings, seen map[string]int) *world {
	time.Sleep(time.Until(time.Date(2026, 3, 2, 0, 1, 0, 0, time.UTC)))
	w := &world{
		settings: settings, random: rand.New(rand.NewPCG(0, 0)), seen: seen, nextPoll: time.Now().Add(tick),
		now:  moment{apps: map[string]app{}, plain: map[string]plain{}, clusters: map[string]cluster{}, asked: sets.New[delivered]()},
		apps: map[string]*appFacts{}, failing: sets.New[int](), cutting: sets.New[int](), backup: map[string]*fleetv1.SyncedObjectRevision{},
		api: newAPIServer(), published: newPublisher(), contents: map[string]content{}, wrongValues: sets.New[string](),
		secretVersions: map[string]string{},
	}
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	for _, name := range []string{
		fleetv1.ClusterCRD, fleetv1.SyncedObjectCRD, fleetv1.RolloutStrategyCRD, fleetv1.SyncedObjectRevisionCRD, fleetv1.RolloutRequestCRD,
	} {
		w.create(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	w.setSecret()
	w.setStrategy()
	for _, ring := range []string{"lab", "lab", "north", "north", "south", "south"} {
		w.addShop("shop-"+strconv.Itoa(w.next()), ring)
	}
	w.addApp("pos", "pos")
	if w.dependsOn {
		w.addApp("till", "till")
	}
	w.restart()
	for _, name := range w.appNames() {
		w.request(name, "promote")
	}
	w.calm = true
	w.pass(8)
	w.calm = settings.calm
	if w.violation == "" {
		w.log = nil
	}
	return w
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func (w *world) logf(format string, args ...any) { w.logAt(time.Now(), format, args...) }

func (w *world) logAt(at time.Time, format string, args ...any) {
	w.log = append(w.log, at.UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) violate(format string, args ...any) {
	if w.violation == "" && !w.unjudged {
		w.violation = format
		w.logf("BROKEN: "+format, args...)
	}
}

func inFleet(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (w *world) create(object client.Object) {
	if err := w.api.create(object); err != nil {
		panic(err)
	}
}

// get fills in an object that has a name, and reports whether it exists.
func (w *world) get(object client.Object) bool {
	return w.api.Get(context.Background(), client.ObjectKeyFromObject(object), object) == nil
}

// apply changes an object that has a name as a user would, and creates it if it does not exist.
func apply[T client.Object](w *world, object T, edit func(T)) {
	if !w.get(object) {
		edit(object)
		w.create(object)
		return
	}
	if err := w.api.update(object, func(stored client.Object) (client.Object, error) {
		edit(stored.(T))
		return stored, nil
	}); err != nil {
		panic(err)
	}
}

func (w *world) delete(object client.Object) {
	if err := w.api.delete(object, nil); client.IgnoreNotFound(err) != nil {
		panic(err)
	}
}

// note records that things have stood as they do now since that time.
func (w *world) note(at time.Time) {
	w.noteDeletes()
	m := w.now
	m.at = at
	m.apps, m.plain, m.clusters, m.asked = maps.Clone(m.apps), maps.Clone(m.plain), maps.Clone(m.clusters), maps.Clone(m.asked)
	w.moments = append(w.moments, m)
	w.notePromotions(&m)
}

// wait lets the manager work for a while, and judges what it has written.
func (w *world) wait(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
	w.observe()
}

// settle ends any lag, and lets the manager come to rest. Nothing that happened before can then excuse what it does.
func (w *world) settle() {
	if w.manager == nil {
		return
	}
	w.endLag()
	w.wait(settleTime)
	if w.manager.reconciles.Swap(0) > maxReconciles {
		w.violate("the controllers never come to rest")
	}
	w.forgetDeletes()
	for _, facts := range w.apps {
		facts.promoting = false
	}
	w.note(time.Now().Add(-reactionTime))
	for len(w.moments) > 1 && time.Since(w.moments[1].at) >= reactionTime {
		w.moments = w.moments[1:]
	}
	if !w.rewound {
		w.checkHalts()
		w.noteStops()
	}
}

// lag holds back the watches of some kinds, until time passes.
func (w *world) lag(kinds []string) {
	w.logf("the watches of %v lag", kinds)
	w.lagging = slices.Clone(kinds)
	w.api.hold(kinds...)
}

// endLag lets one watch after another catch up.
func (w *world) endLag() {
	if len(w.lagging) == 0 {
		return
	}
	w.pullEveryIndex()
	losses := w.losses()
	for len(w.lagging) > 0 {
		w.logf("the watch of %s catches up", w.lagging[0])
		w.lagging = w.lagging[1:]
		w.api.hold(w.lagging...)
		w.noteChurn()
		w.pullEveryIndex()
	}
	w.seen["a loss that waits for a watch"] += w.losses() - losses
}

// losses counts the objects that the clusters have pruned so far.
func (w *world) losses() (count int) {
	for _, s := range w.shops {
		count += len(s.lost)
	}
	return count
}

// pullEveryIndex has clusters pull each index as it is published, for a while. A wrong one may stand for only a moment.
func (w *world) pullEveryIndex() {
	for end := time.After(1500 * time.Millisecond); ; {
		select {
		case <-end:
			w.wait(0)
			return
		case <-w.published.news:
			w.wait(time.Nanosecond)
		}
		for _, s := range w.shops {
			if index := w.published.index(s.name); index != nil && index.Digest != s.flux.Index {
				w.runFlux(s, false)
			}
		}
	}
}

// pass lets time pass. In each tick, the manager does all that it has to do, and then each cluster polls.
func (w *world) pass(ticks int) {
	for ; ticks > 0 && w.violation == ""; ticks-- {
		w.pollAll()
		w.settle()
	}
}

// pollAll waits for the clusters' next poll. It returns before the manager has stored what they reported.
func (w *world) pollAll() {
	w.endLag()
	for time.Until(w.nextPoll) < 2*settleTime {
		w.nextPoll = w.nextPoll.Add(tick)
	}
	w.wait(time.Until(w.nextPoll) - 2*settleTime)
	if w.manager == nil && w.nextPoll.After(w.downUntil) {
		w.restart()
	}
	w.settle()
	w.wait(time.Until(w.nextPoll))
	for _, s := range w.shops {
		w.runFlux(s, true)
		w.wait(time.Millisecond)
	}
}

// stop kills the manager, if it runs.
func (w *world) stop() {
	if w.manager == nil {
		return
	}
	if err := w.manager.kill(); err != nil {
		w.violate("the manager fails: %v", err)
	}
	w.wait(time.Second)
	w.note(time.Now())
	w.manager, w.lagging, w.stoppedAt = nil, nil, time.Now()
	w.api.hold()
	if w.embedded {
		w.published.clear()
	}
}

func (w *world) restart() {
	w.stop()
	w.logf("the manager starts")
	for _, s := range w.shops {
		clear(s.told)
	}
	if w.startedAt = time.Now(); !w.stoppedAt.IsZero() && time.Since(w.stoppedAt) > 5*time.Minute {
		w.restoredAt = w.startedAt
	}
	w.manager = startManager(&connection{api: w.api, seed: w.random.Uint64()}, w.published, w.embedded, w.restoredAt)
}

// observe judges the changes on the API server that are new.
func (w *world) observe() {
	if w.rewound {
		return
	}
	for _, c := range w.api.changesAfter(w.observed) {
		w.observed++
		switch object := c.after.(type) {
		case *corev1.Secret:
			w.secretVersions[object.Name] = base64.StdEncoding.EncodeToString(object.Data["password"])
		case *fleetv1.SyncedObjectRevision:
			w.noteRevision(object, c.at)
		case *fleetv1.SyncedObject:
			w.noteRollout(object, c.at)
		case *fleetv1.Cluster:
			w.checkStatus(object, c)
		case nil:
			if _, exists := w.now.plain[c.Name]; exists && c.kind == fleetv1.SyncedObjectKind {
				delete(w.now.plain, c.Name)
				w.note(c.at)
			}
		}
	}
}
