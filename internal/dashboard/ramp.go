package dashboard

import (
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// rampRow has only the first of a ramp's Failures.
type rampRow struct {
	view.Ramp
	Failed int `json:"failed"`
	// SyncedObject is one that supplies the release and has a page. A generated release has none.
	SyncedObject string `json:"syncedObject,omitempty"`
	// Approve is about the button of a ramp that has stopped.
	Approve obstacle `json:"approve"`
}

func (s *server) rampRowOf(r request, ramp view.Ramp, clusters []fleetv1.Cluster) rampRow {
	row, strategy := rampRow{Ramp: ramp, Failed: len(ramp.Failures)}, fleetv1.DefaultRolloutStrategy
	row.Failures = ramp.Failures[:min(row.Failed, maxNames)]
	for i := range clusters {
		release := view.ReleaseOf(&clusters[i], ramp.Release)
		if so := r.fleet.objects.Get(release.SyncedObject); so != nil && view.InRamp(release) {
			row.SyncedObject, strategy = so.Name, strategyName(so)
			break
		}
	}
	if ramp.Stopped {
		row.Approve = s.mayRequest(r, view.Approve.Verb, strategy)
	}
	return row
}
