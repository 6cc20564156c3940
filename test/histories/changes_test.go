package histories

import (
	"cmp"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// This file holds the clusters to the stored status of each rollout.

// windowOpen reports whether a cluster's window is open at a moment.
func (m *moment) windowOpen(s *shop) bool {
	ahead := map[string]time.Duration{"Asia/Kolkata": 30 * time.Minute, "Asia/Kathmandu": 45 * time.Minute}[s.timeZone]
	return m.hasStrategy && (!m.hasWindows || time.Duration(m.at.UTC().Add(ahead).Minute())*time.Minute < windowLength)
}

// windowOpen reports whether a cluster's window has been open since the manager was at rest. A registry goes on offering while it is down.
func (w *world) windowOpen(s *shop) bool {
	return slices.ContainsFunc(w.moments, func(m moment) bool { return m.windowOpen(s) })
}

func started(status *fleetv1.RolloutStatus, name string) bool {
	return slices.ContainsFunc(status.Stages, func(stage fleetv1.StageStatus) bool { return stage.Name == name && stage.StartedAt != nil })
}

// admits reports whether a rollout's status lets a cluster have the newest revision.
func (a *app) admits(c cluster) bool {
	switch a.status.Phase {
	case fleetv1.RolloutComplete:
		return true
	case fleetv1.RolloutHalted, fleetv1.RolloutRolledBack:
		return false
	}
	return started(&a.status, "second") || started(&a.status, "lab") && c.ring == "lab"
}

// checkFetch judges each change that an index has just made to a cluster's staged releases.
func (w *world) checkFetch(s *shop) {
	if w.manager != nil {
		w.note(time.Now())
	}
	for name := range s.attempted {
		if s.flux.Releases[name] == nil {
			delete(s.attempted, name)
			s.fresh.Insert(name)
			s.orphaned.Insert(name)
		}
	}
	for _, name := range s.flux.Active() {
		from, digest := s.pinned[name], s.flux.Releases[name].Digest
		if isStaged(name) && digest != from.digest {
			to := pin{content: w.contentOf(digest), digest: digest, number: from.number}
			w.logf("  %s changes %s from %v to %v", s.name, name, from.content, to.content)
			switch {
			case w.rewound:
				w.checkForwards(s, from, to)
			case to.app != "":
				to.number = w.checkChange(s, name, from, to)
				w.checkRamp(s, name, from, to)
			case !s.orphaned.Has(name): // Flux has forgotten those objects, so it prunes none.
				w.checkRemoval(s, from)
			}
			s.pinned[name] = to
			s.had.Insert(to.edit)
		}
		s.fresh.Delete(name)
		s.orphaned.Delete(name)
	}
}

func (w *world) checkRemoval(s *shop, from pin) {
	a, exists := w.now.apps[from.app]
	if !exists {
		return // There was nothing to lose, or the SyncedObject is deleted.
	}
	asked, inTime := false, w.windowOpen(s)
	for _, m := range w.moments {
		// Whichever SyncedObject supplied the release last may ask for its removal.
		for _, other := range m.apps {
			if other.release == a.release {
				asked = asked || other.asksToRemove(m.clusters[s.name])
				newest := other.revisions[other.status.Revision]
				inTime = inTime || newest != nil && newest.promoted
			}
		}
	}
	w.seen["a removal"]++
	if !asked {
		w.violate("%s loses a release, and nobody asked for that", s.name)
	} else if !inTime {
		w.violate("%s loses a release outside its window", s.name)
	}
}

func (a *app) asksToRemove(c cluster) bool {
	if a.paused || c.paused || a.edit.selects(c) {
		return false
	}
	newest, stable := a.revisions[a.status.Revision], a.revisions[a.status.Stable]
	return newest != nil && !newest.edit.selects(c) && a.admits(c) || stable != nil && !stable.edit.selects(c)
}

// verdict is what one state of the hub says about a change.
type verdict struct {
	// broken is the promise that the change breaks, if any. It takes the cluster's name.
	broken string
	// number is the revision as which the cluster takes the content, and takesNewest says that the rollout has admitted it to that.
	number      int32
	takesNewest bool
	situations  []string
}

// checkChange judges a change of content, and returns the revision as which the cluster takes it. It removes nothing, so
// the manager may have seen the Cluster of one moment with the SyncedObjects of another.
func (w *world) checkChange(s *shop, release string, from, to pin) int32 {
	if s.fresh.Has(release) && (to.revision() == from.revision() || s.had.Has(to.edit) && s.told[release].digest != from.digest) {
		w.seen["a new machine"]++
		return to.number
	}
	var broken string
	for _, m := range slices.Backward(w.moments) {
		for _, other := range slices.Backward(w.moments) {
			c := other.clusters[s.name]
			v := w.judgeChange(&m, s, c, release, from, to)
			if v.broken != "" {
				broken = cmp.Or(broken, v.broken)
				continue
			}
			for _, situation := range v.situations {
				w.seen[situation]++
			}
			if v.takesNewest {
				w.checkTaker(&m, s, m.apps[to.app], !s.reported.Has(release) || s.fresh.Has(release))
			}
			return v.number
		}
	}
	w.violate(broken, s.name)
	return to.number
}

func (w *world) judgeChange(m *moment, s *shop, c cluster, release string, from, to pin) verdict {
	a, exists := m.apps[to.app]
	if !exists {
		return verdict{broken: "%s gets the content of a deleted SyncedObject"}
	}
	before, beforeExists := m.apps[from.app]
	newest, stable := a.revisions[a.status.Revision], a.revisions[a.status.Stable]
	if a.status.Phase == fleetv1.RolloutRolledBack && stable == nil && newest != nil && from.app == to.app {
		stable = a.revisions[a.status.Fallback]
	}
	fresh := s.fresh.Has(release)
	// A new machine cannot get what the hub does not know of, nor the content of a SyncedObject that has been deleted.
	unknown := fresh && (s.told[release].digest != from.digest || from.app != "" && !beforeExists)
	undoes := beforeExists && before.rolledBack(from.revision())
	rollsBack := a.status.Phase == fleetv1.RolloutRolledBack && stable != nil && to.revision() == stable.content()

	v := verdict{number: to.number}
	switch {
	case to.revision() == from.revision():
		v.situations = append(v.situations, "new values")
	case newest != nil && to.revision() == newest.content() && a.admits(c) && newest.edit.selects(c):
		v.number, v.takesNewest = newest.number, true
	case stable == nil || to.revision() != stable.content():
		return verdict{broken: "%s gets a revision that is not stable, and that the rollout does not admit it to"}
	case from.app == "" || unknown || undoes || from.app == to.app && from.number <= stable.number || from.app != to.app && rollsBack:
		v.number = stable.number
	default:
		return verdict{broken: "%s goes backwards"}
	}
	if (a.paused || c.paused) && !fresh && from.app != "" {
		return verdict{broken: "%s changes while it or its SyncedObject is paused"}
	}

	switch {
	case w.windowOpen(s):
	case s.heardAt.IsZero() || unknown || from.digest == "" && w.restores > 0:
	case undoes || rollsBack && newest.rolledBack:
		v.situations = append(v.situations, "a rollback outside a window")
	case from.app != "" && from.app != to.app && (!beforeExists || before.status.Phase == fleetv1.RolloutRolledBack):
	case s.wasPromoted(from, to):
		v.situations = append(v.situations, "a promotion outside a window")
	default:
		v.broken = "%s changes outside its window"
	}
	return v
}

// rolledBack reports whether a revision with that content has been rolled back.
func (a *appFacts) rolledBack(revision content) bool {
	for _, facts := range a.revisions {
		if facts.rolledBack && facts.content() == revision {
			return true
		}
	}
	return false
}

// wasPromoted reports whether the last promotion covered each part of a change.
func (s *shop) wasPromoted(from, to pin) bool {
	covered := func(part func(content) bool) bool { return slices.ContainsFunc(s.promoted[to.app], part) }
	return covered(func(c content) bool { return c.value == to.value }) &&
		covered(func(c content) bool { return c.revision() == to.revision() || to.revision() == from.revision() })
}

// checkTaker judges a cluster that takes the newest revision. On a machine that is new, or may be, Flux orders the releases by itself.
func (w *world) checkTaker(m *moment, s *shop, a app, newMachine bool) {
	newest, c := a.revisions[a.status.Revision], m.clusters[s.name]
	if a.status.Phase != fleetv1.RolloutComplete && !started(&a.status, "third") && c.ring != "lab" {
		if newest.takers.Insert(s.name).Len() > secondUpTo+newest.churn {
			w.violate("the second stage of %s has more clusters than upTo allows", a.name)
		}
	}
	if a.name != "till" || newMachine || len(s.had) == 0 || w.restores > 0 || w.canaries > 0 || newest.number == a.status.Stable {
		return
	}
	w.seen["a dependency"]++
	if !slices.ContainsFunc(w.moments, func(m moment) bool {
		dependency := m.apps["pos"]
		return dependency.paused || !s.ranAt[dependency.edit.id].IsZero() || !dependency.edit.selects(m.clusters[s.name])
	}) {
		w.violate("%s gets a revision before it has applied the newest of its dependency", s.name)
	}
}
