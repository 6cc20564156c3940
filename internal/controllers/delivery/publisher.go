package delivery

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// publisher builds and publishes one cluster's index.
type publisher struct {
	Parts
	fleet    fleet
	removals *removalCheck
	// retries times the attempts that failed. Returning their errors would log each: hundreds a second in an outage.
	retries workqueue.TypedRateLimiter[reconcile.Request]
}

// Reconcile leaves the cluster's last index in place whenever it cannot be sure of the next.
func (p *publisher) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	cluster, err := p.fleet.get(ctx, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	if cluster == nil {
		log.FromContext(ctx).V(1).Info("No longer serving the cluster, which keeps what it has")
		p.withdraw(key)
		return reconcile.Result{}, nil
	}

	record := p.States.Track(cluster)
	previous := record.Previous()
	view := p.Sources.View(key, previous)
	releases, err := p.plan(ctx, cluster, view, previous)
	if err == nil {
		err = p.removals.allow(ctx, cluster, view, &record, releases)
	}
	if err == nil {
		err = p.publish(ctx, cluster, view.At, &record, releases)
	}
	return reconcile.Result{RequeueAfter: p.conclude(ctx, request, view.At, record.Fault, err)}, nil
}

func (p *publisher) withdraw(key types.NamespacedName) {
	p.Publisher.Withdraw(key)
	p.States.Forget(key)
	p.removals.forget(key)
	p.retries.Forget(reconcile.Request{NamespacedName: key})
}

func (p *publisher) plan(ctx context.Context, cluster *fleetv1.Cluster, view sourcecache.View, previous []fleetv1.ReleaseStatus) ([]plan.Release, error) {
	var failed error
	releases := plan.Releases(plan.Input{
		Cluster: cluster, Sources: view.Sources, Previous: previous, WithholdSecrets: !p.AllowSecrets, DigestOf: p.Builder.DigestOf,
		Secrets: func(name string) *corev1.Secret {
			secret := &corev1.Secret{}
			err := p.Syncable.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, secret, client.UnsafeDisableDeepCopy)
			if err != nil {
				failed = errors.Join(failed, client.IgnoreNotFound(err))
				return nil
			}
			return secret
		},
	})
	return releases, failed
}

func (p *publisher) publish(ctx context.Context, cluster *fleetv1.Cluster, built time.Time, record *state.Record, releases []plan.Release) error {
	hub, err := p.Identity.Current()
	if err != nil {
		return err
	}
	key, token := client.ObjectKeyFromObject(cluster), cluster.Spec.Token
	// The new token travels only until it is used: Flux would go on restoring it, even over a later join.
	rotate := token.Generation > max(record.TokenGeneration, 1) && !token.RevokeOlder && p.AllowSecrets
	packed := p.Builder.Build(releases, hub.Credentials(key, token.Generation), rotate)

	publication, entries := describe(packed, releases, record)
	if err := p.Publisher.Publish(ctx, key, publication); err != nil {
		return err
	}
	p.removals.published(key, releases)
	p.States.Published(key, built, packed.Index.Digest, entries, p.Embedded)

	logger := log.FromContext(ctx)
	if packed.Index.Digest == record.Index {
		logger.V(3).Info("The index is unchanged")
	} else {
		p.Metrics.indexes.Inc()
		logger.V(1).Info("Published a new index", "digest", packed.Index.Digest, "releases", len(entries), "rotating", rotate)
	}
	if logger := logger.V(2); logger.Enabled() {
		for _, entry := range entries {
			logger.Info("Planned a release", "release", entry.Name, "syncedObject", entry.SyncedObject, "digest", entry.Digest, "held", entry.Held, "removing", entry.Removing)
		}
	}
	return nil
}

// describe says what a bundle is to the Publisher and to the Store.
func describe(packed artifact.Set, releases []plan.Release, record *state.Record) (artifact.Publication, []state.ReleaseRecord) {
	publication := artifact.Publication{Index: packed.Index, Releases: make([]*artifact.Artifact, 0, len(releases))}
	entries := make([]state.ReleaseRecord, len(releases))
	for i, release := range releases {
		entry := &entries[i]
		*entry = state.ReleaseRecord{
			Name: release.Name, SyncedObject: release.SyncedObject, Held: message.Printable(release.Held),
			Removing: release.Removing, OverLimit: release.OverLimit,
		}
		if artifact := packed.Releases[i]; release.Held == "" {
			entry.Digest, publication.Releases = artifact.Digest, append(publication.Releases, artifact)
		} else if artifact != nil {
			publication.Held = append(publication.Held, artifact)
		}
		last := record.Release(release.Name)
		if last == nil {
			continue
		}
		if last.Applied() != "" && last.Applied() != entry.Digest {
			publication.Applied = append(publication.Applied, last.Applied())
		}
		if artifact := packed.Releases[i]; artifact != nil && last.PullFailed() && last.Status().Revision == artifact.Digest {
			publication.Unpullable = append(publication.Unpullable, artifact)
		}
	}
	if record.IndexPullFailed {
		publication.Unpullable = append(publication.Unpullable, packed.Index)
	}
	return publication, entries
}

// conclude records why nothing was published, if so, and says when to try again. last is the fault of the attempt before.
func (p *publisher) conclude(ctx context.Context, request reconcile.Request, built time.Time, last state.Fault, err error) time.Duration {
	logger, key := log.FromContext(ctx), request.NamespacedName
	frozen, isFrozen := errors.AsType[frozenError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		p.retries.Forget(request)
		return 0
	case errors.Is(err, errCacheBehind) || errors.Is(err, identity.ErrNotLoaded):
		logger.V(2).Info("Not publishing yet", "cause", err.Error())
		return 50 * time.Millisecond
	case isFrozen:
		logger.V(1).Info("The index is frozen", "cause", frozen.Error())
		p.States.NotPublished(key, built, state.Fault{Reason: fleetv1.FrozenReason, Message: frozen.Error()})
		return frozenRetryInterval
	}
	fault := state.Fault{Reason: fleetv1.PublishFailedReason, Message: message.Printable(err.Error())}
	if fault != last {
		logger.Error(err, "Could not publish the index")
	}
	p.Metrics.failures.Inc()
	p.States.NotPublished(key, built, fault)
	return p.retries.When(request)
}
