package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// This file is the manager in TestRolloutsKeepTheirPromises. It makes the calls that the source cache and
// the delivery and syncedObject controllers make, on the test's clock and with no API server.

// cachedApp is what the manager has in memory about a SyncedObject.
type cachedApp struct {
	source           *render.Source
	hash             string
	parsedAt         time.Time
	rollout          *rollout.Rollout
	assignment       rollout.Assignment
	assignedRevision int32
	// promotion is the stored time of the last promotion, and promotionSeenAt is when the manager learned of it.
	promotion, promotionSeenAt time.Time
}

// startManager starts a manager that knows only what is stored.
func (w *world) startManager() {
	w.downUntil = time.Time{}
	silence := 3 * tick
	if !w.embedded {
		silence = 30 * time.Minute
	}
	w.states = &state.Store{Now: w.clock, DisconnectAfter: func(time.Duration) time.Duration { return silence }}
	w.states.IdentifyWith(func(key client.ObjectKey) *rollout.Rollout {
		if a := w.app(key.Name); a != nil {
			return a.cached.rollout
		}
		return nil
	})
	w.states.Changes.Subscribe(context.Background(), func(change state.Change) {
		if s := w.shop(change.Cluster.Name); s != nil && change.Reindex {
			s.queued = true
		}
	})
	for _, a := range w.apps {
		a.cached = cachedApp{}
		w.parse(a)
	}
	for _, s := range w.shops {
		s.queued, s.told = true, map[string]string{}
	}
}

func (w *world) parse(a *app) {
	a.cached.source, a.cached.hash, a.cached.parsedAt = render.Parse(a.object), revision.Hash(&a.object.Spec), w.clock()
	w.resolve(a)
	w.enqueueAll()
}

func (w *world) enqueueAll() {
	for _, s := range w.shops {
		s.queued = true
	}
}

// resolve joins a SyncedObject with its revisions and its strategy.
func (w *world) resolve(a *app) {
	c, last := &a.cached, a.cached.rollout
	status, recorded := rollout.Current(a.object.Status.Rollout, a.history, c.hash)
	if c.assignedRevision != status.Revision {
		c.assignment = nil
	}
	c.rollout = rollout.New(status, recorded, rollout.StrategyFor(a.object.Spec.RolloutStrategy, &status, w.strategies), a.history, c.assignment)
	if stored := c.rollout.PromotedAt; !stored.Equal(c.promotion) {
		if c.promotion, c.promotionSeenAt = stored, stored; last != nil && !stored.IsZero() {
			c.promotionSeenAt = w.clock()
		}
	}
	c.rollout.PromotedAt = c.promotionSeenAt
	if last == nil || !last.Same(c.rollout) {
		w.enqueueAll()
	}
}

// reconcile runs the controllers in a random order, until they have nothing left to do or have taken that many steps.
func (w *world) reconcile(steps int) (settled bool) {
	for progress := true; progress; {
		progress = false
		for _, i := range w.random.Perm(len(w.apps) + len(w.shops)) {
			if steps--; steps < 0 {
				return false
			}
			if i < len(w.apps) {
				progress = w.decide(w.apps[i]) || progress
			} else if s := w.shops[i-len(w.apps)]; s.queued || !s.recheckAt.IsZero() && !s.recheckAt.After(w.now) {
				w.publish(s)
				progress = true
			}
		}
	}
	return true
}

// decide records a SyncedObject's revision, or advances its rollout. It reports whether it changed anything.
func (w *world) decide(a *app) (changed bool) {
	c, so := &a.cached, a.object
	status, recorded := rollout.Current(so.Status.Rollout, a.history, c.hash)
	if !recorded {
		object := revision.New(so, status.Revision, "", w.clock())
		if strategy := c.rollout.Strategy; strategy != nil {
			object.Annotations = map[string]string{fleetv1.StrategyAnnotation: strategy.Name}
		} else if !so.Spec.Paused {
			object.Labels[fleetv1.OutcomeLabel] = string(fleetv1.RolloutComplete)
		}
		a.history = append(a.history, object)
		a.revisions[status.Revision] = &revisionFacts{edit: a.edit, number: status.Revision, createdAt: w.now, takers: sets.New[string]()}
		w.resolve(a)
		return true
	}

	in := rollout.Input{
		Status: status, Strategy: c.rollout.Strategy, Requests: rollout.RequestsOf(so), Paused: so.Spec.Paused, Previous: c.assignment, Now: w.clock(),
	}
	if so.Status.Rollout == nil {
		in.Status.Handled = in.Requests
	}
	for _, s := range w.shops {
		record, tracked := w.states.Get(client.ObjectKeyFromObject(s.cluster))
		if !tracked {
			record = w.states.RecordOf(s.cluster)
		}
		planned := record.Built.After(c.parsedAt)
		in.Stale = in.Stale || !planned || s.queued && c.source.Selects(s.cluster) && record.Release(c.source.Release) == nil
		if member, ok := record.Member(s.cluster, c.source, c.rollout, status.Revision, planned); ok {
			in.Members = append(in.Members, member)
		}
	}
	decision := rollout.Decide(in)
	changed = !sameJSON(so.Status.Rollout, &decision.Status) || !maps.Equal(c.assignment, decision.Assignment)
	if a.message != decision.Message || changed {
		w.writes++
		w.logf("  %s: %s %s: %s", so.Name, decision.Status.Phase, decision.Reason, decision.Message)
	}
	if a.message = decision.Message; !changed {
		return w.labelOutcomes(a)
	}
	w.checkDecision(a, &status, &decision.Status)
	so.Status.Rollout, c.assignment, c.assignedRevision = &decision.Status, decision.Assignment, status.Revision
	w.resolve(a)
	return true
}

