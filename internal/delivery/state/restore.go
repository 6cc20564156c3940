package state

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// SuspectRestore says that a Cluster which has no status may run releases all the same. Call it before the Cluster's first plan.
func (s *Store) SuspectRestore(cluster types.NamespacedName) {
	s.update(cluster, func(record *Record) (bool, bool) {
		record.resumed.mayBeRestored = true
		return false, false
	})
}

func (s *Store) restoredAt() time.Time {
	if s.RestoredAt == nil {
		return time.Time{}
	}
	return s.RestoredAt().Truncate(time.Second) // The status has whole seconds.
}

// compareReport says whether the hub had reason to expect a report, which it has yet to record.
func (r *ReleaseRecord) compareReport(next heard) rollout.Report {
	if r.KeptAt == "" && r.published {
		return rollout.Expected
	}
	uses := r.Uses()
	switch known := slices.ContainsFunc(uses[:], func(version *rollout.Version) bool { return version.HasDigest(next.revision) }); {
	case next.foreign:
		return rollout.Foreign
	case known && r.lastReport <= rollout.Expected && !r.keptBefore:
		return rollout.Expected
	}
	return rollout.Unexpected
}
