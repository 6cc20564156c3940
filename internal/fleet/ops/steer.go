package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// DefaultRequestTimeout is how long the hub gets to record an edit and carry out a request. It covers a change of leader.
const DefaultRequestTimeout = time.Minute

var (
	errEditedMeanwhile  = errors.New("someone has edited it meanwhile")
	errAbortPending     = errors.New("the hub has yet to carry out an abort of this rollout: check that the manager runs, and try again afterwards")
	errDeletedMeanwhile = errors.New("it was deleted meanwhile")
)

// awaitHub waits for the hub to act on the latest edit of obj or of its Secrets, for ever if the timeout is 0. It keeps obj up to date.
func (f Fleet) awaitHub(ctx context.Context, obj *fleetv1.SyncedObject, timeout time.Duration) error {
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	err := f.pollUnedited(waiting, obj, func() (bool, error) {
		if _, err := view.RolloutOf(obj); errors.Is(err, view.ErrNotObserved) {
			return false, nil
		}
		return f.hubHasSeenSecrets(waiting, obj)
	})
	if err != nil && ctx.Err() == nil && waiting.Err() != nil {
		err = fmt.Errorf("nothing was requested, because the hub has not acted on the latest edit after %s: check that the manager runs", timeout)
	}
	return err
}

// PlanRequest returns the request that steers obj's generation, or its release's ramp. It changes nothing, and keeps obj up to date.
// It waits for the hub to act on the latest edit, for ever if the timeout is 0.
func (f Fleet) PlanRequest(ctx context.Context, obj *fleetv1.SyncedObject, request view.Request, timeout time.Duration) (view.RequestPlan, error) {
	if err := f.awaitHub(ctx, obj, timeout); err != nil {
		return view.RequestPlan{}, err
	}
	// An abort is urgent, so it does not wait for the whole fleet to be read.
	if plan, err := request.Plan(obj, nil, nil); err == nil && request.Action == fleetv1.ActionAbort {
		return plan, nil
	}
	return f.planWithClusters(ctx, func(clusters []fleetv1.Cluster, strategyOf func(string) string) (view.RequestPlan, error) {
		return request.Plan(obj, clusters, strategyOf)
	})
}

// PlanRampRequest returns the request that steers a release's ramp. It changes nothing. If no Cluster has that release, it fails with ErrNoRelease.
func (f Fleet) PlanRampRequest(ctx context.Context, release string, request view.Request) (view.RequestPlan, error) {
	return f.planWithClusters(ctx, func(clusters []fleetv1.Cluster, strategyOf func(string) string) (view.RequestPlan, error) {
		if !anyHas(clusters, release) {
			return view.RequestPlan{}, ErrNoRelease
		}
		return request.PlanRamp(release, clusters, strategyOf)
	})
}

// ErrNoRelease says that no Cluster has a release of some name.
var ErrNoRelease = errors.New("no cluster has that release")

type requestPlanner func(clusters []fleetv1.Cluster, strategyOf func(syncedObject string) string) (view.RequestPlan, error)

// planWithClusters reads the SyncedObjects only if the plan asks for their strategies.
func (f Fleet) planWithClusters(ctx context.Context, planner requestPlanner) (view.RequestPlan, error) {
	clusters, err := f.ListClusters(ctx, labels.Everything())
	if err != nil {
		return view.RequestPlan{}, err
	}
	var listErr error
	strategies := sync.OnceValue(func() map[string]string {
		var list fleetv1.SyncedObjectList
		listErr = f.List(ctx, &list, client.InNamespace(f.Namespace))
		byName := map[string]string{}
		for i := range list.Items {
			byName[list.Items[i].Name] = view.StrategyName(&list.Items[i])
		}
		return byName
	})
	plan, err := planner(clusters, func(name string) string { return cmp.Or(strategies()[name], fleetv1.DefaultRolloutStrategy) })
	return plan, cmp.Or(listErr, err)
}

// CheckRequest has the API server say whether the caller may make a request. It changes nothing.
func (f Fleet) CheckRequest(ctx context.Context, spec fleetv1.RolloutRequestSpec) error {
	_, err := f.createRequest(ctx, spec, client.DryRunAll)
	return err
}

