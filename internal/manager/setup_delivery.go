package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/catalog"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/controllers/delivery"
	"github.com/tenderfleet/tender/internal/controllers/syncedobject"
	"github.com/tenderfleet/tender/internal/feedback"
	"github.com/tenderfleet/tender/internal/identity"
	"github.com/tenderfleet/tender/internal/logging"
	"github.com/tenderfleet/tender/internal/publish"
)

// deliveryHost is the part of delivery that outlives a rebuild, so that clusters are answered throughout.
type deliveryHost struct {
	log     logr.Logger
	keeper  *identity.Keeper
	builder *bundle.Builder
	store   *publish.Store
	ledger  *feedback.Ledger
	metrics *delivery.Metrics
}

// hostDelivery adds the hub's identity and the endpoint to the outer manager. tlsOptions carry the tls settings.
func hostDelivery(p *process, tlsOptions []func(*tls.Config)) (*deliveryHost, error) {
	settings := func() configv1.Delivery { return p.config().Delivery }
	h := &deliveryHost{
		log:     p.outer.GetLogger().WithValues(logging.ControllerKey, "delivery"),
		keeper:  &identity.Keeper{Reader: p.outer.GetAPIReader(), Writer: p.outer.GetClient(), Namespace: p.namespace, Settings: settings},
		builder: bundle.NewBuilder(),
		store:   &publish.Store{Now: time.Now},
		ledger:  &feedback.Ledger{Now: time.Now, Patience: func() time.Duration { return patience(settings()) }},
		metrics: delivery.NewMetrics(),
	}
	return h, errors.Join(h.keepIdentity(p), h.serve(p, tlsOptions))
}

// patience covers three missed polls, or with a registry three missed reports, and half of one for Flux's jitter.
func patience(settings configv1.Delivery) time.Duration {
	interval := settings.PollInterval.Duration
	if settings.Registry.Repository != "" {
		interval = bundle.ReportInterval
	}
	return interval * 7 / 2
}

// keepIdentity runs on every replica, so that a standby is ready to take over.
func (h *deliveryHost) keepIdentity(p *process) error {
	refresh := func(_ context.Context, queue controllers.Queue) { queue.Add(reconcile.Request{}) }
	options := controller.Options{NeedLeaderElection: new(false), LogConstructor: func(*reconcile.Request) logr.Logger { return h.log }}
	return ctrl.NewControllerManagedBy(p.outer).Named("identity").WithOptions(options).
		Watches(controllers.SecretMetadata(), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, secret client.Object) []reconcile.Request {
			if h.keeper.Reads(secret.GetName()) {
				return []reconcile.Request{{}}
			}
			return nil
		})).
		WatchesRawSource(controllers.Options{Reloads: p.reloads}.OnReload(refresh)).
		WatchesRawSource(controllers.OnStart(refresh)).
		Complete(h.keeper)
}

func (h *deliveryHost) serve(p *process, tlsOptions []func(*tls.Config)) error {
	endpoint := publish.NewEndpoint(h.store, h.ledger, h.keeper.Current)
	receiver := feedback.NewReceiver(h.ledger, func(cluster types.NamespacedName, generation int64) (string, error) {
		hub, err := h.keeper.Current()
		if err != nil {
			return "", err
		}
		return hub.Token(cluster, generation), nil
	})
	metrics.Registry.MustRegister(append(h.metrics.Collectors(), endpoint.Requests, receiver.Events, feedback.NewMetrics(h.ledger, p.perCluster))...)
	mux := http.NewServeMux()
	endpoint.Register(mux)
	mux.Handle(feedback.EventsPattern, receiver)

	var tlsConfig *tls.Config
	if !p.config().Delivery.PlainHTTP {
		tlsConfig = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			hub, err := h.keeper.Current()
			if err != nil {
				return nil, err
			}
			return hub.Certificate(hello.ServerName, time.Now())
		}}
		for _, apply := range tlsOptions {
			apply(tlsConfig)
		}
	}
	server, err := publish.Listen(p.config().Delivery.BindAddress, tlsConfig, mux, publish.DefaultLimits(), h.log)
	if err != nil {
		return err
	}
	return p.outer.Add(server)
}

// setupDelivery adds whichever of the syncedObject and delivery controllers are enabled.
func setupDelivery(ctx context.Context, in *inner) error {
	h, enabled, registry := in.delivery, in.cfg.Controllers, in.cfg.Delivery.Registry
	switch {
	case !enabled.Delivery.Enabled:
		h.store.Close("the hub's delivery controller is switched off")
		// Nothing keeps the records current now, not even for a revoked token.
		h.ledger.Clear()
	case registry.Repository != "":
		h.store.Close("the hub publishes to a registry: run `tenderctl cluster join` again for this cluster")
	default:
		h.store.Open()
	}
	if !enabled.Delivery.Enabled && !enabled.SyncedObject.Enabled {
		return nil
	}

	sources := catalog.New(in.GetCache())
	if err := in.Add(sources); err != nil {
		return err
	}
	summing := syncedobject.Parts{Catalog: sources}
	if enabled.Delivery.Enabled {
		summing.Ledger = h.ledger
		if err := setupPublishing(ctx, in, sources); err != nil {
			return err
		}
	}
	if !enabled.SyncedObject.Enabled {
		return nil
	}
	return syncedobject.Setup(in, in.options("syncedObject", enabled.SyncedObject.Concurrency), summing)
}

func setupPublishing(ctx context.Context, in *inner, sources *catalog.Catalog) error {
	h := in.delivery
	// The first index must have this configuration's registry, which no reload announces.
	// If this fails, the Keeper's own controller tries again, and each Cluster says why.
	_, _ = h.keeper.Reconcile(ctx, reconcile.Request{})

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
		Catalog: sources, Syncable: syncable, Keeper: h.keeper, Builder: h.builder, Ledger: h.ledger, Metrics: h.metrics,
		Publisher: h.store, Embedded: true, AllowSecrets: true,
	}
	if registry := in.cfg.Delivery.Registry; registry.Repository != "" {
		parts.Publisher, parts.Embedded, parts.AllowSecrets = publish.NewRegistry(registry.Repository, h.keeper.Current, time.Now), false, registry.AllowSecrets
	}
	return delivery.Setup(in, in.options("delivery", in.cfg.Controllers.Delivery.Concurrency), parts)
}
