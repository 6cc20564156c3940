package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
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
	// StillFailing already failed on the stable revision. It neither blocks its stage nor counts as failed.
	StillFailing
)

// Member is a cluster that a rollout concerns.
type Member struct {
	Name   string
	UID    types.UID
	Labels labels.Set
	// Deselected says that the revision does not select the cluster. Losing the release shows nothing about the content.
	Deselected bool
	// Uncounted says that the cluster is paused, held, outranked or has never joined.
	Uncounted bool
	Connected bool
	Progress  Progress
	// Silent says that the cluster counts as Failed only because it went silent.
	Silent bool
	// InDoubt says that Progress may be out of date: the cluster has not reported since the manager started, or has stopped reporting.
	InDoubt bool
	// Answered is the last question of the hub that the cluster has answered with a success. See [Rollout.Question].
	Answered string
	// AwaitsWindow and AwaitsTurn say that the cluster waits only for that. DueSince is when it last stopped doing so, if it ever did.
	AwaitsWindow, AwaitsTurn bool
	DueSince                 time.Time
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

	// places has the clusters that hold a place in the stage, including any that have been deleted.
	places clusterSet
}

// Rank is a cluster's place in the order in which upTo and ramps take clusters. Users rely on the same clusters leading, so it must never change.
func Rank(cluster string) uint64 {
	sum := sha256.Sum256([]byte(cluster))
	return binary.BigEndian.Uint64(sum[:])
}

// Assign puts each member in the first stage that takes it, and returns a Group for each of the strategy's stages.
//
// A stage in stored that has started keeps its members. A cluster that is added, deleted or relabelled during a rollout therefore
// frees no place, which would show the revision to more clusters than upTo allows.
func (s *Strategy) Assign(members []Member, stored []fleetv1.StageStatus) ([]Group, Assignment) {
	groups, assignment := make([]Group, len(s.Stages)), make(Assignment, len(members))
	add := func(i int, member *Member) {
		if assignment[member.Name] = s.Stages[i].Name; member.Uncounted {
			groups[i].Uncounted = append(groups[i].Uncounted, member)
		} else {
			groups[i].Counted = append(groups[i].Counted, member)
		}
	}
	remaining, total := order(members)
	for i, stage := range s.Stages {
		groups[i].places = decodeClusters(storedStage(stored, stage.Name).Members)
		remaining = slices.DeleteFunc(remaining, func(member *Member) bool {
			stays := groups[i].keeps(member, stage)
			if stays {
				add(i, member)
			}
			return stays
		})
	}

	taken, lastNeeded := 0, len(s.Stages)-1
	for i, stage := range s.Stages {
		places, room := groups[i].places, len(members)
		if stage.upTo != nil {
			room = max(stage.upTo.roundedUp(total), 1) - taken - len(places)
		}
		take := func(uncounted bool, into int) {
			remaining = slices.DeleteFunc(remaining, func(member *Member) bool {
				if room <= 0 || member.Uncounted != uncounted || !stage.selector.Matches(member.Labels) {
					return false
				}
				if add(into, member); !uncounted {
					places.Insert(member.id())
				}
				room--
				return true
			})
		}
		take(false, i)
		taken += len(places)
		// Once upTo has reached every counted cluster, the later stages have nothing to wait for.
		if stage.selector.Empty() && !slices.ContainsFunc(remaining, func(member *Member) bool { return !member.Uncounted }) {
			lastNeeded = min(lastNeeded, i)
		}
		take(true, min(i, lastNeeded))
	}
	return groups, assignment
}

// keeps reports whether a member holds a place in the stage, and still belongs there.
// One that cannot take part gives its place up, provided that it is known never to have been offered the revision.
func (g *Group) keeps(member *Member, stage Stage) bool {
	if len(g.places) == 0 || !g.places.Has(member.id()) {
		return false
	}
	matches := stage.selector.Matches(member.Labels)
	if (!matches || member.Uncounted) && member.Progress == NotOffered && !member.InDoubt {
		g.places.Delete(member.id())
		return false
	}
	return matches
}

// storedStage returns the stage of that name, or the zero status.
func storedStage(stored []fleetv1.StageStatus, name string) fleetv1.StageStatus {
	if at := slices.IndexFunc(stored, func(stage fleetv1.StageStatus) bool { return stage.Name == name }); at >= 0 {
		return stored[at]
	}
	return fleetv1.StageStatus{}
}

// order returns the members in the order in which stages take them, and how many are counted.
func order(members []Member) (ordered []*Member, counted int) {
	type place struct {
		member *Member
		rank   uint64
	}
	places := make([]place, len(members))
	for i := range members {
		if places[i] = (place{&members[i], Rank(members[i].Name)}); !members[i].Uncounted {
			counted++
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.rank, b.rank) })
	ordered = make([]*Member, len(places))
	for i := range places {
		ordered[i] = places[i].member
	}
	return ordered, counted
}
