package histories

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
)

// This file has the SyncedObjects that follow no strategy. Their users change them in every way, and the promise is that a
// cluster loses only the objects that those users asked it to.

var plainNames = []string{"menu", "menu-canary", "ads", "ads-canary"}

// plain is what its author meant by a SyncedObject.
type plain struct {
	release, ring string
	priority      int32
	names         []string
	// fault is how it is written so that it cannot be delivered, if it is.
	fault             string
	removes, deleting bool
	value             int
}

// delivered is a release on one cluster.
type delivered struct{ cluster, release string }

func (p plain) selects(c cluster) bool { return p.ring == "" || p.ring == c.ring }

func (p plain) spec() fleetv1.SyncedObjectSpec {
	manifests := build.ConfigMaps(strconv.Itoa(p.value), p.names...)
	so := build.SyncedObject(namespace, "", manifests, build.Release(p.release, p.priority), build.Substituting)
	if p.ring != "" {
		build.Selecting("ring=" + p.ring)(so)
	}
	if p.removes {
		build.Removing(so)
	}
	switch p.fault {
	case "paused":
		build.Paused(so)
	case "dependency":
		build.DependingOn("absent")(so)
	case "syntax":
		so.Spec.Manifests += "{"
	case "empty":
		so.Spec.Manifests = ""
	case "twice":
		so.Spec.Manifests += so.Spec.Manifests
	case "value":
		so.Spec.Manifests = build.ConfigMaps("${cluster.values.absent}", "other")
	}
	return so.Spec
}

func syncedObject(name string) *fleetv1.SyncedObject {
	return &fleetv1.SyncedObject{ObjectMeta: inFleet(name)}
}

func (w *world) writePlain(name string, p plain) {
	w.logf("  %s is now %+v", name, p)
	apply(w, syncedObject(name), func(so *fleetv1.SyncedObject) { so.Spec = p.spec() })
	w.now.plain[name] = p
	w.note(time.Now())
}

// editPlain gives a SyncedObject other objects, another selector and another deletionPolicy.
func (w *world) editPlain(name string) {
	if w.now.plain[name].deleting {
		return
	}
	release, isCanary := strings.CutSuffix(name, "-canary")
	p := plain{
		release: release, ring: pick(w.random, "", "", "lab", "north", "south", "typo"), removes: pick(w.random, false, true), value: w.random.IntN(3),
		names: []string{release + "-" + pick(w.random, "a", "b"), pick(w.random, release+"-c", release+"-d", "common")},
	}
	if isCanary {
		p.priority = 10
	}
	w.writePlain(name, p)
}

// breakPlain makes an edit that cannot be delivered. It also drops objects and may move the selector, and none of that may count.
func (w *world) breakPlain(name string) {
	p, exists := w.now.plain[name]
	if !exists || p.deleting {
		return
	}
	p.fault = pick(w.random, "syntax", "empty", "twice", "value", "dependency", "paused")
	p.names, p.ring = []string{"other"}, pick(w.random, p.ring, "typo")
	if p.fault == "value" || p.fault == "dependency" {
		p.ring = ""
	}
	w.writePlain(name, p)
}

func (w *world) deletePlain(name string) {
	if p, exists := w.now.plain[name]; exists {
		w.logf("  %s is deleted", name)
		p.deleting = true
		w.now.plain[name] = p
		w.note(time.Now())
		w.delete(syncedObject(name))
	}
}

// losePlain takes a SyncedObject away without its finalizer, which asks for no removal.
func (w *world) losePlain(name string) {
	if _, exists := w.now.plain[name]; exists {
		w.logf("  %s is lost", name)
		apply(w, syncedObject(name), func(so *fleetv1.SyncedObject) { so.Finalizers = nil })
		w.delete(syncedObject(name))
	}
}

// supplier returns the best SyncedObject that is meant to give a cluster a release.
func (m *moment) supplier(to delivered) (best plain, found bool) {
	for _, p := range m.plain {
		if p.release == to.release && p.selects(m.clusters[to.cluster]) && !p.deleting && (!found || p.priority > best.priority) {
			best, found = p, true
		}
	}
	return best, found
}

// noteDeletes records the removals that the SyncedObjects now ask for.
func (w *world) noteDeletes() {
	for name, c := range w.now.clusters {
		for _, p := range w.now.plain {
			if p.removes && (p.deleting || !p.selects(c) && p.fault == "") {
				w.now.asked.Insert(delivered{name, p.release})
			}
		}
	}
}

// forgetDeletes forgets the removals of releases that are supplied again. The manager must be at rest.
func (w *world) forgetDeletes() {
	for asked := range w.now.asked {
		if _, supplied := w.now.supplier(asked); supplied {
			delete(w.now.asked, asked)
		}
	}
}

// explain says which wish lets a cluster lose an object of a release, or nothing.
func (m *moment) explain(from delivered, id string) string {
	switch p, supplied := m.supplier(from); {
	case m.clusters[from.cluster].paused:
	case supplied && p.fault == "" && !slices.Contains(p.names, strings.TrimPrefix(id, "ConfigMap default/")):
		return "a loss by an edit"
	case !supplied && m.asked.Has(from):
		return "a loss by Delete"
	}
	return ""
}

// checkLosses judges the objects that a cluster has pruned.
func (w *world) checkLosses(s *shop) {
	for _, lost := range s.flux.Pruned {
		s.lost = append(s.lost, lost.ID)
		if isStaged(lost.Release) || w.rewound {
			continue // checkFetch has judged the change that asked for it.
		}
		from := delivered{s.name, lost.Release}
		if at := slices.IndexFunc(w.moments, func(m moment) bool { return m.explain(from, lost.ID) != "" }); at >= 0 {
			w.seen[w.moments[at].explain(from, lost.ID)]++
		} else {
			w.violate("%s loses %s of the release %s, and nobody asked for that", s.name, lost.ID, lost.Release)
		}
	}
	s.flux.Pruned = nil
}

// mendPlain leaves one sound SyncedObject for each plain release that there is.
func (w *world) mendPlain() {
	for _, name := range slices.Sorted(maps.Keys(w.now.plain)) {
		release := strings.TrimSuffix(name, "-canary")
		if p := w.now.plain[name]; p.deleting || name != release {
			w.losePlain(name)
			w.observe()
		}
		w.writePlain(release, plain{release: release, names: []string{release + "-a"}, value: 9})
	}
}

// unfinishedPlain says which cluster lacks the result of mendPlain, or nothing.
func (w *world) unfinishedPlain() string {
	for _, s := range w.shops {
		for _, p := range w.now.plain {
			if object := s.flux.Objects["ConfigMap default/"+p.names[0]]; !strings.Contains(object.JSON, `"value":"9"`) {
				return fmt.Sprintf("%s has %s as %+v", s.name, p.names[0], object)
			}
		}
	}
	return ""
}
