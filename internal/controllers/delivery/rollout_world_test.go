package delivery

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

// This file has the clock and the clusters of TestRolloutsKeepTheirPromises.

const (
	// tick is the poll interval. A release is reported on again at every third.
	tick = 3 * time.Minute
	// Under a strategy with windows, each hour of a cluster's own time starts with a window of this length.
	windowLength = 24 * time.Minute
	soak         = 20 * time.Minute
	secondUpTo   = 3
)

// world is a hub, its users and its clusters.
type world struct {
	settings
	random *rand.Rand
	now    time.Time
	serial int
	// restores and canaries count those so far.
	restores, canaries, recoveryTicks int

	apps       []*app
	shops      []*shop
	deleted    []*shop
	secret     *corev1.Secret
	strategies map[string]*rollout.Strategy
	// failing has the edits that no cluster can apply, and cutting those that cut the link of a cluster that applies them.
	failing, cutting sets.Set[int]

	states    *state.Store
	builder   *artifact.Builder
	artifacts map[string]*artifact.Artifact
	contents  map[string]content
	// downUntil is when the manager starts again, and lastUp when it last ran.
	downUntil, lastUp time.Time
	writes            int
	lastWrite         string

	log []string
	// violation is the first promise that was broken. seen counts the situations that were checked.
	violation string
	seen      map[string]int
}

// app is a SyncedObject.
type app struct {
	release string
	edit    edit
	object  *fleetv1.SyncedObject
	history revision.History
	cached  cachedApp
	message string
	// revisions is what the test itself knows about each revision.
	revisions map[int32]*revisionFacts
}

// edit is what a user has put in a SyncedObject's spec. Each id stands for other manifests. ring is empty if all clusters are selected.
type edit struct {
	id   int
	ring string
}

func (e edit) selects(s *shop) bool { return e.ring == "" || e.ring == s.cluster.Labels["ring"] }

// content is what an artifact holds. It is zero for the empty release.
type content struct {
	app           string
	edit          int
	value, secret string
}

// shop is a Cluster and its machine.
type shop struct {
	cluster *fleetv1.Cluster
	flux    simulated.Flux
	// offline says that its link is down. broken says that it can apply no release.
	offline, broken bool
	// attempted has the last digest that Flux has tried, for each release.
	attempted map[string]string
	late      []*state.Event
	ticks     int

	index     *artifact.Artifact
	summary   []string
	queued    bool
	recheckAt time.Time

	shopFacts
}

func (w *world) clock() time.Time {
	w.now = w.now.Add(time.Microsecond)
	return w.now
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) logf(format string, args ...any) {
	w.log = append(w.log, w.now.Format("15:04 ")+fmt.Sprintf(format, args...))
}

func (w *world) app(name string) *app {
	if at := slices.IndexFunc(w.apps, func(a *app) bool { return a.object.Name == name }); at >= 0 {
		return w.apps[at]
	}
	return nil
}

func (w *world) shop(name string) *shop {
	if at := slices.IndexFunc(w.shops, func(s *shop) bool { return s.cluster.Name == name }); at >= 0 {
		return w.shops[at]
	}
	return nil
}

func sameJSON(a, b *fleetv1.RolloutStatus) bool {
	textA, _ := json.Marshal(a)
	textB, _ := json.Marshal(b)
	return string(textA) == string(textB)
}

func (w *world) pull(digest string) ([]byte, error) {
	if published := w.artifacts[digest]; published != nil {
		return published.Layer(), nil
	}
	return nil, fmt.Errorf("%s was never published", digest)
}

var (
	valuePattern  = regexp.MustCompile(`"value":"([a-z-]+)/(\d+)/(\d+)"`)
	secretPattern = regexp.MustCompile(`"password":"([^"]+)"`)
)

// contentOf reads an artifact by applying it to an empty cluster.
func (w *world) contentOf(digest string) content {
	c, known := w.contents[digest]
	if known {
		return c
	}
	scratch := simulated.Flux{Releases: map[string]*simulated.IndexEntry{"": {Digest: digest}}, Objects: map[string]simulated.Object{}}
	if err := scratch.ApplyRelease("", w.pull); err != nil {
		w.violate("%v", err)
	}
	for _, object := range scratch.Objects {
		if match := valuePattern.FindStringSubmatch(object.JSON); match != nil {
			c.app, c.value = match[1], match[3]
			c.edit, _ = strconv.Atoi(match[2])
		} else if match := secretPattern.FindStringSubmatch(object.JSON); match != nil {
			c.secret = match[1]
		}
	}
	w.contents[digest] = c
	return c
}

