package histories

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/simulated"
)

// target is what an action may be about. Each action uses the parts that it needs.
type target struct {
	app, plain, ring string
	shop             *shop
}

// actions are all that can happen.
var actions = map[string]func(*world, target){
	"edit":         func(w *world, t target) { w.edit(t.app) },
	"bad edit":     func(w *world, t target) { w.failing.Insert(w.edit(t.app)) },
	"cutting edit": func(w *world, t target) { w.cutting.Insert(w.edit(t.app)) },
	"late failure": func(w *world, t target) { w.failing.Insert(w.now.apps[t.app].edit.id) },
	"comment": func(w *world, t target) {
		commented := w.now.apps[t.app].edit
		commented.comment = w.next()
		w.write(t.app, commented)
	},
	"typo":    func(w *world, t target) { w.selectRing(t.app, "typo") },
	"undo":    func(w *world, t target) { w.undo(t.app) },
	"pause":   func(w *world, t target) { w.setPaused(t.app, !w.now.apps[t.app].paused) },
	"approve": func(w *world, t target) { w.request(t.app, "approve") },
	"promote": func(w *world, t target) { w.request(t.app, "promote") },
	"abort":   func(w *world, t target) { w.request(t.app, "abort") },
	"canary":  func(w *world, _ target) { w.toggleCanary() },
	"promote canary": func(w *world, _ target) {
		if _, exists := w.now.apps[canary]; exists {
			w.edit("pos")
		}
		w.toggleCanary()
	},
	"delete revision":   func(w *world, t target) { w.loseRevision(t.app, false) },
	"damage revision":   func(w *world, t target) { w.loseRevision(t.app, true) },
	"restore revisions": func(w *world, _ target) { w.restoreRevisions() },

	"edit plain":   func(w *world, t target) { w.editPlain(t.plain) },
	"break plain":  func(w *world, t target) { w.breakPlain(t.plain) },
	"delete plain": func(w *world, t target) { w.deletePlain(t.plain) },
	"lose plain":   func(w *world, t target) { w.losePlain(t.plain) },

	"value":           churning(func(w *world, t target) { w.editCluster(t.shop, func(c *cluster) { c.value = strconv.Itoa(w.next()) }) }),
	"import":          churning(func(w *world, _ target) { w.importValue(false) }),
	"wrong import":    churning(func(w *world, _ target) { w.importValue(true) }),
	"recreate":        churning(func(w *world, t target) { w.recreateShop(t.shop) }),
	"relabel":         churning(func(w *world, t target) { w.editCluster(t.shop, func(c *cluster) { c.ring = t.ring }) }),
	"pause cluster":   churning(func(w *world, t target) { w.editCluster(t.shop, func(c *cluster) { c.paused = !c.paused }) }),
	"add":             churning(func(w *world, t target) { w.addShop("shop-"+strconv.Itoa(w.next()), t.ring) }),
	"delete":          churning(func(w *world, t target) { w.deleteShop(t.shop) }),
	"secret":          churning(func(w *world, _ target) { w.setSecret() }),
	"delete strategy": churning(func(w *world, _ target) { w.deleteStrategy() }),
	"edit strategy": churning(func(w *world, _ target) {
		w.windows, w.rollback = pick(w.random, false, true), pick(w.random, false, true)
		w.setStrategy()
	}),
	"crash":   churning(func(w *world, _ target) { w.crash() }),
	"restore": churning(func(w *world, _ target) { w.restore() }),

	"wait":          func(w *world, _ target) { w.pass(3) },
	"heal":          func(w *world, _ target) { w.heal() },
	"break cluster": func(_ *world, t target) { t.shop.broken = !t.shop.broken },
	"outage":        func(_ *world, t target) { t.shop.offline = !t.shop.offline },
	"replace":       func(_ *world, t target) { t.shop.replace() },
	"hub outage": func(w *world, _ target) {
		w.settle()
		w.stop()
		w.downUntil = time.Now().Add(time.Duration(1+w.random.IntN(15)) * tick)
	},
}

// churning marks an action that may change which clusters lead a rollout.
func churning(action func(*world, target)) func(*world, target) {
	return func(w *world, t target) {
		w.noteChurn()
		action(w, t)
		w.noteChurn()
	}
}

// act has one thing happen to a random SyncedObject or cluster.
func (w *world) act(action string) {
	t := target{
		app: pick(w.random, w.appNames()...), plain: pick(w.random, plainNames...),
		shop: pick(w.random, w.shops...), ring: pick(w.random, "lab", "north", "south"),
	}
	w.logf("%s (%s, %s, %s, %s)", strings.ToUpper(action), t.app, t.plain, t.shop.name, t.ring)
	if !keepARampStopped.Has(action) {
		w.wrong = nil
	}
	actions[action](w, t)
	w.wait(time.Microsecond)
}

func (w *world) addShop(name, ring string) {
	s := &shop{
		name: name, provedAt: map[int]time.Time{}, failing: sets.New[string](), attempted: map[string]string{}, pinned: map[string]pin{},
		fresh: sets.New[string](), had: sets.New[int](), ranAt: map[int]time.Time{}, everFailed: sets.New[content](),
		told: map[string]report{}, promoted: map[string][]content{}, orphaned: sets.New[string](), reported: sets.New[string](),
	}
	s.ticks, s.timeZone = w.serial, []string{"", "Asia/Kolkata", "Asia/Kathmandu"}[w.serial%3]
	w.shops = append(w.shops, s)
	w.editCluster(s, func(c *cluster) { c.ring, c.value = ring, "0" })
}

