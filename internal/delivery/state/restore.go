package state

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// SuspectRestore says that a Cluster which has no status may run releases all the same. Call it before the Cluster's first plan.
func (s *Store) SuspectRestore(cluster types.NamespacedName) {
	s.update(cluster, func(record *Record) (bool, bool) {
		record.resumed.mayBeRestored = true
		return false, false
	})
}

// awaitsFirstPlan reports whether a cluster may have releases that its record does not list yet, so that a report would be lost.
func (s *Store) awaitsFirstPlan(cluster types.NamespacedName) bool {
	record, _ := s.Get(cluster)
	return record.resumed.mayBeRestored && record.Built.IsZero()
}

func (s *Store) restoredAt() time.Time {
	if s.RestoredAt == nil {
		return time.Time{}
	}
	return s.RestoredAt().Truncate(time.Second) // The status has whole seconds.
}

// hasHeardAll reports whether the cluster has reported on every release that it runs.
func (r *resumed) hasHeardAll() bool { return r.complete && r.sendsEvents }

func (r *Record) restoreOf(release *ReleaseRecord) rollout.Restore {
	return rollout.Restore{
		Suspected: release.KeptAt != "" || r.resumed.mayBeRestored && !release.published,
		KeptAt:    release.KeptAt, Report: release.lastReport, Rendered: release.rendered,
		Absent: release.created || release.lastReport == rollout.NoReport && r.resumed.hasHeardAll(),
	}
}

// noteCreations reads which of the kept releases an index has had to create on the cluster, and reports whether there were any.
func (r *Record) noteCreations(event *Event) (found bool) {
	for _, last := range r.Releases {
		line := "Kustomization/" + flux.Namespace + "/" + flux.ReleasePrefix + last.Name + " created"
		if last.KeptAt != "" && !last.created && event.listsObjects() && slices.Contains(strings.Split(event.Message, "\n"), line) {
			release := last.draft()
			release.created, found = true, true
			r.replaceRelease(&release)
		}
	}
	return found
}

// compareReport notes whether the hub had reason to expect a report, which it has yet to record.
func (r *ReleaseRecord) compareReport(next heard) {
	if r.KeptAt == "" && r.published {
		r.lastReport, r.rendered = rollout.Expected, 0
		return
	}
	// The number matters too: after the backup, an undo may have brought the same digest back as a later revision.
	mark, uses := next.mark, r.Uses()
	known := slices.ContainsFunc(uses[:], func(version *rollout.Version) bool {
		return version.HasDigest(next.revision) && (version.Number == 0 || mark.Number <= version.Number)
	})
	switch r.rendered = mark.Rendered; {
	case known && r.lastReport <= rollout.Expected && !r.keptBefore:
		r.lastReport = rollout.Expected
	case mark.Number > 0 && !next.about.Is(mark.SyncedObject, mark.Number):
		r.lastReport = rollout.Foreign
	default:
		r.lastReport = rollout.Unexpected
	}
}
