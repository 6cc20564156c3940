package histories

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const defaultSeeds = 12

var (
	seeds     = flag.Uint64("seeds", defaultSeeds, "how many random histories to run")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first history")
	shrinks   = flag.Bool("shrink", true, "cut a history that fails down to the steps that matter")
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// situations must each come up in the default histories.
var situations = []string{
	"Halted", "RolledBack", "AwaitingApproval", "a removal", "a new machine", "new values", "a dependency",
	"a loss by an edit", "a loss by Delete", "a loss that waits for a watch",
	"a rollout that loses its stable revision", "an abort that overtakes a request", "content that halts again", "a wrong value",
}

func TestRandomHistoriesKeepEveryPromise(t *testing.T) {
	seen, broken := map[string]int{}, map[string][]uint64{}
	for i := range *seeds {
		seed := *firstSeed + i
		h := randomHistory(seed)
		w := h.run(t, seen)
		if w.violation == "" {
			continue
		}
		broken[w.violation] = append(broken[w.violation], seed)
		if len(broken[w.violation]) > 1 {
			continue
		}
		if *shrinks {
			h, w = h.shrink(t, w)
		}
		t.Errorf("seed %d: %s\n%s", seed, h, strings.Join(w.log, "\n"))
	}
	for _, situation := range situations {
		if seen[situation] == 0 && *firstSeed == 0 && *seeds >= defaultSeeds {
			t.Errorf("the histories are too tame: none has %s", situation)
		}
	}
	t.Logf("checked: %v\nseeds that break a promise: %v", seen, broken)
}

// history is what happens to a fleet. Each step has its own seed, so that leaving one out changes the others little.
type history struct {
	settings
	steps []step
}

type step struct {
	// lag has the kinds whose watches are held back from this step on, until time passes.
	lag    []string
	action string
	seed   uint64
	// ticks is how much time passes afterwards.
	ticks int
}

func (h history) String() string {
	text := fmt.Sprintf("%+v", h.settings)
	for _, step := range h.steps {
		text += fmt.Sprintf("\n  %+v", step)
	}
	return text
}

// burst is a run of actions on the same target, which do their harm in quick succession.
type burst struct {
	actions []string
	// lag has the kinds of which some may lag from the action at lagFrom on.
	lag     []string
	lagFrom int
}

var (
	bothWatches = []string{fleetv1.ClusterKind, fleetv1.SyncedObjectKind}
	allWatches  = append([]string{fleetv1.SyncedObjectRevisionKind, fleetv1.RolloutStrategyKind, "Secret"}, bothWatches...)

	bursts = []burst{
		{actions: []string{"edit plain", "relabel"}, lag: bothWatches},
		{actions: []string{"relabel", "edit plain"}, lag: bothWatches},
		{actions: []string{"relabel", "delete plain"}, lag: bothWatches},
		{actions: []string{"pause cluster", "edit plain"}, lag: bothWatches},
		{actions: []string{"typo", "delete revision"}, lag: allWatches, lagFrom: 1},
		{actions: []string{"typo", "damage revision", "crash"}},
		{actions: []string{"edit", "promote", "abort"}, lag: []string{fleetv1.SyncedObjectKind}, lagFrom: 1},
		{actions: []string{"bad edit", "wait", "comment"}},
		{actions: []string{"bad edit", "wait", "recreate"}},
		{actions: []string{"edit", "wait", "late failure", "crash"}},
		{actions: []string{"wrong import", "wait", "crash"}},
		{actions: []string{"edit", "hub outage", "approve", "abort"}},
	}
)

func randomHistory(seed uint64) history {
	random := rand.New(rand.NewPCG(seed, 1))
	flip := func() bool { return random.IntN(2) == 0 }
	h := history{settings: settings{embedded: flip(), windows: flip(), approval: flip(), rollback: flip(), dependsOn: flip()}}

	// Each history uses some of the actions, so that those meet often.
	chosen := slices.Clone(bursts)
	for _, action := range slices.Sorted(maps.Keys(actions)) {
		chosen = append(chosen, burst{actions: []string{action}})
	}
	chosen = slices.DeleteFunc(chosen, func(burst) bool { return random.IntN(3) > 0 })
	for _, action := range []string{"edit", "edit", "approve", "edit plain", "edit plain"} {
		chosen = append(chosen, burst{actions: []string{action}})
	}

	for range 30 {
		b, seed := pick(random, chosen...), random.Uint64N(1000)
		if len(b.actions) == 1 && random.IntN(5) == 0 {
			b.lag = allWatches
		}
		for i, action := range b.actions {
			next := step{action: action, seed: seed}
			if i == b.lagFrom {
				next.lag = someOf(random, b.lag)
			}
			h.steps = append(h.steps, next)
		}
		h.steps[len(h.steps)-1].ticks = pick(random, 0, 0, 1, 1, 2, 4, 8, 16)
	}
	return h
}

// someOf returns one or more of the kinds, in a random order.
func someOf(random *rand.Rand, kinds []string) []string {
	if len(kinds) == 0 {
		return nil
	}
	kinds = slices.Clone(kinds)
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	return kinds[:1+random.IntN(len(kinds))]
}

// inWorld runs a function in a new world, on a clock of its own.
func inWorld(t *testing.T, settings settings, seen map[string]int, do func(*testing.T, *world)) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(settings, seen)
		defer w.stop()
		do(t, w)
	})
	return w
}

func (h history) run(t *testing.T, seen map[string]int) *world {
	return inWorld(t, h.settings, seen, func(_ *testing.T, w *world) {
		for _, step := range h.steps {
			if w.violation != "" {
				return
			}
			w.random = rand.New(rand.NewPCG(step.seed, 2))
			if len(step.lag) > 0 {
				w.settle()
				w.lag(step.lag)
			}
			w.act(step.action)
			w.pass(step.ticks)
		}
		if w.violation == "" {
			w.recover()
		}
		if w.violation == "" {
			w.checkRest()
		}
	})
}

// shrink leaves out what a violation does not need. It returns the shorter history, and the world in which that failed.
func (h history) shrink(t *testing.T, failed *world) (history, *world) {
	try := func(trial history) {
		if w := trial.run(t, map[string]int{}); w.violation == failed.violation {
			h, failed = trial, w
		}
	}
	for _, size := range []int{16, 8, 4, 2, 1, 1} {
		for end := len(h.steps); end > 0; end -= size {
			try(history{h.settings, slices.Delete(slices.Clone(h.steps), max(end-size, 0), end)})
		}
	}
	for i := range h.steps {
		if steps := slices.Clone(h.steps); steps[i].lag != nil {
			steps[i].lag = nil
			try(history{h.settings, steps})
		}
	}
	calm := h
	calm.calm = true
	try(calm)
	return h, failed
}