// Request creates a RolloutRequest in the caller's name, and waits until the hub has carried it out, for ever if the timeout is 0.
// If the hub refuses it, the error is a Refused.
func (f Fleet) Request(ctx context.Context, spec fleetv1.RolloutRequestSpec, timeout time.Duration) error {
	request, err := f.createRequest(ctx, spec)
	if err != nil {
		return err
	}
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	err = wait.PollUntilContextCancel(waiting, followInterval, false, func(ctx context.Context) (bool, error) {
		err := f.Get(ctx, client.ObjectKeyFromObject(request), request)
		return request.Outcome() != "", err
	})
	switch {
	case err != nil && waiting.Err() != nil:
		return fmt.Errorf("the hub has not carried out the request yet, and will when it can: check that the manager runs, "+
			"or withdraw the request with `kubectl delete rolloutrequest -n %s %s`", request.Namespace, request.Name)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the RolloutRequest %s was deleted before its answer was read: see `tenderctl rollout status`", request.Name)
	case err == nil && request.Outcome() == fleetv1.RequestRefused:
		return Refused(request.Status.Message)
	}
	return err
}

// Refused is the hub's reason for not carrying out a request.
type Refused string

func (r Refused) Error() string { return string(r) }

func (f Fleet) createRequest(ctx context.Context, spec fleetv1.RolloutRequestSpec, options ...client.CreateOption) (*fleetv1.RolloutRequest, error) {
	if err := f.checkNoAbortIsPending(ctx, &spec); err != nil {
		return nil, err
	}
	caller := &authenticationv1.SelfSubjectReview{}
	if err := f.Create(ctx, caller); err != nil {
		return nil, fmt.Errorf("asking the hub for your user name: %w", err)
	}
	spec.User = caller.Status.UserInfo.Username
	const maxPrefix = 50
	target := spec.SyncedObject + spec.Release
	prefix := strings.TrimRight(target[:min(len(target), maxPrefix)], ".-") + "-"
	request := &fleetv1.RolloutRequest{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, GenerateName: prefix}, Spec: spec}
	return request, f.Create(ctx, request, options...)
}

// checkNoAbortIsPending keeps a person from ending a rollback that the status does not show yet.
func (f Fleet) checkNoAbortIsPending(ctx context.Context, spec *fleetv1.RolloutRequestSpec) error {
	if spec.Action == fleetv1.ActionAbort || spec.SyncedObject == "" {
		return nil
	}
	var list fleetv1.RolloutRequestList
	if err := f.List(ctx, &list, client.InNamespace(f.Namespace), client.MatchingLabelsSelector{Selector: rollout.Unanswered()}); err != nil {
		return fmt.Errorf("steering a rollout needs the rights to create, get and list rolloutrequests: %w", err)
	}
	if slices.ContainsFunc(list.Items, func(other fleetv1.RolloutRequest) bool {
		sameRollout := other.Spec.SyncedObject == spec.SyncedObject && other.Spec.Revision == spec.Revision
		return sameRollout && other.Spec.Action == fleetv1.ActionAbort && other.Outcome() == ""
	}) {
		return errAbortPending
	}
	return nil
}

// ListRequests returns the RolloutRequests of the namespace.
func (f Fleet) ListRequests(ctx context.Context) ([]fleetv1.RolloutRequest, error) {
	var list fleetv1.RolloutRequestList
	err := f.List(ctx, &list, client.InNamespace(f.Namespace))
	return list.Items, err
}

// pollUnedited reads obj again and calls check, until check is done. It fails if the spec changes.
func (f Fleet) pollUnedited(ctx context.Context, obj *fleetv1.SyncedObject, check func() (done bool, err error)) error {
	return wait.PollUntilContextCancel(ctx, followInterval, true, func(ctx context.Context) (bool, error) {
		var latest fleetv1.SyncedObject
		if err := f.Get(ctx, client.ObjectKeyFromObject(obj), &latest); err != nil {
			return false, err
		}
		if latest.UID != obj.UID || latest.Generation != obj.Generation {
			return false, errEditedMeanwhile
		}
		*obj = latest
		return check()
	})
}

// promoteSaved promotes a revision that has just been saved, once the hub has recorded it, and says what that does.
// That is nothing if the revision has gone to every cluster by itself.
func (f Fleet) promoteSaved(ctx context.Context, obj *fleetv1.SyncedObject) (effect string, err error) {
	plan, err := f.PlanRequest(ctx, obj, view.Promote, DefaultRequestTimeout)
	if err == nil {
		// The user decided before there was a rollout to see.
		plan.Spec.Seen = fleetv1.Seen{}
		err = f.Request(ctx, plan.Spec, DefaultRequestTimeout)
	}
	switch {
	case errors.Is(err, view.ErrNothingWaits):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("syncedobject/%s is saved, but `tenderctl rollout promote` failed: %w", obj.Name, err)
	}
	return plan.Effect, nil
}
