package ops

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const (
	// followInterval is the least time between two checks, so that the thousands of changes of a rollout cause only a few.
	followInterval = 250 * time.Millisecond
	// longestRecheckDelay bounds the backoff between checks while nothing changes.
	longestRecheckDelay = 15 * time.Second
)

// follow calls check with the answer to a query: at the start, after it changes, and now and then, because a manager that dies
// changes no status. It returns when check is done or fails, when the user may not read the objects, or when the context ends.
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
		if clusters.Synced() && objects.Synced() {
			done, err := check(State{Clusters: clusters.List(), SyncedObjects: objects.List()})
			if ctx.Err() == nil && (done || err != nil) {
				return err
			}
		}
		select {
		case <-changed:
			recheckDelay = time.Second
		case <-time.After(recheckDelay):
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
		return false, show(status)
	})
}
