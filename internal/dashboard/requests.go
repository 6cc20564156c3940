package dashboard

import (
	"cmp"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// requestRow says who steered, and what came of it.
type requestRow struct {
	fleetv1.RolloutRequestSpec
	Name    string                 `json:"name"`
	Time    time.Time              `json:"time"`
	Outcome fleetv1.RequestOutcome `json:"outcome"`
	Message string                 `json:"message,omitempty"`
}

// requestRows turns the order round, so that the newest is first.
func requestRows(oldestFirst []fleetv1.RolloutRequest) []requestRow {
	rows := []requestRow{}
	for _, request := range slices.Backward(oldestFirst) {
		rows = append(rows, requestRow{request.Spec, request.Name, request.RequestedAt(), cmp.Or(request.Outcome(), "Pending"), request.Status.Message})
	}
	return rows
}
