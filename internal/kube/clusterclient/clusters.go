package clusterclient

import (
	"context"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters/status,verbs=patch

const (
	// CacheRetryInterval is how long to wait for a cache to catch up.
	CacheRetryInterval = 100 * time.Millisecond
	// minBackoff and maxBackoff bound the delay after an error, which may have come from an outside service.
	minBackoff = 250 * time.Millisecond
	maxBackoff = 5 * time.Minute
)

// RemainingGracePeriod returns how much longer the objects that were applied together with a new Cluster may take to reach the caches.
// Until then, a missing object should not be reported in the status.
func RemainingGracePeriod(cluster *fleetv1.Cluster) time.Duration {
	const gracePeriod = 2 * time.Second
	// A negative age means that the API server's clock is ahead of ours, so the real age is unknown.
	if age := time.Since(cluster.CreationTimestamp.Time); age >= 0 && age < gracePeriod {
		return gracePeriod - age
	}
	return 0
}

// Controller describes a controller of Clusters.
type Controller struct {
	reconciler.Options
	// Condition is the type of the condition that the controller sets on every Cluster.
	Condition string
	// Reconcile works on a copy of a Cluster that is no older than the controller's own writes.
	Reconcile func(context.Context, *Client, *fleetv1.Cluster) (reconcile.Result, error)
	// Changed, if set, reports whether an update needs a reconcile although the spec and metadata are the same.
	Changed func(old, cluster *fleetv1.Cluster) bool
	// Urgent, if set, reports whether an unchanged Cluster should still be reconciled first after a start.
	Urgent func(*fleetv1.Cluster) bool
	// Forget, if set, is called for a Cluster that was deleted, or no longer matches the watch filter.
	Forget func(client.ObjectKey)
}

// AddController adds a controller to the manager, which must not have started yet.
func (k *KindCache) AddController(c Controller) error {
	t, mgr, options := k.newTracker(), k.mgr, c.Controller
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff)
	options.Reconciler = reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		return t.reconcile(ctx, c, request.NamespacedName)
	})
	added, err := controller.New(c.Name, mgr, options)
	if err != nil {
		return err
	}
	for _, src := range append(t.sources(), source.Kind(mgr.GetCache(), &fleetv1.Cluster{}, t.handler(c)), c.OnReload(t.requeueAll)) {
		if err := added.Watch(src); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracker) reconcile(ctx context.Context, c Controller, key client.ObjectKey) (reconcile.Result, error) {
	cluster := &fleetv1.Cluster{}
	err := t.kinds.mgr.GetCache().Get(ctx, key, cluster)
	switch {
	case apierrors.IsNotFound(err) || err == nil && !c.Watches(cluster):
		t.forget(key)
		if c.Forget != nil {
			c.Forget(key)
		}
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	case t.cacheIsStale(reference{clusterKind, key}, cluster.ResourceVersion):
		return reconcile.Result{RequeueAfter: CacheRetryInterval}, nil
	}

	result, err := c.Reconcile(ctx, t.client(key, c.Name), cluster)
	switch {
	case ctx.Err() != nil:
		return reconcile.Result{}, nil // The manager is stopping, and the next one starts over.
	case IsTransientConflict(err):
		log.FromContext(ctx).V(2).Info("Retrying after a conflict with another writer", "cause", err.Error())
		return reconcile.Result{RequeueAfter: CacheRetryInterval}, nil
	case err != nil && result.RequeueAfter > 0:
		// After an error, controller-runtime ignores RequeueAfter and uses the backoff, which may be longer.
		t.requeueAfter(key, result.RequeueAfter)
		return reconcile.Result{}, err
	}
	// A scheduled requeue must not inherit the low priority of the initial list.
	result.Priority = new(0)
	return result, err
}

// ApplyStatus applies the controller's part of the Cluster's status.
func (c *Client) ApplyStatus(ctx context.Context, cluster *fleetv1.Cluster, status fleetv1.ClusterStatus) error {
	version, err := statuswriter.Apply(ctx, c.Client, c.component, cluster, status)
	c.tracker.recordWrite(reference{clusterKind, c.cluster}, version)
	return err
}

func (t *tracker) handler(c Controller) handler.TypedEventHandler[*fleetv1.Cluster, reconcile.Request] {
	// A reconcile reads another Cluster when both refer to the same object.
	enqueueReaders := func(cluster *fleetv1.Cluster) {
		t.objectChanged(reference{clusterKind, client.ObjectKeyFromObject(cluster)})
	}
	return handler.TypedFuncs[*fleetv1.Cluster, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*fleetv1.Cluster], queue reconciler.Queue) {
			if c.Watches(e.Object) {
				enqueue(queue, e.Object, !e.IsInInitialList || c.urgent(e.Object))
			}
			enqueueReaders(e.Object)
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*fleetv1.Cluster], queue reconciler.Queue) {
			if resync := e.ObjectOld.ResourceVersion == e.ObjectNew.ResourceVersion; resync || c.changed(e.ObjectOld, e.ObjectNew) {
				enqueue(queue, e.ObjectNew, !resync)
				enqueueReaders(e.ObjectNew)
			}
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*fleetv1.Cluster], queue reconciler.Queue) {
			enqueue(queue, e.Object, true)
			enqueueReaders(e.Object)
		},
	}
}

// urgent reports whether a Cluster in the initial list should be reconciled first, as one that was created or edited while no manager ran should.
func (c Controller) urgent(cluster *fleetv1.Cluster) bool {
	condition := meta.FindStatusCondition(cluster.Status.Conditions, c.Condition)
	return condition == nil || condition.ObservedGeneration != cluster.Generation || c.Urgent != nil && c.Urgent(cluster)
}

// changed reports whether an update of a Cluster needs a reconcile. It runs for every status write of a rollout, so it must not allocate.
func (c Controller) changed(old, cluster *fleetv1.Cluster) bool {
	has := func(version *fleetv1.Cluster) bool {
		return meta.FindStatusCondition(version.Status.Conditions, c.Condition) != nil
	}
	return old.Generation != cluster.Generation || old.UID != cluster.UID ||
		!maps.Equal(old.Labels, cluster.Labels) || !maps.Equal(old.Annotations, cluster.Annotations) ||
		len(old.Finalizers) > len(cluster.Finalizers) || has(old) && !has(cluster) ||
		c.Changed != nil && c.Changed(old, cluster)
}

func (t *tracker) requeueAll(ctx context.Context, queue reconciler.Queue) {
	var clusters fleetv1.ClusterList
	if err := t.kinds.mgr.GetCache().List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Failed to list the Clusters to apply new settings to")
	}
	for i := range clusters.Items {
		enqueue(queue, &clusters.Items[i], false)
	}
}

func enqueue(queue reconciler.Queue, cluster *fleetv1.Cluster, urgent bool) {
	priority := handler.LowPriority
	if urgent {
		priority = 0
	}
	reconciler.Enqueue(queue, priority, 0, client.ObjectKeyFromObject(cluster))
}
