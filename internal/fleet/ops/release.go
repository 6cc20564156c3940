package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	watchtools "k8s.io/client-go/tools/watch"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// ReleaseStatus is the state of a release that has no one SyncedObject to tell it, such as one that Tender generates.
type ReleaseStatus struct {
	view.Release
	Freshness freshness.Report
	// MayStart says that there is no ramp, and that a recent edit of the configuration may yet start one.
	MayStart bool
}

// HasRelease reports whether some Cluster has a release. It is false if they cannot be listed.
func (f Fleet) HasRelease(ctx context.Context, release string) bool {
	clusters, _ := f.ListClusters(ctx, labels.Everything())
	return anyHas(clusters, release)
}

func anyHas(clusters []fleetv1.Cluster, release string) bool {
	return slices.ContainsFunc(clusters, func(cluster fleetv1.Cluster) bool { return view.ReleaseOf(&cluster, release).Name != "" })
}

// LoadRelease returns the status of a release on all its clusters. After an edit of the configuration, it gives a ramp a moment to show.
func (f Fleet) LoadRelease(ctx context.Context, release string) (ReleaseStatus, error) {
	edited := f.settingsAreNew(ctx)
	if edited {
		waiting, cancel := context.WithTimeout(ctx, hubPatience)
		defer cancel()
		_ = f.follow(waiting, Query{Clusters: &Filter{}}, func(state State) (bool, error) { // However that ends, the status is read below.
			return view.RampOf(release, state.Clusters) != nil, nil
		})
	}
	status, err := f.LoadStatus(ctx, Query{Clusters: &Filter{}})
	across := view.ReleaseAcross(release, status.Clusters)
	return ReleaseStatus{across, status.Freshness, edited && across.Ramp == nil}, err
}

// settingsAreNew reports whether the Clusters' statuses may have yet to show an edit of the configuration. It is false if that is not known.
func (f Fleet) settingsAreNew(ctx context.Context) bool {
	managers, _ := f.Managers(ctx)
	return slices.ContainsFunc(managers, freshness.Manager.TriesControllerSettings)
}

// FollowRelease calls show whenever a release's status may have changed, until no connected cluster has a change ahead that
// it could take now. It fails if the ramp stops, or the release is not running on some cluster then. A timeout of 0 is for ever.
func (f Fleet) FollowRelease(ctx context.Context, release string, timeout time.Duration, show func(ReleaseStatus) error) error {
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	var stop, rest settling
	mayStart := f.settingsAreNew(waiting)
	err := f.follow(waiting, Query{Clusters: &Filter{}}, func(state State) (bool, error) {
		across := view.ReleaseAcross(release, state.Clusters)
		mayStart = mayStart && across.Ramp == nil
		status, patience := ReleaseStatus{across, f.statusOf(waiting, state).Freshness, mayStart}, settleTime
		if mayStart {
			patience = hubPatience + settleTime
		}
		if err := waiting.Err(); err != nil {
			return true, err
		}
		if err := show(status); err != nil {
			return true, err
		}
		counts, stopped := status.Counts, status.Ramp != nil && status.Ramp.Stopped
		atRest := rest.lastsFor(!stopped && !status.Ramp.Moving() && counts.Pending == 0 && len(status.Freshness.Stale) == 0, patience)
		switch {
		case stop.lasts(stopped && (counts.Pending == 0 || len(status.Ramp.Failures) > 0)):
			return true, rampStopped(status.Ramp.Message)
		case atRest && counts.Failed+counts.Held > 0:
			return true, fmt.Errorf("it is not running on %s", display.Counted(counts.Failed+counts.Held, "cluster"))
		}
		return atRest && counts.Offline < counts.Targeted, nil
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the watch was interrupted, and the change goes on")
	case err != nil && waiting.Err() != nil:
		return fmt.Errorf("it is not applied after %s, and the change goes on", timeout)
	}
	return err
}

func rampStopped(message string) error {
	return fmt.Errorf("%s\nCorrect the input, or go on regardless with `tenderctl rollout approve`", display.OneLine(message))
}

// settleTime is how long the statuses must show that a ramp has stopped or ended before a wait believes them.
// They follow an edit only after a moment, and one by one.
const settleTime = 2500 * time.Millisecond

// settling is since when something has been true. It is zero while that is false.
type settling struct{ since time.Time }

// lasts notes whether it is true now, and reports whether it has been for settleTime.
func (s *settling) lasts(holds bool) bool { return s.lastsFor(holds, settleTime) }

func (s *settling) lastsFor(holds bool, period time.Duration) bool {
	switch {
	case !holds:
		s.since = time.Time{}
	case s.since.IsZero():
		s.since = time.Now()
	}
	return holds && time.Since(s.since) >= period
}
