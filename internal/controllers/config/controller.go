// Package config is the controller that tells the hub how each replica's
// configuration stands, and hurries the kubelet when the ConfigMap changes. It
// applies nothing: the mounted file is the only source.
package config

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/configstatus"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,verbs=get;list;watch;create
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,resourceNames=tender-config-status,verbs=update
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=pods,verbs=get;list;watch;patch
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=events,verbs=create

// Name is the controller's name.
const Name = "config"

// State is what the process knows of its own configuration.
type State struct {
	configstatus.Replica
	// Changed are the fields that the last reload applied.
	Changed []string
	// LastGood is nil until the controllers have come up in this process.
	LastGood *configv1.ControllerManagerConfiguration
}

// Reconciler runs in every replica, on one key.
type Reconciler struct {
	Namespace string
	// File is the configuration's path in Container, which is nil outside a pod.
	File      string
	Container *corev1.Container
	State     func() State
	Marshal   func(*configv1.ControllerManagerConfiguration) ([]byte, error)
	// Raise is called with the temporary log levels each time that they change.
	Raise func([]configstatus.Raise)

	client    client.Client
	uncached  client.Reader
	edit      edit
	raises    []configstatus.Raise
	announced configstatus.Replica
	// rollCalled says that this leader has made the replicas without a pod report again.
	rollCalled bool
}

// Setup adds the controller and its metrics to the outer manager. options.Reloads tells of each new State.
func (r *Reconciler) Setup(mgr ctrl.Manager, options controllers.Options) error {
	r.client, r.uncached = client.WithFieldOwner(mgr.GetClient(), controllers.FieldManager(Name)), mgr.GetAPIReader()
	// A start is no news, unless it is on a rejected file.
	r.announced = configstatus.Replica{Hash: r.State().Hash}
	if err := registerMetrics(r.State); err != nil {
		return err
	}

	key := ctrl.Request{NamespacedName: client.ObjectKey{Namespace: r.Namespace, Name: manifests.ConfigMap}}
	enqueue := func(_ context.Context, queue controllers.Queue) { queue.Add(key) }
	anyObject := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{key} })
	options.Controller.NeedLeaderElection = new(false)
	return ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		Watches(&corev1.ConfigMap{}, anyObject).
		Watches(&corev1.Pod{}, anyObject).
		WatchesRawSource(options.OnReload(enqueue)).
		WatchesRawSource(controllers.OnStart(enqueue)).
		Complete(r)
}

// Reconcile compares the process with the ConfigMap, and reports.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	if err := r.client.Get(ctx, request.NamespacedName, configMap); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("reading ConfigMap %s: %w", request, err)
	}
	state, now := r.State(), time.Now()

	r.followRaises(ctx, configMap, now)
	r.edit.observe(configMap, state.InPod, now)
	state.ConfigMap, state.Behind = r.edit.digest, r.whyBehind(configMap, state.Replica, now)
	err := errors.Join(
		r.hurryKubelet(ctx, configMap, state.Replica, now),
		r.writeStatus(ctx, state, now),
		r.announce(ctx, configMap, state),
	)
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: r.nextDeadline(now)}, nil
}

// followRaises hands the annotation's levels to the log.
func (r *Reconciler) followRaises(ctx context.Context, configMap *corev1.ConfigMap, now time.Time) {
	raises, err := configstatus.Raises(configMap, now)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot read the temporary log levels")
	}
	if slices.EqualFunc(raises, r.raises, func(a, b configstatus.Raise) bool { return a.String() == b.String() }) {
		return
	}
	r.raises = raises
	r.Raise(raises)
	log.FromContext(ctx).Info("The temporary log levels changed", "levels", fmt.Sprint(raises))
}

// nextDeadline is how long until time alone changes something, or zero if it never does.
func (r *Reconciler) nextDeadline(now time.Time) time.Duration {
	var waits []time.Duration
	if r.edit.fresh(now) {
		waits = append(waits, time.Second)
	}
	for _, raise := range r.raises {
		waits = append(waits, raise.Until.Sub(now))
	}
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}
