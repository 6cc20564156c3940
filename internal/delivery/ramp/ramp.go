// Package ramp decides whose turn it is to change, among the clusters of one release. It spreads the changes that have no
// revision, and enforces maxConcurrent for all others too. It never calls the API server, and the time is an input.
//
// These rules hold:
//
//   - A turn is for one digest on one connected cluster, and holds a place until the cluster reports, or until its timeout.
//   - The changes with no revision that wait together are a batch. One cluster of it goes first, and each success lets two more in.
//     A change that arrives later waits for the next batch, so the success of one change never vouches for another.
//   - Failures past maxFailed stop the ramp. It goes on, with one cluster, when they heal or get another input, or after an approval.
//   - Nothing needs to be stored beyond the Clusters' statuses, which say who has failed and who waits for a ramp that has stopped.
package ramp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// settleTime is how long the inputs must stay as they are before a ramp goes on after a stop.
// A correction reaches the Clusters one by one, and the cluster that failed may get it first.
const settleTime = 5 * time.Second

// Member is one of the release's clusters.
type Member struct {
	Name      string
	Connected bool
	// Wants is the digest for which the cluster awaits its turn. Trying is one that it is offered, and has yet to prove.
	Wants, Trying string
	// Gradual says that the cluster has yet to apply a change with no revision, even if it cannot take its turn now.
	// Removes says that its change is to lose the release.
	Gradual, Removes bool
	// Held says that a person has to act before the cluster gets any change.
	Held bool
	// Applied is the digest that the cluster runs, unless it fails. Failing says that it does, for whatever reason.
	Applied string
	Failing bool
	// Tried says that the cluster was healthy until it was offered a change with no revision, and Failed that it fails on that.
	Tried, Failed bool
	// Stop is why the ramp had stopped, as the cluster's last plan or its status says.
	Stop string
	// Timeout is how long the cluster may hold a place.
	Timeout time.Duration
}

// turn is the place that a cluster holds.
type turn struct {
	digest           string
	gradual, removes bool
	until            time.Time
}

// ramp is the state of one release.
type ramp struct {
	turns map[string]turn
	// batch has the digest that each cluster of the batch still waits for, and places is how many of them may go now.
	batch  map[string]string
	places int
	// taken counts the turns of this batch, and reopened the batches in a row that ended after their first.
	taken, reopened int

	// failed has the clusters that fail on a change, and those that did when they were deleted.
	failed sets.Set[string]
	// tried is the most clusters that have been on trial at once, of which maxFailed may be a share.
	tried int
	// stop says why the ramp has stopped. inherited says that only the statuses tell so, because the clusters that failed are gone.
	stop      string
	inherited bool
	// told has the clusters that have been planned again since stop last changed.
	told sets.Set[string]
	// waiting has what each cluster waited for at the last step, while the ramp is stopped or settles.
	waiting   map[string]string
	settledAt time.Time
}

// Step is the result of advancing a ramp.
type Step struct {
	// Replan has the clusters whose turn has come, or for which the ramp has stopped or gone on.
	Replan []string
	// RecheckAt is when the ramp moves even if nothing happens. It is zero if it does not.
	RecheckAt time.Time
	// Stopped is why the ramp has just stopped, if it has.
	Stopped string
	// Ended says that no cluster that could take a change has one outstanding or holds a place, and the ramp has not stopped. Its failures are then accepted.
	Ended bool
}

// newRamp resumes from what the members' statuses say.
func newRamp(members []Member) *ramp {
	r := &ramp{turns: map[string]turn{}, failed: sets.New[string](), told: sets.New[string]()}
	for i := range members {
		r.stop = max(r.stop, members[i].Stop)
	}
	r.inherited = r.stop != ""
	return r
}

