package delivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// retryDelay is how long a plan waits for an input that is on its way.
const retryDelay = 50 * time.Millisecond

// Reconcile publishes one cluster's index. If any step fails, the cluster's last index stays in place.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	entry := r.Clusters.Get(key)
	if entry == nil {
		log.FromContext(ctx).V(1).Info("No longer serving the cluster, which keeps what it has")
		r.withdraw(key)
		return reconcile.Result{}, nil
	}
	cluster := entry.Cluster
	admitErr := r.ledger.admit(ctx, cluster)
	record := new(r.track(entry))
	previous := record.Previous()
	view := r.Sources.View(key, previous)
	if r.Sources.AwaitsStages(view) {
		log.FromContext(ctx).V(3).Info("Waiting for a rollout's stages")
		return reconcile.Result{RequeueAfter: retryDelay}, nil
	}
	attempt := state.Attempt{At: view.At, Sources: view.Version}
	var planned plan.Plan
	hub, err := r.Identity.Current()
	if err = cmp.Or(err, admitErr); err == nil {
		planned, err = r.plan(ctx, hub, cluster, view, record, previous)
	}
	if err == nil {
		err = r.removals.allow(ctx, entry, view, record, planned.Decisions)
	}
	if logger := log.FromContext(ctx).V(2); logger.Enabled() && !errors.Is(err, sourcecache.ErrBehind) {
		r.logPlan(logger, cluster, view, previous, planned.Decisions)
	}
	if err == nil {
		err = r.publish(ctx, hub, cluster, attempt, record, planned)
	}
	if retryAfter := r.recordOutcome(ctx, request, attempt, record.Fault, err); retryAfter > 0 {
		return reconcile.Result{RequeueAfter: retryAfter}, nil
	}
	return reconcile.Result{RequeueAfter: untilNextWindowChange(planned.Decisions)}, nil
}

// track returns a Cluster's record, and starts one if it has none.
func (r *Reconciler) track(entry *index.Entry) state.Record {
	key, cluster := entry.Key, entry.Cluster
	tracked, known := r.States.Get(key)
	if tracked.UID == cluster.UID {
		return r.States.Track(cluster)
	}
	if known {
		r.withdraw(key) // Nothing that an earlier Cluster of this name was offered may reach the new one.
	}
	name := r.States.Ledger.Get(key)
	token := name.Current
	if token.Used == 0 && token.Incarnation > cluster.Status.Delivery.Incarnation {
		// The last status write for the earlier Cluster may have reached this one.
		cluster = &fleetv1.Cluster{ObjectMeta: cluster.ObjectMeta, Spec: cluster.Spec}
	}
	// A Cluster with no status is known to be new only if the hub saw it being created, and no token of its name has been used.
	if r.States.Track(cluster).Index == "" && (entry.Preexisting || token.Used > 0 || name.EarlierToken().Generation > 0) {
		r.States.SuspectRestore(key)
	}
	return r.States.Track(cluster)
}

// untilNextWindowChange returns how long it is until a window that matters to a release opens or closes, or 0 if none will.
func untilNextWindowChange(decisions []plan.Decision) time.Duration {
	var wait time.Duration
	for i := range decisions {
		if at := decisions[i].RecheckAt; !at.IsZero() && (wait == 0 || time.Until(at) < wait) {
			wait = max(time.Until(at), time.Millisecond)
		}
	}
	return wait
}

// withdraw stops serving a cluster, and forgets all that is known about it.
func (r *Reconciler) withdraw(key types.NamespacedName) {
	r.Publisher.Withdraw(key)
	r.States.Forget(key)
	r.removals.offered.Forget(key)
	r.retries.Forget(reconcile.Request{NamespacedName: key})
}

