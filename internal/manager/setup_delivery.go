package manager

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/controllers/delivery"
	"github.com/tenderfleet/tender/internal/controllers/syncedobject"
	"github.com/tenderfleet/tender/internal/delivery/registry"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
)

// setupDelivery adds whichever of the syncedObject and delivery controllers are enabled.
func setupDelivery(in *inner) error {
	h, enabled := in.delivery, in.cfg.Controllers
	in.beforeWorkers(func(ctx context.Context) { switchEndpoint(ctx, h, in.cfg) })
	if !enabled.Delivery.Enabled && !enabled.SyncedObject.Enabled {
		return nil
	}

	sources := sourcecache.New(in.GetCache())
	if err := in.Add(sources); err != nil {
		return err
	}
	summing := syncedobject.Parts{Sources: sources}
	if enabled.Delivery.Enabled {
		summing.States = h.states
		if err := setupPublishing(in, sources); err != nil {
			return err
		}
	}
	if !enabled.SyncedObject.Enabled {
		return nil
	}
	return syncedobject.Setup(in, in.options("syncedObject", enabled.SyncedObject.Concurrency), summing)
}

func setupPublishing(in *inner, sources *sourcecache.Cache) error {
	h := in.delivery
	options := cacheOptions(in.cfg)
	options.Scheme, options.Mapper, options.HTTPClient = in.GetScheme(), in.GetRESTMapper(), in.GetHTTPClient()
	options.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Label: labels.SelectorFromSet(labels.Set{fleetv1.SyncableLabel: "true"})}}
	syncable, err := cache.New(in.GetConfig(), options)
	if err != nil {
		return err
	}
	if err := in.Add(ctrlmanager.RunnableFunc(syncable.Start)); err != nil {
		return err
	}
	parts := delivery.Parts{
		Sources: sources, Syncable: syncable, Identity: h.identity, Builder: h.builder, States: h.states, Metrics: h.metrics,
		Publisher: h.artifacts, Embedded: true, AllowSecrets: true,
	}
	if settings := in.cfg.Delivery.Registry; settings.Repository != "" {
		parts.Publisher, parts.Embedded, parts.AllowSecrets = registry.NewPublisher(settings.Repository, h.identity.Current, time.Now), false, settings.AllowSecrets
	}
	return delivery.Setup(in, in.options("delivery", in.cfg.Controllers.Delivery.Concurrency), parts)
}

// switchEndpoint opens or closes the hub's own endpoint, as a configuration that is known to work requires.
func switchEndpoint(ctx context.Context, h *deliveryHost, cfg *configuration) {
	// The first index must have this configuration's addresses. If this fails, the identity Reconciler's own controller tries again, and each Cluster says why.
	_, _ = h.identity.Reconcile(ctx, reconcile.Request{})
	switch {
	case !cfg.Controllers.Delivery.Enabled:
		h.artifacts.Close("the hub's delivery controller is switched off")
		// Nothing keeps the records current now, not even for a revoked token.
		h.states.Clear()
	case cfg.Delivery.Registry.Repository != "":
		h.artifacts.Close("the hub publishes to a registry: run `tenderctl cluster join` again for this cluster")
	default:
		h.artifacts.Open()
	}
}
