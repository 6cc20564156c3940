package delivery

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/simulated"
)

// TestNoHistoryLosesAnObject runs random histories through the plan, the removal check, the artifacts,
// the Store and the status, into clusters that prune as Flux does. Each loss must be
// one that the history itself asked for, judged by what the users did alone.
// In most of them, the watches of Clusters and of SyncedObjects lag at random.
func TestNoHistoryLosesAnObject(t *testing.T) {
	builder, losses := artifact.NewBuilder(), map[string]int{}
	for seed := range uint64(100) {
		h := newHistory(t, seed, builder, losses)
		h.lagging = seed >= 40
		for range 80 {
			h.step()
		}
		h.converge()
	}
	if losses["an edit"] == 0 || losses["Delete"] == 0 || losses["a wait"] == 0 {
		t.Errorf("the histories are too tame: they lost only %v", losses)
	}
}

type history struct {
	t       *testing.T
	random  *rand.Rand
	log     []string
	losses  map[string]int
	builder *artifact.Builder
	states  *state.Store
	layers  map[string][]byte
	objects map[string]*synced
	members []*member
	hub     *laggingHub
	lagging bool
}

// synced is a SyncedObject, with what its author meant by it.
type synced struct {
	release, ring string
	priority      int32
	names         []string
	// fault is how it is written so that it cannot be delivered, if it is.
	fault             string
	removes, deleting bool
	value             int
}

type member struct {
	cluster *fleetv1.Cluster
	flux    simulated.Flux
	index   *artifact.Artifact
	// wishes has an entry for each step since the caches were last current. A removal may follow from any of them.
	wishes []wishes
	// asked has the releases that a Delete has been asked for since anything last supplied them.
	asked map[string]bool
}

// wishes are what the users asked of one cluster, at one moment.
type wishes struct {
	paused bool
	// supplied has, for each release, the best SyncedObject that is meant for the cluster.
	supplied map[string]synced
	asked    map[string]bool
}

func newHistory(t *testing.T, seed uint64, builder *artifact.Builder, losses map[string]int) *history {
	h := &history{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), log: []string{fmt.Sprint("seed ", seed)}, losses: losses, builder: builder,
		layers: map[string][]byte{}, objects: map[string]*synced{}, hub: newLaggingHub(t),
		states: &state.Store{Now: time.Now, DisconnectAfter: func(time.Duration) time.Duration { return time.Hour }},
	}
	for _, ring := range []string{"stable", "canary"} {
		h.members = append(h.members, &member{
			cluster: build.Cluster("stores", "first-"+ring, "ring="+ring),
			asked:   map[string]bool{},
		})
	}
	h.write()
	h.hub.restart()
	return h
}

// write puts the users' objects on the API server.
func (h *history) write() {
	objects := map[string]*fleetv1.SyncedObject{}
	for name, object := range h.objects {
		objects[name] = object.syncedObject(name)
	}
	h.hub.setSyncedObjects(objects)
	for _, m := range h.members {
		h.hub.setCluster(m.cluster)
		h.noteWishes(m)
	}
}

func pick[T any](h *history, options ...T) T { return options[h.random.IntN(len(options))] }

