package syncedobject

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// rampRequests answers the RolloutRequests that steer a ramp. What it reconciles is a release.
//
// A ramp is stored only in the Clusters' statuses. So a request first records how those look, and is done once they have changed.
// A manager that restarts in between steers again only if they have not, and the first attempt is therefore lost.
type rampRequests struct {
	*Reconciler
	// steered has the last request that was carried out for each release.
	steered reconciler.ObjectMap[types.UID]
}

func (r *rampRequests) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named(r.options.Name+"-ramps").WithOptions(r.options.Controller).
		Watches(&fleetv1.RolloutRequest{}, enqueueTarget(true)).
		// It only waits for these two caches.
		WatchesRawSource(r.Clusters.Source(func(index.Change, reconciler.Queue) {})).
		WatchesRawSource(r.Sources.Source(func(sourcecache.Change, reconciler.Queue) {})).
		Complete(r)
}

// Reconcile deals with the oldest pending request about a release's ramp.
func (r *rampRequests) Reconcile(ctx context.Context, release reconcile.Request) (result reconcile.Result, err error) {
	target := requestTarget{release.NamespacedName, true}
	anyPending, err := r.keepHistory(ctx, target, nil)
	if err != nil {
		return result, err
	}
	if !anyPending {
		r.steered.Forget(target.NamespacedName)
		if !r.isSupplied(target.NamespacedName) {
			result.RequeueAfter, err = r.expireRequests(ctx, target)
		}
		return result, err
	}
	requests, err := r.pendingRequests(ctx, target)
	if err != nil || len(requests) == 0 {
		return result, err
	}
	if err := r.carryOut(ctx, target.NamespacedName, &requests[0]); err != nil {
		return result, err
	}
	return reconcile.Result{RequeueAfter: recountDelay / 2}, nil
}

func (r *rampRequests) isSupplied(release types.NamespacedName) bool {
	return slices.ContainsFunc(r.Sources.Keys(), func(key types.NamespacedName) bool {
		entry := r.Sources.Get(key)
		return entry != nil && key.Namespace == release.Namespace && entry.Release == release.Name
	})
}

// carryOut takes a request one step further, if it can.
func (r *rampRequests) carryOut(ctx context.Context, release types.NamespacedName, request *fleetv1.RolloutRequest) error {
	if r.States == nil {
		return r.answerRequest(ctx, request, deliveryDisabled().Message)
	}
	hash := storedRampHash(release.Name, r.Clusters.Watched(release.Namespace))
	switch begun := request.Status.RampHash; {
	case begun != "" && begun != hash:
		return r.answerRequest(ctx, request, "")
	case r.steered.Get(release) == request.UID:
		return nil
	case hash == emptyRampHash && storedRampHash(release.Name, r.Clusters.Unwatched(release.Namespace)) != emptyRampHash:
		return nil // The ramp is another manager's.
	}
	clusters, planned := r.currentClusters(release)
	if !planned {
		return nil
	}
	if err := r.check(release, request, clusters); err != nil {
		return r.answerRequest(ctx, request, err.Error())
	}
	if hash == emptyRampHash {
		return nil // The statuses have yet to show the ramp.
	}
	if request.Status.RampHash == "" {
		if err := r.writeRequestStatus(ctx, request, fleetv1.RolloutRequestStatus{RampHash: hash}); err != nil {
			return err
		}
	}
	r.States.SteerRamp(release, request.Spec.Action == fleetv1.ActionPromote)
	r.steered.Set(release, request.UID)
	return nil
}

func (r *rampRequests) check(release types.NamespacedName, request *fleetv1.RolloutRequest, clusters []fleetv1.Cluster) error {
	plan, err := view.RequestFor(request.Spec.Action).PlanRamp(release.Name, clusters, func(syncedObject string) string {
		if entry := r.Sources.Get(types.NamespacedName{Namespace: release.Namespace, Name: syncedObject}); entry != nil {
			return rollout.GoverningName(entry.Rollout.Strategy)
		}
		return fleetv1.DefaultRolloutStrategy
	})
	if err != nil {
		return err
	}
	return cmp.Or(rollout.CheckStrategy(&request.Spec, plan.Spec.Strategy), r.checkRestore(request), rollout.CheckSeen(&request.Spec, plan.Spec.Seen))
}

// currentClusters returns the Clusters with only one release, as their records have it, which are ahead of their statuses.
// planned is false while the manager has yet to plan one of them.
func (r *rampRequests) currentClusters(release types.NamespacedName) (clusters []fleetv1.Cluster, planned bool) {
	for _, entry := range r.Clusters.Watched(release.Namespace) {
		record := r.States.RecordFor(entry.Cluster)
		of := record.Release(release.Name)
		if of == nil {
			continue
		}
		if _, known := r.States.Get(entry.Key); !known && view.Steerable(of.Status()) {
			return nil, false
		}
		cluster := *entry.Cluster
		cluster.Status.Delivery.Releases = []fleetv1.ReleaseStatus{of.Status()}
		clusters = append(clusters, cluster)
	}
	return clusters, true
}

// emptyRampHash is the storedRampHash of a release that has nothing to steer.
const emptyRampHash = "none"

// storedRampHash identifies which clusters hold a release's ramp up, or wait for it, as their statuses say.
func storedRampHash(release string, clusters []*index.Entry) string {
	var states []string
	for _, cluster := range clusters {
		for _, status := range cluster.Status.Delivery.Releases {
			if status.Name == release && view.Steerable(status) {
				states = append(states, fmt.Sprintln(cluster.Name, status.Reason, status.BlockedBy, status.StopsRamp))
			}
		}
	}
	if len(states) == 0 {
		return emptyRampHash
	}
	slices.Sort(states)
	sum := sha256.Sum256([]byte(strings.Join(states, "")))
	return hex.EncodeToString(sum[:8])
}
