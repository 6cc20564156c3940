// Package downgrade records why an earlier version of Tender must not take over. The policy in config/webhook reads the record, and
// refuses that version's objects.
//
// A state version numbers what a manager understands. Version 2 has rollouts and archives, and keeps earlier host names. Version 3 has incarnations,
// ramps, staged Secrets, charts and sources, and holds a release whose revision is lost.
// The Deployment's pod template names the manager's own, in an annotation.
package downgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// A Role can grant this, and then only for its own Namespace.
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=namespaces,verbs=get;patch

// These annotations of the manager's Namespace say why the hub needs a state version, and what to do about it.
const (
	needsVersion2 = fleetv1.Group + "/needs-state-version-2"
	needsVersion3 = fleetv1.Group + "/needs-state-version-3"
)

// gather is how long changes are collected, because each reconcile goes through the whole fleet.
const gather = 200 * time.Millisecond

// Reconciler keeps the record. There is only one, so it ignores the name in a request.
type Reconciler struct {
	// Outer is the manager whose cache sees Namespace, which is the manager's own.
	Outer     ctrl.Manager
	Namespace string
	Identity  *identity.Reconciler
	Clusters  *index.Index

	fleet   client.Reader
	options reconciler.Options
}

// SetupWithManager adds the controller to the manager whose cache sees the fleet.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.fleet, r.options = mgr.GetCache(), options
	return ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		WatchesRawSource(source.Kind(mgr.GetCache(), &fleetv1.SyncedObject{},
			onChangeOf(holdsBack, holdsRemoval, holdsSecret, hidesObjects, hasChartOrSource))).
		WatchesRawSource(r.Clusters.Source(onCluster)).
		WatchesRawSource(source.Kind(reconciler.Borrow(r.Outer.GetCache()), &corev1.ConfigMap{}, onChangeOf(isUndoneEdit))).
		WatchesRawSource(reconciler.OnStart(func(ctx context.Context, queue reconciler.Queue) {
			r.Identity.Changes.Subscribe(ctx, func(struct{}) { enqueue(queue) })
			enqueue(queue)
		})).
		Complete(r)
}

func enqueue(queue reconciler.Queue) { queue.AddAfter(reconcile.Request{}, gather) }

// onCluster is onChangeOf for the index of Clusters.
func onCluster(change index.Change, queue reconciler.Queue) {
	before, after := change.Before.IfWatched(), change.After.IfWatched()
	for _, blocks := range []func(*index.Entry) bool{hasUsedName, keepsRelease} {
		if (before != nil && blocks(before)) != (after != nil && blocks(after)) {
			enqueue(queue)
		}
	}
}

// onChangeOf asks for a reconcile when an object starts or ceases to stand in the way of a downgrade.
func onChangeOf[T client.Object](obstacles ...func(T) bool) handler.TypedEventHandler[T, reconcile.Request] {
	return handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], queue reconciler.Queue) {
			if slices.ContainsFunc(obstacles, func(blocks func(T) bool) bool { return blocks(e.Object) }) {
				enqueue(queue)
			}
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], queue reconciler.Queue) {
			if slices.ContainsFunc(obstacles, func(blocks func(T) bool) bool { return blocks(e.ObjectOld) != blocks(e.ObjectNew) }) {
				enqueue(queue)
			}
		},
		// The last state of a deleted object may be one that no update has shown.
		DeleteFunc: func(_ context.Context, _ event.TypedDeleteEvent[T], queue reconciler.Queue) { enqueue(queue) },
	}
}

// Reconcile writes the record, if it has changed.
func (r *Reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	reasons, err := r.reasons(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	live := &corev1.Namespace{}
	if err := r.Outer.GetAPIReader().Get(ctx, client.ObjectKey{Name: r.Namespace}, live); err != nil {
		return reconcile.Result{}, fmt.Errorf("reading Namespace %s: %w", r.Namespace, err)
	}
	wanted := live.DeepCopy()
	for key, text := range reasons {
		if text == "" {
			delete(wanted.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, key, text)
		}
	}
	if maps.Equal(live.Annotations, wanted.Annotations) {
		return reconcile.Result{}, nil
	}
	owner := client.FieldOwner(statuswriter.FieldManager(r.options.Name))
	if err := r.Outer.GetClient().Patch(ctx, wanted, client.MergeFrom(live), owner); err != nil {
		return reconcile.Result{}, fmt.Errorf("recording on Namespace %s what a downgrade would harm: %w", r.Namespace, err)
	}
	return reconcile.Result{}, nil
}
