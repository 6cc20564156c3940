package histories

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/test/build"
)

// This file has the SyncedObjects that follow a strategy, and what users do with them. They are pos, a canary of pos, and till.

const (
	strategyName = "shops"
	canary       = "pos-canary"
	// Under a strategy with windows, each hour of a cluster's own time starts with a window of this length.
	windowLength = 24 * time.Minute
	soak         = 20 * time.Minute
	secondUpTo   = 3
)

func isStaged(release string) bool { return release == "pos" || release == "till" }

// app is a staged SyncedObject at one moment.
type app struct {
	*appFacts
	edit   edit
	paused bool
	// status is its last stored rollout, which a restore does not take away. message is that of its RolledOut condition.
	status  fleetv1.RolloutStatus
	message string
}

// edit is what a user has put in a SyncedObject's spec. Each id stands for other manifests. ring is empty if all clusters are selected.
type edit struct {
	id   int
	ring string
	// comment changes the text of the manifests, and none of their objects.
	comment int
}

func (e edit) selects(c cluster) bool { return e.ring == "" || e.ring == c.ring }

// appFacts is what has really happened to a staged SyncedObject.
type appFacts struct {
	name, release string
	// edits has each edit by the hash of its spec.
	edits     map[string]edit
	revisions map[int32]*revisionFacts
	// promoting says that the manager may have yet to act on a promotion.
	promoting bool
	halts     map[content]halt
}

// revisionFacts is what has really happened to a revision.
type revisionFacts struct {
	edit      edit
	secret    string
	number    int32
	createdAt time.Time
	// approved and promoted say that a person has asked for that, at some time.
	approved, promoted, rolledBack bool
	// abort is the request to abort it, if that was the last word about it.
	abort string
	// takers are the clusters outside the lab that took it before the last stage, and churn counts the events that may have changed who leads.
	takers sets.Set[string]
	churn  int
}

func (f *revisionFacts) content() content { return content{edit: f.edit.id, secret: f.secret} }

func (w *world) appNames() []string { return slices.Sorted(maps.Keys(w.now.apps)) }

// today returns the content that a SyncedObject's spec has for a cluster.
func (m *moment) today(name string, s *shop) content {
	c := content{app: name, edit: m.apps[name].edit.id, value: m.clusters[s.name].value}
	if name == "pos" {
		c.secret = base64.StdEncoding.EncodeToString([]byte(m.secret))
	}
	return c
}

func (w *world) addApp(name, release string) {
	w.apps[name] = &appFacts{name: name, release: release, edits: map[string]edit{}, revisions: map[int32]*revisionFacts{}, halts: map[content]halt{}}
	w.now.apps[name] = app{appFacts: w.apps[name]}
	w.edit(name)
}

// edit gives a SyncedObject new manifests, and returns their id.
func (w *world) edit(name string) int {
	e := edit{id: w.next()}
	if name == canary {
		e.ring = "north"
	}
	w.write(name, e)
	return e.id
}

// write puts an edit in a SyncedObject's spec.
func (w *world) write(name string, e edit) {
	a := w.now.apps[name]
	manifests := build.ConfigMaps(fmt.Sprintf("%s/%d/${cluster.values.till}", name, e.id), a.release)
	if e.id%3 != 1 {
		manifests += build.ConfigMaps("the same in every release", "shared")
	}
	manifests += fmt.Sprintf("# %d\n", e.comment)
	so := build.SyncedObject(namespace, name, manifests, build.Substituting, build.Removing)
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
	so.Spec.RolloutStrategy, so.Spec.Paused = strategyName, a.paused
	apply(w, syncedObject(name), func(stored *fleetv1.SyncedObject) { stored.Spec = so.Spec })

	w.logf("  %s is now %+v, paused=%t", name, e, a.paused)
	a.edit, a.edits[revision.Hash(&so.Spec)] = e, e
	w.now.apps[name] = a
	w.note(time.Now())
}

// selectRing changes only a SyncedObject's selector.
func (w *world) selectRing(name, ring string) {
	w.write(name, edit{id: w.now.apps[name].edit.id, ring: ring})
}

func (w *world) setPaused(name string, paused bool) {
	a := w.now.apps[name]
	a.paused = paused
	w.now.apps[name] = a
	w.write(name, a.edit)
}

