package manager

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/controllers/delivery"
	"github.com/tenderfleet/tender/internal/controllers/downgrade"
	"github.com/tenderfleet/tender/internal/controllers/source"
	"github.com/tenderfleet/tender/internal/controllers/syncedobject"
	"github.com/tenderfleet/tender/internal/delivery/registry"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// setupDelivery adds whichever of the syncedObject and delivery controllers are enabled.
// With delivery comes the controller that records what an earlier version would harm.
func setupDelivery(in *inner) error {
	h, enabled := in.delivery, in.cfg.Controllers
	in.beforeWorkers(func(ctx context.Context) {
		if switchEndpoint(ctx, h, in.cfg); !enabled.Delivery.Enabled {
			in.startServing()
		}
	})
	if !enabled.Delivery.Enabled && !enabled.SyncedObject.Enabled {
		return nil
	}

	sources := sourcecache.New(in.GetCache(), in.GetAPIReader())
	clusters, err := in.clusters()
	if err := errors.Join(err, in.Add(sources)); err != nil {
		return err
	}
	syncedObjects := &syncedobject.Reconciler{Sources: sources, Clusters: clusters}
	if enabled.Delivery.Enabled {
		syncable, err := addSyncableSecrets(in)
		if err != nil {
			return err
		}
		syncedObjects.States = h.states
		if syncedObjects.Secrets, err = syncedobject.NewSecrets(syncable, h.identity); err != nil {
			return err
		}
		records := &downgrade.Reconciler{Outer: in.outer, Namespace: in.namespace, Identity: h.identity, Clusters: clusters}
		if err := errors.Join(setupPublishing(in, sources, clusters, syncable), records.SetupWithManager(in, in.options("downgrade", 1))); err != nil {
			return err
		}
	}
	if !enabled.SyncedObject.Enabled {
		return nil
	}
	return errors.Join(
		syncedObjects.SetupWithManager(in, in.options("syncedObject", enabled.SyncedObject.Concurrency)),
		(&source.Reconciler{Kinds: in.kinds}).SetupWithManager(in, in.options("source", 1)), // One build at a time bounds their memory.
	)
}

// addSyncableSecrets adds a cache of the Secrets that may be copied to clusters, and of the Secret versions that revisions have of them.
func addSyncableSecrets(in *inner) (cache.Cache, error) {
	selector, err := labels.Parse(fleetv1.SyncableLabel + " in (true, " + fleetv1.SyncableVersion + ")")
	if err != nil {
		return nil, err
	}
	options := cacheOptions(in.cfg)
	options.Scheme, options.Mapper, options.HTTPClient = in.GetScheme(), in.GetRESTMapper(), in.GetHTTPClient()
	options.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Label: selector}}
	syncable, err := cache.New(in.GetConfig(), options)
	if err != nil {
		return nil, err
	}
	return syncable, in.Add(ctrlmanager.RunnableFunc(syncable.Start))
}

// setupPublishing adds the delivery controller.
func setupPublishing(in *inner, sources *sourcecache.Cache, clusters *index.Index, syncable cache.Cache) error {
	h := in.delivery
	r := &delivery.Reconciler{
		Sources: sources, Clusters: clusters, SyncableSecrets: syncable, Identity: h.identity, Builder: h.builder, States: h.states, Metrics: h.metrics,
		OwnNamespace: reconciler.Borrow(in.outer.GetCache()), Flusher: h.flusher,
		Publisher: h.artifacts, Embedded: true, AllowSecrets: true, OnFirstPass: in.startServing,
	}
	if settings := in.cfg.Delivery.Registry; settings.Repository != "" {
		r.Publisher = registry.NewPublisher(settings.Repository, h.identity.Current, time.Now)
		r.Embedded, r.AllowSecrets = false, settings.AllowSecrets
		in.beforeWorkers(func(context.Context) { in.startServing() }) // The registry answers the polls.
	}
	return r.SetupWithManager(in, in.options("delivery", in.cfg.Controllers.Delivery.Concurrency))
}

// switchEndpoint opens or closes the hub's own endpoint. It is called once a new configuration is known to work.
func switchEndpoint(ctx context.Context, h *deliveryHost, cfg *configuration) {
	// The first index must have this configuration's addresses. If this fails, the identity controller tries again, and each
	// Cluster's status says why.
	_, _ = h.identity.Reconcile(ctx, reconcile.Request{})
	switch {
	case !cfg.Controllers.Delivery.Enabled:
		h.artifacts.Close("the hub's delivery controller is switched off")
		// No controller updates the records now, so they would go on accepting a token that is revoked.
		h.states.Clear()
	case cfg.Delivery.Registry.Repository != "":
		h.artifacts.Close("the hub publishes to a registry: run `tenderctl cluster join` again for this cluster")
	default:
		h.artifacts.Open()
	}
}