// act has a user or the hub do one thing, to the SyncedObject of that name or to the member.
func (h *history) act(action, name string, m *member) {
	object := h.objects[name]
	switch {
	case action == "edit" && (object == nil || !object.deleting):
		release, isCanary := strings.CutSuffix(name, "-canary")
		object = &synced{release: release, ring: pick(h, "", "", "stable", "canary", "typo"), removes: pick(h, false, true), value: h.random.IntN(3)}
		if isCanary {
			object.priority = 10
		}
		object.names = []string{release + "-" + pick(h, "a", "b"), pick(h, release+"-c", release+"-d", "shared")}
		h.objects[name] = object
	case action == "break" && object != nil && !object.deleting:
		// The same edit may also drop objects or move the selector, and none of it may count.
		object.fault, object.names, object.ring = pick(h, "syntax", "empty", "twice", "value", "dependency", "paused"), []string{"other"},
			pick(h, object.ring, "typo")
		if object.fault == "value" || object.fault == "dependency" {
			object.ring = ""
		}
	case action == "delete" && object != nil && object.removes:
		object.deleting = true
	case action == "delete" || action == "lose" || action == "finalize" && object != nil && object.deleting:
		delete(h.objects, name)
	case action == "relabel":
		m.cluster.Labels["ring"] = pick(h, "stable", "canary")
	case action == "pause":
		m.cluster.Spec.Paused = pick(h, true, false, false)
	case action == "restore":
		m.cluster.Status = fleetv1.ClusterStatus{}
		fallthrough
	case action == "restart":
		h.states.Clear()
		h.hub.restart()
	}
	h.log = append(h.log, fmt.Sprintf("%s %s %+v; %s %v paused=%t", action, name, h.objects[name], m.cluster.Name, m.cluster.Labels, m.cluster.Spec.Paused))
	h.write()
}

func (h *history) step() {
	name, m := pick(h, "pos", "pos-canary", "shop", "shop-canary"), pick(h, h.members...)
	actions := []string{pick(h, "edit", "edit", "edit", "break", "delete", "lose", "relabel", "pause", "restart", "restore", "finalize")}
	if h.lagging && pick(h, true, false) {
		// Lag does its harm where a user changes a SyncedObject and a Cluster in quick succession.
		actions = pick(h, []string{"edit", "relabel"}, []string{"relabel", "delete"}, []string{"relabel", "edit"}, []string{"pause", "edit"})
	}
	for _, action := range actions {
		h.act(action, name, m)
	}
	clusters, syncedObjects := !h.lagging || pick(h, true, false), !h.lagging || pick(h, true, false)
	h.hub.deliver(clusters, syncedObjects)
	h.log = append(h.log, fmt.Sprintf("  caught up: Clusters %t, SyncedObjects %t", clusters, syncedObjects))

	for _, m := range h.members {
		if !h.publish(m) {
			continue
		}
		// A wrong index may stand for only a moment, so with lag a cluster pulls every one.
		if h.lagging || pick(h, true, true, false) {
			h.poll(m)
		}
		if record, _ := h.states.Get(m.key()); pick(h, true, true, false) {
			m.cluster.Status = statusOf(m.cluster, &record, tokens.Name{}, nil)
		}
	}
}

func (m *member) key() types.NamespacedName { return client.ObjectKeyFromObject(m.cluster) }

