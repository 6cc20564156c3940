package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Progress is how far one cluster has come with a revision.
type Progress uint8

// The steps of a cluster's progress.
const (
	// NotOffered has not been offered the revision.
	NotOffered Progress = iota
	// Pending was offered it, and has not both applied it and been heard from since.
	Pending
	// Applied has applied it, and has been heard from since.
	Applied
	// Failed fails on it, or went silent after fetching it.
	Failed
	// StillFailing was failing before it was offered the revision. It neither blocks its stage nor counts as failed.
	StillFailing
)

// Member is a cluster that a rollout concerns.
type Member struct {
	Name   string
	Labels labels.Set
	// Uncounted says that the cluster is paused, held, outranked or has never joined.
	Uncounted bool
	Connected bool
	Progress  Progress
	// InDoubt says that the cluster may have failed just before the manager restarted, and has not reported since.
	InDoubt bool
	// AwaitsWindow says that the cluster waits only for a window. WindowOpenedAt is when it last stopped doing so, if it ever did.
	AwaitsWindow   bool
	WindowOpenedAt time.Time
	// Message says why the cluster has failed, or what it waits for.
	Message string
}

// Assignment has the name of each member's stage, by the cluster's name.
type Assignment map[string]string

// Group is the members of one stage.
type Group struct {
	// Counted are the members by which the stage is judged.
	Counted []*Member
	// Uncounted are the others that the stage takes.
	Uncounted []*Member
}

// rank is a cluster's place in the order in which upTo takes clusters. Users rely on the same clusters leading, so it must never change.
func rank(cluster string) uint64 {
	sum := sha256.Sum256([]byte(cluster))
	return binary.BigEndian.Uint64(sum[:])
}

// Assign puts each member in the first stage that takes it, and returns a Group for each of the strategy's stages.
//
// Members that the previous assignment has in a stage come before the others in that stage. A cluster that is added during a
// rollout therefore takes no other's place, which would show the revision to more clusters than upTo allows.
func (s *Strategy) Assign(members []Member, previous Assignment) ([]Group, Assignment) {
	remaining, total := s.order(members, previous)
	groups, assignment := make([]Group, len(s.Stages)), make(Assignment, len(members))
	counted, lastNeeded := 0, len(s.Stages)-1
	for i, stage := range s.Stages {
		room := len(members)
		if stage.upTo != nil {
			room = max(stage.upTo.roundedUp(total), 1) - counted
		}
		take := func(uncounted bool, group *[]*Member) {
			remaining = slices.DeleteFunc(remaining, func(member *Member) bool {
				if room <= 0 || member.Uncounted != uncounted || !stage.selector.Matches(member.Labels) {
					return false
				}
				*group, assignment[member.Name] = append(*group, member), stage.Name
				room--
				return true
			})
		}
		take(false, &groups[i].Counted)
		counted += len(groups[i].Counted)
		// Once upTo has reached every counted cluster, the later stages have nothing to wait for.
		if counted == total && stage.selector.Empty() {
			lastNeeded = min(lastNeeded, i)
		}
		take(true, &groups[min(i, lastNeeded)].Uncounted)
	}
	return groups, assignment
}

// order returns the members in the order in which stages take them, and how many are counted.
func (s *Strategy) order(members []Member, previous Assignment) (ordered []*Member, counted int) {
	type place struct {
		member *Member
		stage  int
		rank   uint64
	}
	places := make([]place, len(members))
	for i := range members {
		member := &members[i]
		name := previous[member.Name]
		stage := slices.IndexFunc(s.Stages, func(stage Stage) bool { return stage.Name == name })
		// A stage with no limit says nothing about a cluster's turn.
		if stage < 0 || s.Stages[stage].upTo == nil {
			stage = len(s.Stages)
		}
		places[i] = place{member, stage, rank(member.Name)}
		if !member.Uncounted {
			counted++
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.rank, b.rank)) })
	ordered = make([]*Member, len(places))
	for i := range places {
		ordered[i] = places[i].member
	}
	return ordered, counted
}
