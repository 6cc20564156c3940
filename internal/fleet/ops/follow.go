package ops

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const (
	// followInterval is the least time between two checks, so that the thousands of changes of a rollout cause only a few.
	followInterval = 250 * time.Millisecond
	// longestRecheckDelay bounds the backoff of a check that returns errRecheck.
	longestRecheckDelay = 15 * time.Second
)

// errRecheck is returned by a check that depends on objects which are not followed, to be called again even if nothing changes.
var errRecheck = errors.New("check again later")

// follow calls check with the answer to a query, once at the start and again after it changes. It returns when check is
// done or fails, when the user may not read the objects, or when the context ends.
func (f Fleet) follow(ctx context.Context, query Query, check func(State) (done bool, err error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	clusters := StartWatch[fleetv1.Cluster](ctx, f, &fleetv1.ClusterList{}, query.Clusters, signal)
	objects := StartWatch[fleetv1.SyncedObject](ctx, f, &fleetv1.SyncedObjectList{}, query.SyncedObjects, signal)

	recheckDelay := time.Second
	for limiter := rate.NewLimiter(rate.Every(followInterval), 1); limiter.Wait(ctx) == nil; {
		if refusal := cmp.Or(clusters.Refusal(), objects.Refusal()); refusal != nil {
			return refusal.Err
		}
		var recheck <-chan time.Time
		if clusters.Synced() && objects.Synced() {
			done, err := check(State{Clusters: clusters.List(), SyncedObjects: objects.List()})
			if errors.Is(err, errRecheck) {
				recheck = time.After(recheckDelay)
			} else if ctx.Err() == nil && (done || err != nil) {
				return err
			}
		}
		select {
		case <-changed:
		case <-recheck:
			recheckDelay = min(2*recheckDelay, longestRecheckDelay)
		case <-ctx.Done():
		}
	}
	<-ctx.Done() // The limiter gives up just before a deadline.
	return context.Cause(ctx)
}

// FollowStatus calls show with the answer to a query, and again whenever that may have changed, until show fails or the context ends.
func (f Fleet) FollowStatus(ctx context.Context, query Query, show func(Status) error) error {
	return f.follow(ctx, query, func(state State) (bool, error) {
		status := f.statusOf(ctx, state)
		if ctx.Err() != nil {
			return false, nil
		}
		return false, cmp.Or(show(status), errRecheck) // A manager that dies changes no status.
	})
}
