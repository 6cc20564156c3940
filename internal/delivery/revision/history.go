package revision

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// History has the revisions of one SyncedObject, oldest first. Its methods do not read their content.
type History []*fleetv1.SyncedObjectRevision

// HistoryOf picks a SyncedObject's revisions from those with its label. A revision without an owner belongs to it, as after a
// restore. The leftovers are those of an earlier SyncedObject of that name, which the garbage collector has yet to delete.
func HistoryOf(name string, uid types.UID, revisions []*fleetv1.SyncedObjectRevision) (history History, leftovers []*fleetv1.SyncedObjectRevision) {
	for _, revision := range revisions {
		switch owner := metav1.GetControllerOfNoCopy(revision); {
		case revision.Spec.SyncedObject != name:
		case owner != nil && owner.UID != uid:
			leftovers = append(leftovers, revision)
		default:
			history = append(history, revision)
		}
	}
	slices.SortFunc(history, func(a, b *fleetv1.SyncedObjectRevision) int { return cmp.Compare(a.Spec.Number, b.Spec.Number) })
	return history, leftovers
}

// Get returns the revision with that number, or nil.
func (h History) Get(number int32) *fleetv1.SyncedObjectRevision {
	if at := slices.IndexFunc(h, func(r *fleetv1.SyncedObjectRevision) bool { return r.Spec.Number == number }); at >= 0 {
		return h[at]
	}
	return nil
}

// Latest returns the newest revision, or nil.
func (h History) Latest() *fleetv1.SyncedObjectRevision {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1]
}

// Stable returns the number of the newest revision whose rollout completed, or 0.
func (h History) Stable() int32 {
	for _, revision := range slices.Backward(h) {
		if revision.Outcome() == fleetv1.RolloutComplete {
			return revision.Spec.Number
		}
	}
	return 0
}

// Expired returns the revisions that are older than the newest limit, and are neither the latest, nor stable, nor in use.
func (h History) Expired(limit int, inUse sets.Set[int32]) History {
	stable := h.Stable()
	return slices.DeleteFunc(slices.Clone(h[:max(len(h)-max(limit, 1), 0)]), func(revision *fleetv1.SyncedObjectRevision) bool {
		return revision.Spec.Number == stable || inUse.Has(revision.Spec.Number)
	})
}

// WentEverywhere reports whether a revision was offered to every cluster at once, because it followed no strategy.
func WentEverywhere(revision *fleetv1.SyncedObjectRevision) bool {
	strategy, recorded := revision.Annotations[fleetv1.StrategyAnnotation]
	return recorded && strategy == ""
}