// pass lets time pass. In each tick, the manager does all that it has to do, and then each cluster polls.
func (w *world) pass(ticks int) {
	for ; ticks > 0 && w.violation == ""; ticks-- {
		w.now = w.now.Add(tick)
		if !w.downUntil.IsZero() && w.now.After(w.downUntil) {
			w.logf("the manager starts")
			w.startManager()
		}
		w.settle()
		for _, s := range w.shops {
			w.runFlux(s)
		}
		w.settle()
		for _, s := range w.shops {
			if w.up() && (w.calm || w.random.IntN(3) > 0) {
				w.writeStatus(s)
			}
		}
	}
}

func (w *world) up() bool { return w.downUntil.IsZero() }

func (w *world) settle() {
	if !w.up() {
		return
	}
	w.states.Sweep()
	if !w.reconcile(1000) {
		w.violate("the controllers never come to rest")
	}
	w.lastUp = w.now
	w.checkHalts()
}

// reachable reports whether a cluster's link works.
func (w *world) reachable(s *shop) bool {
	for _, release := range s.flux.Releases {
		if release.Applied != "" && w.cutting.Has(w.contentOf(release.Applied).edit) {
			return false
		}
	}
	return !s.offline
}

// runFlux does what a cluster's Flux does in one tick.
func (w *world) runFlux(s *shop) {
	s.ticks++
	for _, event := range s.late {
		w.post(s, event)
	}
	s.late = nil
	canPull := w.reachable(s) && (w.up() || !w.embedded) && s.index != nil
	if canPull {
		if w.embedded {
			w.states.Polled(client.ObjectKeyFromObject(s.cluster), 1, tick)
		}
		if s.flux.Index != s.index.Digest {
			if err := s.flux.ApplyIndex(s.index.Digest, s.index.Layer()); err != nil {
				w.violate("%v", err)
			}
			w.checkFetch(s)
			w.post(s, w.stamp(simulated.Succeeded("", s.flux.Index)))
		}
	}
	if s.ticks%3 == 0 && s.flux.Index != "" {
		w.post(s, w.stamp(simulated.Succeeded("", s.flux.Index)))
	}
	for _, name := range s.flux.Active() {
		w.applyRelease(s, name)
	}
}

func (w *world) applyRelease(s *shop, name string) {
	release := s.flux.Releases[name]
	c := w.contentOf(release.Digest)
	fails := s.broken || w.failing.Has(c.edit)
	isNew := s.attempted[name] != release.Digest || release.Applied != release.Digest && !fails
	if !isNew && !fails && s.ticks%3 != 0 {
		return
	}
	s.attempted[name] = release.Digest
	wasReachable := w.reachable(s)
	event := simulated.Failed(name, release.Digest, "it does not start")
	if !fails {
		if event = simulated.Succeeded(name, release.Digest); release.Applied != release.Digest {
			if err := s.flux.ApplyRelease(name, w.pull); err != nil {
				w.violate("%v", err)
			}
		}
	}
	w.noteAttempt(s, c, fails)
	s.flux.Marked(event)

	switch luck := w.random.IntN(8); {
	case !isNew || w.calm || luck > 2:
		w.post(s, w.stamp(event))
	case luck == 0:
		s.late = append(s.late, w.stamp(event))
	case luck == 1 && wasReachable:
		// The success gets out just before the release cuts the link.
		w.receive(s, w.stamp(event))
	}
}

func (w *world) stamp(event *state.Event) *state.Event {
	event.Timestamp = w.clock()
	return event
}

func (w *world) post(s *shop, event *state.Event) {
	if w.reachable(s) {
		w.receive(s, event)
	}
}

func (w *world) receive(s *shop, event *state.Event) {
	if w.up() {
		w.states.Report(client.ObjectKeyFromObject(s.cluster), 1, event)
		w.noteReport(s, event)
	}
}
