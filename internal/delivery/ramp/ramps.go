package ramp

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// Gate is what a release's ramp says to one cluster.
type Gate struct {
	// Decided is false until the ramp has looked at its clusters. Their statuses stand in for it until then.
	Decided bool
	// Turn is the digest that the cluster may be offered. Stop says why the ramp has stopped, if it has.
	Turn, Stop string
	// PromotedAt is when a person last let all that waited go at once.
	PromotedAt time.Time
}

// Ramps has the ramp of each release, by its namespace and name. It is safe for concurrent use, and the zero Ramps is empty.
type Ramps struct {
	mu         sync.RWMutex
	ramps      map[types.NamespacedName]*ramp
	promotions map[types.NamespacedName]time.Time
}

// Gate returns what a release's ramp says to a cluster.
func (r *Ramps) Gate(release types.NamespacedName, cluster string) Gate {
	r.mu.RLock()
	defer r.mu.RUnlock()
	gate := Gate{PromotedAt: r.promotions[release]}
	if ramp := r.ramps[release]; ramp != nil {
		gate.Decided, gate.Turn, gate.Stop = true, ramp.turns[cluster].digest, ramp.stop
	}
	return gate
}

// Active reports whether a release has a ramp that a change of one of its clusters could move.
func (r *Ramps) Active(release types.NamespacedName) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	ramp := r.ramps[release]
	return ramp != nil && (len(ramp.turns) > 0 || ramp.stop != "" || ramp.waiting != nil)
}

// Advance moves a release's ramp on, given all its clusters. The strategy may be nil.
func (r *Ramps) Advance(release types.NamespacedName, members []Member, strategy *rollout.Strategy, now time.Time) Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(members) == 0 {
		delete(r.ramps, release)
		return Step{}
	}
	if r.ramps[release] == nil {
		r.put(release, newRamp(members))
	}
	return r.ramps[release].advance(members, strategy, now)
}

// Approve ends a stop. The caller must have accepted the members' failures.
func (r *Ramps) Approve(release types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.put(release, newRamp(nil))
}

// Promote lets each cluster's next plan go without a turn.
func (r *Ramps) Promote(release types.NamespacedName, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.put(release, newRamp(nil))
	r.promotions[release] = now
}

// Clear forgets every ramp.
func (r *Ramps) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ramps, r.promotions = nil, nil
}

func (r *Ramps) put(release types.NamespacedName, next *ramp) {
	if r.ramps == nil {
		r.ramps, r.promotions = map[types.NamespacedName]*ramp{}, map[types.NamespacedName]time.Time{}
	}
	r.ramps[release] = next
}
