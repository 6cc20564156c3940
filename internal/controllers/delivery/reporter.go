package delivery

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// reporter writes a Cluster's credentials, and delivery's part of its status.
type reporter struct {
	Parts
	fleet  fleet
	client client.Client
	events events.EventRecorder

	writes   reconciler.ObjectMap[string]
	verified reconciler.ObjectMap[verified]
	// warnedOf is the last Hub whose Secret got an Event because clusters have joined with another identity.
	warnedOf atomic.Pointer[identity.Hub]
}

func (r *reporter) setup(mgr ctrl.Manager) error {
	options := r.fleet.Controller
	options.RateLimiter = retries()
	return ctrl.NewControllerManagedBy(mgr).Named(r.fleet.Name+"-status").WithOptions(options).
		Watches(&fleetv1.Cluster{}, handler.Funcs{
			// This restores a status that was lost, and rechecks one that this controller has just written.
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
				reconciler.Enqueue(queue, many, r.coalesce(), client.ObjectKeyFromObject(e.ObjectNew))
			},
		}).
		Watches(reconciler.SecretMetadata(), handler.EnqueueRequestsFromMapFunc(r.ownerOfSecret)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			r.States.Changes.Subscribe(ctx, func(change *state.Change) {
				if isNew := change.Before.Index == ""; isNew || !change.Before.Built.IsZero() && change.Before.Token != change.After.Token {
					reconciler.Enqueue(queue, one, 0, change.Cluster)
				} else {
					reconciler.Enqueue(queue, many, r.coalesce(), change.Cluster)
				}
			})
			// The publisher may have been quicker than this subscription.
			r.States.Each(func(key types.NamespacedName, _ *state.Record) { reconciler.Enqueue(queue, many, 0, key) })
			return nil
		})).
		Complete(r)
}

// coalesce is how long a status waits for the rest of a burst of events. It grows with
// the fleet, so that an edit is published to all before its statuses compete for the processor.
func (r *reporter) coalesce() time.Duration {
	return time.Second + time.Duration(r.States.Len())*time.Millisecond/2
}

func (r *reporter) ownerOfSecret(_ context.Context, secret client.Object) []reconcile.Request {
	name, ok := strings.CutSuffix(secret.GetName(), fleetv1.DeliverySecretName(""))
	key := types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}
	if last := r.verified.Get(key); !ok || last.resourceVersion == secret.GetResourceVersion() && r.secretVersion(key) != "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: key}}
}

// Reconcile writes nothing until the publisher has handled this generation of the Cluster, so a restart changes no status.
func (r *reporter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	record, known := r.States.Get(key)
	if !known {
		r.writes.Forget(key)
		r.verified.Forget(key)
		return reconcile.Result{}, nil
	}
	cluster, err := r.fleet.get(ctx, key)
	if cluster == nil || record.UID != cluster.UID || record.Generation != cluster.Generation {
		return reconcile.Result{}, err
	}

	var credentialsErr error
	if record.Fault.Reason != fleetv1.FrozenReason && cluster.DeletionTimestamp == nil {
		credentialsErr = r.ensureCredentials(ctx, cluster)
	}
	err = r.writeStatus(ctx, cluster, statusOf(cluster, &record, credentialsErr))
	if _, lasting := errors.AsType[lastingError](credentialsErr); !lasting {
		err = errors.Join(err, credentialsErr)
	}
	return reconcile.Result{}, err
}

func (r *reporter) writeStatus(ctx context.Context, cluster *fleetv1.Cluster, status fleetv1.ClusterStatus) error {
	key, have, want := client.ObjectKeyFromObject(cluster), cluster.Status.Delivery, status.Delivery
	changed := statuswriter.CompleteConditions(cluster, cluster.Status.Conditions, status.Conditions) ||
		have.Digest != want.Digest || have.TokenGeneration != want.TokenGeneration || have.HubIdentity != want.HubIdentity ||
		!slices.Equal(have.Releases, want.Releases)
	switch {
	case !changed:
		log.FromContext(ctx).V(4).Info("The status is current")
		return nil
	case r.writes.Get(key) == cluster.ResourceVersion:
		log.FromContext(ctx).V(4).Info("The cache has not seen the last status yet")
		return nil
	}
	version, err := statuswriter.Apply(ctx, r.client, r.fleet.Name, cluster, status)
	if err != nil {
		return err
	}
	if version != cluster.ResourceVersion {
		r.writes.Set(key, cluster.ResourceVersion)
	}
	log.FromContext(ctx).V(2).Info("Wrote the status", "conditions", status.Conditions)
	r.announceConnection(ctx, cluster, status.Conditions)
	return nil
}

// announceConnection records an Event if the Connected condition has another reason, or a refusal has another cause.
func (r *reporter) announceConnection(ctx context.Context, cluster *fleetv1.Cluster, wanted []metav1.Condition) {
	before := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	after := meta.FindStatusCondition(wanted, fleetv1.ConnectedCondition)
	if before == nil || before.Reason == after.Reason && (after.Reason != fleetv1.TokenRefusedReason || before.Message == after.Message) {
		return
	}
	conditions.RecordEvent(ctx, r.events, cluster, after.Type, after.Reason, after.Message)
	if strings.HasPrefix(after.Message, state.IdentityLostMessage) {
		r.warnOfLostIdentity(ctx)
	}
}

// warnOfLostIdentity records one Event on the identity's Secret, however many clusters are cut off.
func (r *reporter) warnOfLostIdentity(ctx context.Context) {
	hub, err := r.Identity.Current()
	if err != nil || r.warnedOf.Swap(hub) == hub {
		return
	}
	const message = "the Secret " + identity.SecretName + " was missing or has been replaced, so the clusters that joined before cannot connect: " +
		"restore it from a backup, or join them again"
	log.FromContext(ctx).Error(errors.New(message), "The hub has lost its identity")
	r.events.Eventf(&hub.Origin.Secret, nil, corev1.EventTypeWarning, fleetv1.IdentityLostReason, fleetv1.ConnectedCondition, message)
}
