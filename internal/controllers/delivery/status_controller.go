package delivery

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// statusReconciler writes a Cluster's credentials Secret, and delivery's part of its status.
type statusReconciler struct {
	*Reconciler
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder

	// replacedVersions has the resourceVersion that each Cluster had before its last status write. A cache that still shows it is behind.
	replacedVersions reconciler.ObjectMap[string]
	verified         reconciler.ObjectMap[verifiedSecret]
	// reportDue is when a status that waits for the cluster's report is written anyway.
	reportDue reconciler.ObjectMap[time.Time]
	// warnedAbout is the last Hub whose Secret got an Event because clusters have joined with another identity.
	warnedAbout atomic.Pointer[identity.Hub]
}

func (r *statusReconciler) setup(mgr ctrl.Manager) error {
	options := r.options.Controller
	options.RateLimiter = newRetryLimiter()
	return ctrl.NewControllerManagedBy(mgr).Named(r.options.Name+"-status").WithOptions(options).
		// This restores a status that was lost, and rechecks one that this controller has just written.
		WatchesRawSource(r.Clusters.Source(func(change index.Change, queue reconciler.Queue) {
			if change.Before != nil {
				reconciler.Enqueue(queue, fleetWidePriority, statusDelay, change.Key)
			}
		})).
		Watches(reconciler.SecretMetadata(), handler.EnqueueRequestsFromMapFunc(r.ownerOfSecret)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			r.States.Changes.Subscribe(ctx, func(change state.Change) {
				if isNew := change.Before.Index == ""; isNew || !change.Before.Built.IsZero() && change.Before.Token != change.After.Token {
					reconciler.Enqueue(queue, singleClusterPriority, 0, change.Cluster)
				} else {
					reconciler.Enqueue(queue, fleetWidePriority, statusDelay, change.Cluster)
				}
			})
			// Indexes may have been published before this subscription began.
			r.States.Each(func(key types.NamespacedName, _ *state.Record) { reconciler.Enqueue(queue, fleetWidePriority, 0, key) })
			return nil
		})).
		WatchesRawSource(r.Flusher.source(r)).
		Complete(r)
}

// ownerOfSecret maps a credentials Secret to its Cluster, unless that version of the Secret has been verified already.
func (r *statusReconciler) ownerOfSecret(_ context.Context, secret client.Object) []reconcile.Request {
	name, ok := strings.CutSuffix(secret.GetName(), fleetv1.DeliverySecretName(""))
	key := types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}
	if last := r.verified.Get(key); !ok || last.resourceVersion == secret.GetResourceVersion() && r.secretVersion(key) != "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: key}}
}

// Reconcile writes nothing until an index has been built for this generation of the Cluster, so a restart changes no status.
func (r *statusReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	record, known := r.States.Get(key)
	if !known {
		r.replacedVersions.Forget(key)
		r.verified.Forget(key)
		r.reportDue.Forget(key)
		return reconcile.Result{}, nil
	}
	entry := r.Clusters.Get(key)
	if entry == nil || record.UID != entry.UID || record.Generation != entry.Generation {
		return reconcile.Result{}, nil
	}
	cluster := entry.Cluster

	var credentialsErr error
	if record.Fault.Reason != fleetv1.FrozenReason && cluster.DeletionTimestamp == nil {
		credentialsErr = r.ensureCredentials(ctx, cluster)
	}
	status := statusOf(cluster, &record, r.States.Ledger.Get(key), credentialsErr)
	changed := statuswriter.CompleteConditions(cluster, cluster.Status.Conditions, status.Conditions) || differs(&cluster.Status.Delivery, &status.Delivery)
	var err error
	if !changed {
		log.FromContext(ctx).V(4).Info("The status is current")
	} else if wait := r.waitForReports(cluster, &record, &status); wait > 0 && credentialsErr == nil {
		log.FromContext(ctx).V(3).Info("The status waits for the cluster's report", "atMost", wait)
		return reconcile.Result{RequeueAfter: wait}, nil
	} else {
		err = r.writeStatus(ctx, cluster, &record, status)
	}
	if err == nil {
		r.reportDue.Forget(key)
	}
	if _, permanent := errors.AsType[permanentError](credentialsErr); !permanent {
		err = errors.Join(err, credentialsErr)
	}
	return reconcile.Result{}, err
}

