package dashboard

import (
	"cmp"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// rampRow has only the first of a ramp's Failures.
type rampRow struct {
	view.Ramp
	Failed int `json:"failed"`
	// SyncedObject is one that supplies the release and has a page. A generated release has none.
	SyncedObject string `json:"syncedObject,omitempty"`
	// Requests are the latest about a ramp that has no such page.
	Requests []describe.Request `json:"requests,omitempty"`
	// Approve is about the button of a ramp that has stopped.
	Approve obstacle `json:"approve"`
}

func (s *server) rampRowOf(r request, ramp view.Ramp, clusters []fleetv1.Cluster) rampRow {
	row := rampRow{Ramp: ramp, Failed: len(ramp.Failures)}
	row.Failures = ramp.Failures[:min(row.Failed, maxNames)]
	for i := range clusters {
		release := view.ReleaseOf(&clusters[i], ramp.Release)
		if so := r.fleet.objects.Get(release.SyncedObject); so != nil && view.InRamp(release) {
			row.SyncedObject = so.Name
			break
		}
	}
	if ramp.Stopped {
		plan, err := view.Approve.PlanRamp(ramp.Release, clusters, r.fleet.strategyOf)
		row.Approve = cmp.Or(passing(err), s.mayRequest(r, view.Approve.Verb, plan.Spec.Strategy))
	}
	if row.SyncedObject == "" {
		row.Requests = describe.Requests(view.RampRequestsOf(ramp.Release, r.fleet.requests.List()))
		slices.Reverse(row.Requests)
		row.Requests = row.Requests[:min(len(row.Requests), 3)]
	}
	return row
}
