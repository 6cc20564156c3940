package delivery

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// maxHistory is how many changes a Cluster's status keeps.
const maxHistory = 20

// releaseChanges returns an entry for each release whose state or offered revision differs between two statuses, or that only the first has.
func releaseChanges(before, after []fleetv1.ReleaseStatus, record *state.Record, now time.Time) []fleetv1.ReleaseChange {
	var changes []fleetv1.ReleaseChange
	for _, release := range after {
		isNew := true
		if at := slices.IndexFunc(before, func(old fleetv1.ReleaseStatus) bool { return old.Name == release.Name }); at >= 0 {
			// A release that only gains its number, as in an upgrade from a version of Tender without revisions, has not changed.
			old := before[at]
			if old.State == release.State && old.Revision == release.Revision && (old.Offered == release.Offered || old.Offered == 0) {
				continue
			}
			isNew = old.ChangedInput != "" || old.Revision != release.Revision
		}
		change := fleetv1.ReleaseChange{
			Release: release.Name, Number: release.Offered, State: release.State, Input: release.ChangedInput, Time: metav1.NewTime(now),
		}
		if release.State == fleetv1.ReleaseApplied && isNew {
			change.Input = record.Release(release.Name).LastInput()
		}
		changes = append(changes, change)
	}
	for _, old := range before {
		if !slices.ContainsFunc(after, func(release fleetv1.ReleaseStatus) bool { return release.Name == old.Name }) {
			changes = append(changes, fleetv1.ReleaseChange{
				Release: old.Name, State: fleetv1.ReleaseRemoving, Left: record.Departure(old.Name), Time: metav1.NewTime(now),
			})
		}
	}
	return changes
}

// appendHistory returns the newest entries of a history and of further changes. It does not modify the history.
func appendHistory(history, changes []fleetv1.ReleaseChange) []fleetv1.ReleaseChange {
	all := slices.Concat(history, changes)
	return all[max(len(all)-maxHistory, 0):]
}

func logChanges(ctx context.Context, changes []fleetv1.ReleaseChange) {
	for _, change := range changes {
		log.FromContext(ctx).Info("A release changed on the cluster", "release", change.Release, "revision", change.Number, "state", change.Outcome())
	}
}