func (w *world) undo(name string) {
	revisions := w.apps[name].revisions
	if numbers := slices.Sorted(maps.Keys(revisions)); len(numbers) > 0 {
		w.write(name, revisions[pick(w.random, numbers...)].edit)
	}
}

// toggleCanary creates the canary, or deletes it. A history has only one.
func (w *world) toggleCanary() {
	if _, exists := w.now.apps[canary]; exists {
		w.delete(syncedObject(canary))
		delete(w.now.apps, canary)
		w.note(time.Now())
	} else if w.canaries == 0 {
		w.canaries++
		w.addApp(canary, "pos")
	}
}

// notePromotions records that a promotion which is under way may cover the contents of a moment.
func (w *world) notePromotions(m *moment) {
	for name, a := range m.apps {
		for _, s := range w.shops {
			if a.promoting {
				s.promoted[name] = append(s.promoted[name], m.today(name, s))
			}
		}
	}
}

// loseRevision deletes one of a SyncedObject's revisions, most often the stable one. If it is to be damaged, it comes back
// without its content and with the live selector.
func (w *world) loseRevision(name string, damaged bool) {
	status := w.now.apps[name].status
	number := pick(w.random, status.Stable, status.Stable, status.Stable, status.Revision-1, status.Revision)
	object := &fleetv1.SyncedObjectRevision{ObjectMeta: inFleet(fleetv1.RevisionName(name, number))}
	if !w.get(object) {
		return
	}
	w.logf("  %s is lost, damaged=%t", object.Name, damaged)
	if w.backup[object.Name] == nil {
		w.backup[object.Name] = clone(object)
	}
	w.delete(object)
	if so := syncedObject(name); damaged && w.get(so) {
		object.Spec.Content, object.Spec.ClusterSelector, object.Spec.AllClusters = []byte("lost"), so.Spec.ClusterSelector, so.Spec.AllClusters
		w.create(object)
	}
	if number == status.Stable && status.Phase != fleetv1.RolloutComplete {
		w.seen["a rollout that loses its stable revision"]++
	}
}

// restoreRevisions puts back the revisions that were deleted or damaged.
func (w *world) restoreRevisions() {
	for _, name := range slices.Sorted(maps.Keys(w.backup)) {
		object := w.backup[name]
		if _, exists := w.now.apps[object.Spec.SyncedObject]; !exists {
			continue
		}
		w.logf("  %s is put back", name)
		w.delete(object)
		w.settle()
		if !w.get(clone(object)) {
			w.create(object)
		}
	}
	clear(w.backup)
}

func (w *world) setSecret() {
	w.now.secret = strconv.Itoa(w.next())
	apply(w, &corev1.Secret{ObjectMeta: inFleet("payments")}, func(secret *corev1.Secret) {
		secret.Labels = map[string]string{fleetv1.SyncableLabel: "true"}
		secret.Data = map[string][]byte{"password": []byte(w.now.secret)}
	})
	w.note(time.Now())
}

func (w *world) setStrategy() {
	lab := &metav1.LabelSelector{MatchLabels: map[string]string{"ring": "lab"}}
	spec := fleetv1.RolloutStrategySpec{Stages: []fleetv1.Stage{
		{Name: "lab", ClusterSelector: lab, Soak: &metav1.Duration{Duration: soak}},
		{Name: "second", UpTo: new(intstr.FromInt(secondUpTo))},
		{Name: "third", UpTo: new(intstr.FromString("80%")), Approval: w.approval},
	}}
	for hour := 0; w.windows && hour < 24; hour++ {
		spec.Windows = append(spec.Windows, fleetv1.Window{Start: fmt.Sprintf("%02d:00", hour), Duration: metav1.Duration{Duration: windowLength}})
	}
	if w.rollback {
		spec.RollbackAfter = &metav1.Duration{Duration: 10 * time.Minute}
	}
	apply(w, &fleetv1.RolloutStrategy{ObjectMeta: inFleet(strategyName)}, func(strategy *fleetv1.RolloutStrategy) { strategy.Spec = spec })
	w.now.hasStrategy, w.now.hasWindows = true, w.windows
	w.note(time.Now())
}

func (w *world) deleteStrategy() {
	w.delete(&fleetv1.RolloutStrategy{ObjectMeta: inFleet(strategyName)})
	w.now.hasStrategy = false
	w.note(time.Now())
}