// plan decides which releases the cluster gets. It fails only if a Secret or a revision cannot be read.
func (r *Reconciler) plan(
	ctx context.Context, hub *identity.Hub, cluster *fleetv1.Cluster, view sourcecache.View, record *state.Record, previous []fleetv1.ReleaseStatus,
) (plan.Plan, error) {
	var failed error
	planned := plan.Decide(plan.Input{
		Cluster: cluster, Sources: view.Sources, Previous: previous, WithholdSecrets: !r.AllowSecrets, DigestOf: r.Builder.DigestOf,
		Rollouts: view.Rollouts, Now: view.At, HashKey: hub.ConfigHashKey(), OrphanedCharts: record.OrphanedCharts,
		Known: func(release string) rollout.Known { return record.Known(release, view.At) },
		Gate: func(release string) ramp.Gate {
			return r.States.Ramps.Gate(types.NamespacedName{Namespace: cluster.Namespace, Name: release}, cluster.Name)
		},
		Revision: func(syncedObject string, number int32) *render.Source {
			source, err := r.Sources.Revision(ctx, types.NamespacedName{Namespace: cluster.Namespace, Name: syncedObject}, number)
			failed = errors.Join(failed, err)
			return source
		},
		Secrets: func(name string) *corev1.Secret {
			secret := &corev1.Secret{}
			err := r.SyncableSecrets.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, secret, client.UnsafeDisableDeepCopy)
			if err != nil {
				failed = errors.Join(failed, client.IgnoreNotFound(err))
				return nil
			}
			return secret
		},
	})
	return planned, failed
}

// publish builds the artifacts and hands them to the Publisher.
func (r *Reconciler) publish(
	ctx context.Context, hub *identity.Hub, cluster *fleetv1.Cluster, attempt state.Attempt, record *state.Record, planned plan.Plan,
) error {
	key := client.ObjectKeyFromObject(cluster)
	index, entries := r.indexOf(hub, cluster, record, planned)
	publication := publicationOf(r.Builder.Index(index), index.Releases, entries, record)
	publication.Releases = append(publication.Releases, r.Builder.Empty())
	publication.Link, publication.OnlySettles = index.Link, !index.Rotate && record.OnlySettles(index.Link, entries)
	if err := r.Publisher.Publish(ctx, key, publication); err != nil {
		return err
	}
	digest := publication.Index.Digest
	r.removals.published(key, planned.Decisions)
	r.States.Published(key, attempt, state.Index{Digest: digest, Entries: entries, Link: index.Link, OrphanedCharts: index.OrphanedCharts})

	logger := log.FromContext(ctx)
	if digest == record.Index {
		logger.V(3).Info("The index is unchanged")
	} else {
		r.Metrics.indexes.Inc()
		r.Metrics.lastIndex.SetToCurrentTime()
		logger.V(1).Info("Published a new index", "digest", digest, "releases", len(entries), "rotating", index.Rotate)
	}
	if logger := logger.V(2); logger.Enabled() {
		for _, entry := range entries {
			if entry.Digest != "" {
				logger.Info("Offering a release", "release", entry.Name, "syncedObject", entry.SyncedObject, "digest", entry.Digest, "removing", entry.Removing)
			}
		}
	}
	return nil
}

// recordOutcome records why nothing was published, if that is so, and returns when to try again. last is the fault of the previous
// attempt.
func (r *Reconciler) recordOutcome(ctx context.Context, request reconcile.Request, attempt state.Attempt, last state.Fault, err error) time.Duration {
	logger, key := log.FromContext(ctx), request.NamespacedName
	frozen, isFrozen := errors.AsType[frozenError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		r.retries.Forget(request)
		return 0
	case errors.Is(err, sourcecache.ErrBehind) || errors.Is(err, identity.ErrNotLoaded):
		logger.V(2).Info("Not publishing yet", "cause", err.Error())
		return retryDelay
	case isFrozen:
		logger.V(1).Info("The index is frozen", "cause", frozen.Error())
		r.States.NotPublished(key, attempt, state.Fault{Reason: fleetv1.FrozenReason, Message: frozen.Error()})
		return refusalLifetime
	}
	fault := state.Fault{Reason: fleetv1.PublishFailedReason, Message: message.Printable(err.Error())}
	if fault != last {
		logger.Error(err, "Could not publish the index")
	}
	r.Metrics.failures.Inc()
	r.States.NotPublished(key, attempt, fault)
	return r.retries.When(request)
}