func (w *world) editCluster(s *shop, edit func(*cluster)) {
	c := w.now.clusters[s.name]
	edit(&c)
	w.logf("  %s is now %+v", s.name, c)
	apply(w, build.Cluster(namespace, s.name), func(object *fleetv1.Cluster) {
		object.Labels, object.Spec.Values = map[string]string{"ring": c.ring}, map[string]string{"till": c.value}
		object.Spec.Paused, object.Spec.TimeZone = c.paused, s.timeZone
	})
	w.now.clusters[s.name] = c
	w.note(time.Now())
}

func (w *world) deleteShop(s *shop) {
	if len(w.shops) > 3 {
		w.shops = slices.DeleteFunc(w.shops, func(other *shop) bool { return other == s })
		w.deleted = append(w.deleted, s)
		w.delete(build.Cluster(namespace, s.name))
	}
}

// recreateShop deletes a Cluster, and registers a new machine under its name.
func (w *world) recreateShop(s *shop) {
	ring := w.now.clusters[s.name].ring
	if w.deleteShop(s); w.shop(s.name) == nil && w.manager != nil {
		w.settle()
		w.addShop(s.name, ring)
	}
}

// replace gives a shop a new machine.
func (s *shop) replace() {
	s.flux, s.attempted, s.late, s.fresh = simulated.Flux{}, map[string]string{}, nil, sets.KeySet(s.pinned)
}

func (w *world) heal() {
	w.failing.Clear()
	w.cutting.Clear()
	w.wrongValues.Clear()
}

// crash kills the manager in the middle of its work, which may be to store what the clusters have just reported.
func (w *world) crash() {
	if pick(w.random, false, true) {
		w.pollAll()
	}
	w.wait(time.Duration(w.random.Int64N(int64(pick(w.random, 5*time.Millisecond, 50*time.Millisecond, 2*time.Second)))))
	w.restart()
}

// restore brings the hub back from a fresh backup, which has every revision and no status.
func (w *world) restore() {
	if w.manager == nil {
		w.restart()
	}
	w.restoreRevisions()
	w.settle()
	w.stop()
	w.restores++
	for _, a := range w.apps {
		clear(a.halts) // Only the statuses knew of them.
	}
	for _, name := range slices.Concat(w.appNames(), plainNames) {
		if so := syncedObject(name); w.get(so) {
			apply(w, so, func(so *fleetv1.SyncedObject) { so.Status = fleetv1.SyncedObjectStatus{} })
		}
	}
	for _, s := range w.shops {
		apply(w, build.Cluster(namespace, s.name), func(object *fleetv1.Cluster) { object.Status = fleetv1.ClusterStatus{} })
	}
	w.restart()
}

// recover ends every fault. Each rollout must then complete with no help but the approvals that its strategy asks for.
func (w *world) recover() {
	w.logf("RECOVERY")
	w.calm, w.wrong = true, nil
	if w.manager == nil {
		w.restart()
	}
	w.endLag()
	w.heal()
	w.setStrategy()
	w.restoreRevisions()
	w.mendPlain()
	for _, s := range w.shops {
		s.offline, s.broken = false, false
		w.editCluster(s, func(c *cluster) { c.paused = false })
	}
	for _, name := range w.appNames() {
		w.setPaused(name, false)
		if a := w.now.apps[name]; a.edit.ring == "typo" || a.status.ContentOf > 0 {
			w.edit(name)
		}
	}

	w.pass(1)
	for ticks := 0; w.violation == "" && w.unfinished() != ""; ticks++ {
		if ticks > 250 {
			w.violate("a healthy rollout does not complete: %s", w.unfinished())
		}
		for _, name := range w.appNames() {
			if w.needsApproval(w.now.apps[name]) {
				w.request(name, "approve")
			}
		}
		w.promoteUnexplained()
		w.pass(1)
	}
}

// promoteUnexplained frees the clusters whose releases the hub cannot explain, as a person would after a restore.
func (w *world) promoteUnexplained() {
	for _, s := range w.shops {
		for _, release := range w.clusterOf(s).Status.Delivery.Releases {
			so := syncedObject(release.SyncedObject)
			switch _, staged := w.now.apps[so.Name]; {
			case release.Reason != fleetv1.ReleaseUnexplained:
			case staged:
				w.request(so.Name, "promote")
			case w.get(so):
				w.ask(fleetv1.RolloutRequestSpec{
					SyncedObject: so.Name, Action: fleetv1.ActionPromote, Revision: so.Status.Rollout.Revision, Strategy: fleetv1.DefaultRolloutStrategy,
				})
			}
		}
	}
}

func (w *world) needsApproval(a app) bool {
	switch _, hasCanary := w.now.apps[canary]; a.status.Phase {
	case fleetv1.RolloutAwaitingApproval, fleetv1.RolloutRolledBack:
		return true
	case fleetv1.RolloutHalted:
		// It was restored as halted, or the clusters that failed can no longer show that they have healed.
		return !started(&a.status, "lab") || !strings.Contains(a.message, "it failed on")
	default:
		// A stage waits for a person if it has only a canary's clusters, or none that could test the revision.
		return hasCanary && strings.Contains(a.message, "outranked") || strings.Contains(a.message, "have left it") ||
			strings.Contains(a.message, "selects none")
	}
}

// checkRest requires that a hub with nothing to do writes nothing, even when it plans again or restarts.
func (w *world) checkRest() {
	w.pass(4)
	w.logf("AT REST")
	before := w.observed
	w.manager.reloads.Publish(struct{}{})
	w.pass(1)
	w.restart()
	w.pass(7)
	for _, c := range w.api.changesAfter(before) {
		// A revision that was put back expires an hour later, and so does the data of its Secrets.
		if c.kind != fleetv1.SyncedObjectRevisionKind && c.kind != "Secret" || c.after != nil {
			w.violate("a hub at rest writes the %s %s: %s", c.kind, c.Name, diff.Diff(c.before, c.after))
		}
	}
}