func differs(have, want *fleetv1.DeliveryStatus) bool {
	// A status from an earlier release of Tender has no poll interval. It gains one with the next write that happens anyway.
	return have.Digest != want.Digest || have.IndexFailure != want.IndexFailure || have.LongPoll != want.LongPoll ||
		!sameTokens(have, want) || !have.HubRestoredAt.Equal(&want.HubRestoredAt) || !slices.Equal(have.OrphanedCharts, want.OrphanedCharts) ||
		!slices.EqualFunc(have.Releases, want.Releases, sameRelease) || have.PollInterval.Duration != 0 && have.PollInterval != want.PollInterval
}

func sameTokens(a, b *fleetv1.DeliveryStatus) bool {
	return a.TokenGeneration == b.TokenGeneration && a.HubIdentity == b.HubIdentity && a.Incarnation == b.Incarnation && a.EarlierToken == b.EarlierToken
}

// sameRelease is a deep comparison that is quick for the releases which have no pointers.
func sameRelease(a, b fleetv1.ReleaseStatus) bool {
	return a == b || (a.LastDrift != nil || a.NotReportedSince != nil || a.Helm != nil) && equality.Semantic.DeepEqual(a, b)
}

// writeStatus adds the releases' changes to the history, and writes the status.
func (r *statusReconciler) writeStatus(ctx context.Context, cluster *fleetv1.Cluster, record *state.Record, status fleetv1.ClusterStatus) error {
	key, have, want := client.ObjectKeyFromObject(cluster), cluster.Status.Delivery, status.Delivery
	if r.replacedVersions.Get(key) == cluster.ResourceVersion {
		log.FromContext(ctx).V(4).Info("The cache has not seen the last status yet")
		return nil
	}
	changes := releaseChanges(have.Releases, want.Releases, record, time.Now())
	status.Delivery.History = appendHistory(have.History, changes)
	version, err := statuswriter.Apply(ctx, r.client, r.options.Name, cluster, status)
	if err != nil {
		return err
	}
	if version != cluster.ResourceVersion {
		r.replacedVersions.Set(key, cluster.ResourceVersion)
	}
	log.FromContext(ctx).V(2).Info("Wrote the status", "conditions", status.Conditions)
	logChanges(ctx, changes)
	r.recordConnectionEvent(ctx, cluster, record, status.Conditions)
	return nil
}

// recordConnectionEvent records an Event if the Connected condition has another reason, or a refusal has another cause.
func (r *statusReconciler) recordConnectionEvent(ctx context.Context, cluster *fleetv1.Cluster, record *state.Record, wanted []metav1.Condition) {
	before := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	after := meta.FindStatusCondition(wanted, fleetv1.ConnectedCondition)
	if before == nil || before.Reason == after.Reason && (after.Reason != fleetv1.TokenRefusedReason || before.Message == after.Message) {
		return
	}
	conditions.RecordEvent(ctx, r.events, cluster, after.Type, after.Reason, after.Message)
	if record.IdentityLost {
		r.warnOfLostIdentity(ctx)
	}
}

// warnOfLostIdentity records one Event on the identity's Secret, however many clusters are cut off.
func (r *statusReconciler) warnOfLostIdentity(ctx context.Context) {
	hub, err := r.Identity.Current()
	if err != nil || r.warnedAbout.Swap(hub) == hub {
		return
	}
	const message = "the Secret " + identity.SecretName + " was missing or has been replaced, so the clusters that joined before cannot connect: " +
		"restore it from a backup, or join them again"
	log.FromContext(ctx).Error(errors.New(message), "The hub has lost its identity")
	r.events.Eventf(&hub.Origin.Secret, nil, corev1.EventTypeWarning, fleetv1.IdentityLostReason, fleetv1.ConnectedCondition, message)
}