func (w *world) labelOutcomes(a *app) (changed bool) {
	status := a.object.Status.Rollout
	for _, object := range a.history {
		outcome := object.Outcome()
		switch number := object.Spec.Number; {
		case number == status.Stable:
			outcome = fleetv1.RolloutComplete
		case number == status.Revision && (status.Phase == fleetv1.RolloutHalted || status.Phase == fleetv1.RolloutRolledBack):
			outcome = status.Phase
		case number == status.Revision:
			outcome = ""
		}
		changed = changed || outcome != object.Outcome()
		object.Labels[fleetv1.OutcomeLabel] = string(outcome)
	}
	return changed
}

// publish plans and publishes a cluster's index.
func (w *world) publish(s *shop) {
	record, now := w.states.Track(s.cluster), w.clock()
	in := plan.Input{
		Cluster: s.cluster, Previous: record.Previous(), DigestOf: w.builder.DigestOf, Now: now, Revision: w.revision,
		Known:   func(release string) rollout.Known { return record.Known(release, now) },
		Secrets: func(string) *corev1.Secret { return w.secret },
	}
	in.Rollouts = []*rollout.Rollout{}
	for _, a := range w.apps {
		in.Sources, in.Rollouts = append(in.Sources, a.cached.source), append(in.Rollouts, a.cached.rollout)
	}
	planned := plan.Decide(in)
	releases := planned.Decisions
	packed := w.builder.Build(releases, join.Credentials{}, false)
	publication, entries := describe(packed, planned, &record)
	for _, release := range publication.Releases {
		w.artifacts[release.Digest] = release
	}

	s.queued, s.recheckAt = false, time.Time{}
	var summary []string
	for i, release := range releases {
		if at := release.RecheckAt; !at.IsZero() && (s.recheckAt.IsZero() || at.Before(s.recheckAt)) {
			s.recheckAt = at
		}
		text := release.Release + " keeps"
		if offered := entries[i].Offered; offered != nil {
			text = fmt.Sprintf("%s %v as %d keeps=%t", release.Release, w.contentOf(offered.Digest), offered.Number, !release.Action.Commands())
		}
		summary = append(summary, fmt.Sprintf("%s (%.60s)", text, release.Why.Message))
	}
	if !slices.Equal(summary, s.summary) {
		w.logf("    index of %s: %q", s.cluster.Name, summary)
	}
	s.index, s.summary = packed.Index, summary
	w.states.Published(client.ObjectKeyFromObject(s.cluster), state.Attempt{At: now}, packed.Index.Digest, entries, w.embedded)
}

func (w *world) revision(syncedObject string, number int32) *render.Source {
	a := w.app(syncedObject)
	if a == nil || a.history.Get(number) == nil {
		return nil
	}
	facts := a.revisions[number]
	if facts.parsed == nil {
		facts.parsed, _ = revision.Parse(a.history.Get(number), a.release)
	}
	return facts.parsed
}

func (w *world) writeStatus(s *shop) {
	record, _ := w.states.Get(client.ObjectKeyFromObject(s.cluster))
	have, want := &s.cluster.Status, statusOf(s.cluster, &record, tokens.Name{}, nil)
	changed := statuswriter.CompleteConditions(s.cluster, have.Conditions, want.Conditions)
	if !changed && have.Delivery.Digest == want.Delivery.Digest && slices.Equal(have.Delivery.Releases, want.Delivery.Releases) {
		return
	}
	w.writes++
	w.lastWrite = fmt.Sprintf("%s from\n%+v to\n%+v", s.cluster.Name, have.Delivery.Releases, want.Delivery.Releases)
	changes := releaseChanges(have.Delivery.Releases, want.Delivery.Releases, &record, w.now.Truncate(time.Second))
	want.Delivery.History = appendHistory(have.Delivery.History, changes)
	*have = want
	w.checkStatus(s)
}
