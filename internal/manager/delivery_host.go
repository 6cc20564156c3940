package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/controllers/delivery"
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
	h.ledger.Identity = h.currentIdentity
	return h, errors.Join(h.keepIdentity(p), h.serve(p, tlsOptions))
}

func (h *deliveryHost) currentIdentity() feedback.HubIdentity {
	hub, err := h.keeper.Current()
	if err != nil {
		return feedback.HubIdentity{}
	}
	return feedback.HubIdentity{Fingerprint: hub.Origin.Fingerprint, AlwaysRecorded: hub.Origin.Annotated}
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