func (r *ramp) advance(members []Member, strategy *rollout.Strategy, now time.Time) (step Step) {
	byName := make(map[string]*Member, len(members))
	for i := range members {
		byName[members[i].Name] = &members[i]
	}
	stopBefore := r.stop
	r.judge(members, byName, strategy, now)
	r.endTurns(members, byName, now)
	busy, gradualBusy := r.busy(now)

	if r.stop != "" || now.Before(r.settledAt) {
		r.batch = nil
	}
	maps.DeleteFunc(r.batch, func(name, digest string) bool { return !byName[name].waitsFor(digest) })
	if !gradualBusy {
		r.reopen(members)
	}
	queue := r.queue(members, len(r.batch) == 0 && !gradualBusy && r.stop == "" && !now.Before(r.settledAt))
	step.Replan = r.giveTurns(queue, strategy.MaxConcurrent(len(members))-busy, now)
	step.Replan = append(step.Replan, r.tell(members, r.stop != stopBefore)...)

	outstanding := slices.ContainsFunc(members, func(member Member) bool { return member.Gradual && !member.Held && !member.Failed })
	if stopBefore == "" {
		step.Stopped = r.stop
	}
	step.RecheckAt = r.nextTimeout(now)
	if step.Ended = r.stop == "" && step.RecheckAt.IsZero() && !outstanding; step.Ended {
		r.reopened, r.tried = 0, 0
	}
	return step
}

// tell returns the clusters that have yet to learn that the ramp has stopped or gone on. A plan that was under way at that moment
// shows only at a later step.
func (r *ramp) tell(members []Member, stopChanged bool) (names []string) {
	if stopChanged {
		clear(r.told)
	}
	for i := range members {
		member := &members[i]
		if member.Gradual && (stopChanged || member.Stop != r.stop && !r.told.Has(member.Name)) {
			names = append(names, member.Name)
		}
	}
	r.told.Insert(names...)
	return names
}

// waitsFor reports whether the cluster could take its turn for a digest now. The receiver may be nil.
func (m *Member) waitsFor(digest string) bool { return m != nil && m.Connected && m.Wants == digest }

// judge stops the ramp, or lets it go on.
func (r *ramp) judge(members []Member, byName map[string]*Member, strategy *rollout.Strategy, now time.Time) {
	tried, inputChanged, anyWaits, waiting := 0, false, false, map[string]string{}
	for i := range members {
		member := &members[i]
		if r.failed.Delete(member.Name); member.Failed {
			r.failed.Insert(member.Name)
		}
		if member.Tried {
			tried++
		}
		last, waited := r.waiting[member.Name]
		if member.Gradual && member.Trying == "" {
			anyWaits, waiting[member.Name] = true, cmp.Or(member.Wants, last) // It wants nothing while its window is closed.
		}
		if next, waits := waiting[member.Name]; waited && (!waits || last != "" && last != next) {
			inputChanged = true
		}
	}
	r.tried = max(r.tried, tried)
	// A cluster that was deleted can no longer heal, so its failure stands until the change that it stopped is gone.
	if inputChanged || !anyWaits {
		r.inherited = false
		maps.DeleteFunc(r.failed, func(name string, _ sets.Empty) bool { return byName[name] == nil })
	}

	switch {
	case len(r.failed) > strategy.MaxFailed(r.tried):
		r.inherited = false
		r.stop = fmt.Sprintf("the ramp has stopped, because the change failed on %s: correct the input, or run `tenderctl rollout approve`",
			sets.List(r.failed)[0])
	case r.inherited:
	case r.stop != "" && anyWaits, inputChanged && now.Before(r.settledAt):
		r.stop, r.settledAt = "", now.Add(settleTime)
	default:
		r.stop = ""
	}
	if r.waiting = nil; r.stop != "" || now.Before(r.settledAt) {
		r.waiting = waiting
	}
}