func (s *synced) syncedObject(name string) *fleetv1.SyncedObject {
	so := build.SyncedObject("stores", name, build.ConfigMaps(fmt.Sprint(s.value), s.names...), build.Release(s.release, s.priority), build.Substituting)
	if s.ring != "" {
		build.Selecting("ring=" + s.ring)(so)
	}
	if s.removes {
		build.Removing(so)
	}
	if s.deleting {
		build.Deleted(so)
	}
	switch s.fault {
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
	return so
}

// noteWishes records what the users' own objects now ask of a cluster.
func (h *history) noteWishes(m *member) {
	now := wishes{paused: m.cluster.Spec.Paused, supplied: map[string]synced{}}
	for _, name := range slices.Sorted(maps.Keys(h.objects)) {
		object := h.objects[name]
		selects := object.ring == "" || object.ring == m.cluster.Labels["ring"]
		if best, rival := now.supplied[object.release]; selects && !object.deleting && (!rival || object.priority > best.priority) {
			now.supplied[object.release] = *object
		}
		if object.removes && (object.deleting || !selects && object.fault == "") {
			m.asked[object.release] = true
		}
	}
	now.asked = maps.Clone(m.asked)
	m.wishes = append(m.wishes, now)
}

// publish plans from the caches, as the controller does, and reports whether the removal check let the plan through.
func (h *history) publish(m *member) bool {
	cluster := h.hub.cachedClusters[m.cluster.Name].DeepCopy()
	cluster.Status = m.cluster.Status
	record := h.states.Track(cluster)
	view := h.hub.sourceCache.View(m.key(), record.Previous())
	planned := plan.Decide(plan.Input{Cluster: cluster, Sources: view.Sources, Previous: record.Previous()})
	releases := planned.Decisions
	if err := h.hub.removals.allow(h.t.Context(), cluster, view, &record, releases); errors.Is(err, errCacheBehind) && !h.hub.caughtUp() {
		h.losses["a wait"]++
		return false
	} else if err != nil {
		h.fail("%v", err)
	}
	packed := h.builder.Build(releases, join.Credentials{}, false)
	publication, entries := describe(packed, planned, &record)
	for _, artifact := range publication.Releases {
		h.layers[artifact.Digest] = artifact.Layer()
	}
	h.hub.removals.published(m.key(), releases)
	h.states.Published(m.key(), time.Now(), packed.Index.Digest, entries, true)

	m.index = packed.Index
	if !h.hub.caughtUp() {
		return true
	}
	m.wishes = m.wishes[len(m.wishes)-1:]
	for release := range m.wishes[0].supplied {
		// A status that is behind may still have the record of a removal that was asked for.
		recorded := slices.ContainsFunc(m.cluster.Status.Delivery.Releases, func(r fleetv1.ReleaseStatus) bool {
			return r.Name == release && r.State == fleetv1.ReleaseRemoving
		})
		m.asked[release] = m.asked[release] && recorded
	}
	return true
}

// explain says which wish lets a cluster lose that object, or nothing.
func (w wishes) explain(release, id string) string {
	switch wish, supplied := w.supplied[release]; {
	case w.paused:
	case supplied && wish.fault == "" && !slices.Contains(wish.names, strings.TrimPrefix(id, "ConfigMap default/")):
		return "an edit"
	case !supplied && w.asked[release]:
		return "Delete"
	}
	return ""
}

func (h *history) poll(m *member) {
	h.log = append(h.log, "  poll by "+m.cluster.Name)
	h.states.Polled(m.key(), 1, 0)
	var err error
	if m.flux.Index != m.index.Digest {
		err = m.flux.ApplyIndex(m.index.Digest, m.index.Layer())
	}
	for _, name := range m.flux.Due() {
		err = errors.Join(err, m.flux.ApplyRelease(name, func(digest string) ([]byte, error) { return h.layers[digest], nil }))
		if pick(h, true, true, false) {
			h.states.Report(m.key(), 1, simulated.Succeeded(name, m.flux.Releases[name].Applied))
		}
	}
	if err != nil {
		h.fail("%v", err)
	}
	for _, lost := range m.flux.Pruned {
		at := slices.IndexFunc(m.wishes, func(w wishes) bool { return w.explain(lost.Release, lost.ID) != "" })
		if at < 0 {
			h.fail("%s lost %s of release %s, and nobody asked for that", m.cluster.Name, lost.ID, lost.Release)
		}
		h.losses[m.wishes[at].explain(lost.Release, lost.ID)]++
	}
	m.flux.Pruned = nil
}

// converge mends everything, and checks that nothing stays held.
func (h *history) converge() {
	h.objects = map[string]*synced{"pos": {release: "pos", names: []string{"pos-a"}, value: 9}, "shop": {release: "shop", names: []string{"shop-a"}, value: 9}}
	for _, m := range h.members {
		m.cluster.Spec.Paused = false
	}
	h.write()
	h.hub.deliver(true, true)
	for _, m := range h.members {
		h.publish(m)
		h.poll(m)
		for _, name := range []string{"pos-a", "shop-a"} {
			if object := m.flux.Objects["ConfigMap default/"+name]; !strings.Contains(object.JSON, `"value":"9"`) {
				h.fail("%s ends with %s as %+v", m.cluster.Name, name, object)
			}
		}
	}
}

func (h *history) fail(format string, args ...any) {
	h.t.Helper()
	h.t.Fatalf("%s\n%s", strings.Join(h.log, "\n"), fmt.Sprintf(format, args...))
}
