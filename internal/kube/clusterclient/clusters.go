package clusterclient

import (
	"context"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// CacheRetryInterval is the wait for a cache to catch up.
	CacheRetryInterval = 100 * time.Millisecond
	// minBackoff and lastBackoff bound the wait after an error, which may have come from an outside service.
	minBackoff = 250 * time.Millisecond
	maxBackoff = 5 * time.Minute
)

func clusterKind() schema.GroupKind {
	return schema.GroupKind{Group: fleetv1.Group, Kind: fleetv1.ClusterKind}
}

// RemainingGracePeriod is how much longer the objects that were applied with a new Cluster may
// take to reach their caches. Until then, their absence is not worth a status.
func RemainingGracePeriod(cluster *fleetv1.Cluster) time.Duration {
	const while = 2 * time.Second
	// The API server's clock may be ahead of ours, and then there is no telling.
	if age := time.Since(cluster.CreationTimestamp.Time); age >= 0 && age < while {
		return while - age
	}
	return 0
}

// Controller is a controller of Clusters.
type Controller struct {
	reconciler.Options
	// Condition is the one that it sets on every Cluster.
	Condition string
	// Reconcile works on a copy of a Cluster that is no older than the controller's own writes.
	Reconcile func(context.Context, *Client, *fleetv1.Cluster) (reconcile.Result, error)
	// Changed, if set, reports an update that matters although the spec and metadata are the same.
	Changed func(old, cluster *fleetv1.Cluster) bool
	// Urgent, if set, reports a settled Cluster that should not wait for the rest of the initial list.
	Urgent func(*fleetv1.Cluster) bool
	// Forget, if set, hears of a Cluster that has gone, or is no longer this manager's.
	Forget func(client.ObjectKey)
}

// AddController adds a controller to the manager, which has not started yet.
func (k *KindCache) AddController(loop Controller) error {
	t, mgr, options := k.newTracker(), k.mgr, loop.Controller
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff)
	options.Reconciler = reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		return t.reconcile(ctx, loop, request.NamespacedName)
	})
	c, err := controller.New(loop.Name, mgr, options)
	if err != nil {
		return err
	}
	for _, src := range append(t.sources(), source.Kind(mgr.GetCache(), &fleetv1.Cluster{}, t.handler(loop)), loop.OnReload(t.requeueAll)) {
		if err := c.Watch(src); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracker) reconcile(ctx context.Context, loop Controller, key client.ObjectKey) (reconcile.Result, error) {
	cluster := &fleetv1.Cluster{}
	err := t.kinds.mgr.GetCache().Get(ctx, key, cluster)
	switch {
	case apierrors.IsNotFound(err) || err == nil && !loop.Watches(cluster):
		t.forget(key)
		if loop.Forget != nil {
			loop.Forget(key)
		}
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	case t.cacheIsStale(reference{clusterKind(), key}, cluster.ResourceVersion):
		return reconcile.Result{RequeueAfter: CacheRetryInterval}, nil
	}

	result, err := loop.Reconcile(ctx, t.client(key, loop.Name), cluster)
	switch {
	case ctx.Err() != nil:
		return reconcile.Result{}, nil // The manager is stopping, and the next one starts over.
	case IsTransientConflict(err):
		log.FromContext(ctx).V(2).Info("Another writer was quicker; trying again", "cause", err.Error())
		return reconcile.Result{RequeueAfter: CacheRetryInterval}, nil
	case err != nil && result.RequeueAfter > 0:
		// controller-runtime would drop the requeue for the back-off, which may be longer.
		t.requeueAfter(key, result.RequeueAfter)
		return reconcile.Result{}, err
	}
	// What is due later must not inherit the low priority of the initial list.
	result.Priority = new(0)
	return result, err
}

// ApplyStatus applies the controller's part of the Cluster's status.
func (c *Client) ApplyStatus(ctx context.Context, cluster *fleetv1.Cluster, status fleetv1.ClusterStatus) error {
	version, err := statuswriter.Apply(ctx, c.Client, c.component, cluster, status)
	c.tracker.recordWrite(reference{clusterKind(), c.cluster}, version)
	return err
}

func (t *tracker) handler(l Controller) handler.TypedEventHandler[*fleetv1.Cluster, reconcile.Request] {
	// One Cluster reads another where both claim an object.
	tellReaders := func(cluster *fleetv1.Cluster) {
		t.objectChanged(reference{clusterKind(), client.ObjectKeyFromObject(cluster)})
	}
	return handler.TypedFuncs[*fleetv1.Cluster, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*fleetv1.Cluster], queue reconciler.Queue) {
			if l.Watches(e.Object) {
				enqueue(queue, e.Object, !e.IsInInitialList || l.urgent(e.Object))
			}
			tellReaders(e.Object)
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*fleetv1.Cluster], queue reconciler.Queue) {
			if resync := e.ObjectOld.ResourceVersion == e.ObjectNew.ResourceVersion; resync || l.changed(e.ObjectOld, e.ObjectNew) {
				enqueue(queue, e.ObjectNew, !resync)
				tellReaders(e.ObjectNew)
			}
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*fleetv1.Cluster], queue reconciler.Queue) {
			enqueue(queue, e.Object, true)
			tellReaders(e.Object)
		},
	}
}

// urgent picks out the Clusters that were created or edited while no manager ran.
func (l Controller) urgent(cluster *fleetv1.Cluster) bool {
	condition := meta.FindStatusCondition(cluster.Status.Conditions, l.Condition)
	return condition == nil || condition.ObservedGeneration != cluster.Generation || l.Urgent != nil && l.Urgent(cluster)
}

// changed runs on each of a rollout's status writes, and allocates nothing.
func (l Controller) changed(old, cluster *fleetv1.Cluster) bool {
	has := func(c *fleetv1.Cluster) bool {
		return meta.FindStatusCondition(c.Status.Conditions, l.Condition) != nil
	}
	return old.Generation != cluster.Generation || old.UID != cluster.UID ||
		!maps.Equal(old.Labels, cluster.Labels) || !maps.Equal(old.Annotations, cluster.Annotations) ||
		len(old.Finalizers) > len(cluster.Finalizers) || has(old) && !has(cluster) ||
		l.Changed != nil && l.Changed(old, cluster)
}

func (t *tracker) requeueAll(ctx context.Context, queue reconciler.Queue) {
	var clusters fleetv1.ClusterList
	if err := t.kinds.mgr.GetCache().List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Listing the Clusters to apply new settings to")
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