// endTurns frees the places of the clusters that are done, and gives one to each that is changing without a turn, as after a restart.
func (r *ramp) endTurns(members []Member, byName map[string]*Member, now time.Time) {
	for name, t := range r.turns {
		member := byName[name]
		switch {
		case t.gradual && r.stop != "" && (member == nil || !member.Failing):
		case member == nil && t.removes, member != nil && member.Applied == t.digest && member.Trying == "":
			r.free(t, 2)
		case member != nil && member.Trying == t.digest && member.Connected, member.waitsFor(t.digest) && now.Before(t.until):
			if !now.Before(t.until) {
				r.free(t, 1)
				r.turns[name] = turn{digest: t.digest} // The offer stands, and holds no place.
			}
			continue
		default:
			r.free(t, 1)
		}
		delete(r.turns, name)
	}
	for i := range members {
		member := &members[i]
		if _, hasTurn := r.turns[member.Name]; !hasTurn && member.Trying != "" && member.Connected && (r.stop == "" || !member.Gradual) {
			r.turns[member.Name] = turn{member.Trying, member.Gradual, member.Removes, now.Add(member.Timeout)}
		}
	}
}

func (r *ramp) free(t turn, places int) {
	if t.gradual {
		r.places += places
	}
}

// busy counts the clusters that hold a place, and says whether any of them has a change with no revision.
func (r *ramp) busy(now time.Time) (count int, gradual bool) {
	for _, t := range r.turns {
		if now.Before(t.until) {
			count, gradual = count+1, gradual || t.gradual
		}
	}
	return count, gradual
}

// reopen ends a batch after its first turn if more changes have come meanwhile, as during an import. Together they need fewer rounds.
// It does so at most twice in a row, or a steady stream of changes would never get past one cluster at a time.
func (r *ramp) reopen(members []Member) {
	cameLater := func(member Member) bool {
		return member.Gradual && member.Connected && member.Wants != "" && r.batch[member.Name] == ""
	}
	if r.taken == 1 && r.reopened < 2 && slices.ContainsFunc(members, cameLater) {
		r.batch, r.reopened = nil, r.reopened+1
	} else if r.taken > 1 {
		r.reopened = 0
	}
}

// queue returns the clusters that are next, in order. With newBatch, all changes with no revision that wait now become the batch.
func (r *ramp) queue(members []Member, newBatch bool) []*Member {
	if newBatch {
		r.batch, r.places, r.taken = map[string]string{}, 1, 0
	}
	var queue []*Member
	ranks := map[*Member]uint64{}
	for i := range members {
		member := &members[i]
		if !member.Connected || member.Wants == "" || r.turns[member.Name].digest == member.Wants {
			continue
		}
		if member.Gradual && newBatch {
			r.batch[member.Name] = member.Wants
		}
		if member.Gradual && r.batch[member.Name] == "" {
			continue
		}
		// A cluster that fails already shows nothing about the change, so it comes last.
		if queue, ranks[member] = append(queue, member), rollout.Rank(member.Name)>>1; member.Failing {
			ranks[member] |= 1 << 63
		}
	}
	slices.SortFunc(queue, func(a, b *Member) int { return cmp.Compare(ranks[a], ranks[b]) })
	return queue
}

// giveTurns lets up to room clusters of the queue go, and returns their names.
func (r *ramp) giveTurns(queue []*Member, room int, now time.Time) (names []string) {
	for _, member := range queue {
		if len(names) >= room || member.Gradual && r.places == 0 {
			continue
		}
		if member.Gradual {
			r.places, r.taken = r.places-1, r.taken+1
			delete(r.batch, member.Name)
		}
		r.turns[member.Name] = turn{member.Wants, member.Gradual, member.Removes, now.Add(member.Timeout)}
		names = append(names, member.Name)
	}
	return names
}

// nextTimeout returns when a place times out or the inputs have settled, whichever is first. It is zero if neither is ahead.
func (r *ramp) nextTimeout(now time.Time) (next time.Time) {
	consider := func(moment time.Time) {
		if now.Before(moment) && (next.IsZero() || moment.Before(next)) {
			next = moment
		}
	}
	consider(r.settledAt)
	for _, t := range r.turns {
		consider(t.until)
	}
	return next
}
