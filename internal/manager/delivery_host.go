package manager

import (
	"cmp"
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
	"github.com/tenderfleet/tender/internal/controllers/delivery"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/serve"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/logging"
)

// deliveryHost has the parts of delivery that are kept when a change of configuration rebuilds the controllers, so that clusters
// are served throughout.
type deliveryHost struct {
	log       logr.Logger
	identity  *identity.Reconciler
	builder   *artifact.Builder
	artifacts *serve.Store
	states    *state.Store
	metrics   *delivery.Metrics
	endpoint  *serve.Endpoint
	receiver  *state.Receiver
	flusher   *delivery.Flusher
	server    *serve.Server
}

// hostDelivery adds the hub's identity to the outer manager, and prepares the endpoint. tlsOptions carry the tls settings.
func hostDelivery(p *process, tlsOptions []func(*tls.Config)) (*deliveryHost, error) {
	settings := func() configv1.Delivery { return p.config().Delivery }
	h := &deliveryHost{
		log:       p.outer.GetLogger().WithValues(logging.ControllerKey, "delivery"),
		identity:  &identity.Reconciler{Reader: p.outer.GetAPIReader(), Writer: p.outer.GetClient(), Namespace: p.namespace, Settings: settings},
		builder:   artifact.NewBuilder(),
		artifacts: &serve.Store{Now: time.Now},
		states:    newStateStore(settings),
		metrics:   delivery.NewMetrics(),
	}
	h.states.Identity, h.states.RestoredAt = h.currentIdentity, p.lease.restoredAt
	h.flusher = &delivery.Flusher{States: h.states}
	return h, errors.Join(h.setupIdentity(p), h.listen(p, tlsOptions))
}

// newStateStore returns a store that measures each cluster's silence by the poll interval that the cluster last fetched.
func newStateStore(settings func() configv1.Delivery) *state.Store {
	return &state.Store{
		Now:          time.Now,
		PollInterval: func() time.Duration { return settings().PollInterval.Duration },
		DisconnectAfter: func(fetched time.Duration) time.Duration {
			current := settings()
			current.PollInterval.Duration = cmp.Or(fetched, current.PollInterval.Duration)
			return current.DisconnectAfter()
		},
	}
}

func (h *deliveryHost) currentIdentity() state.HubIdentity {
	hub, err := h.identity.Current()
	if err != nil {
		return state.HubIdentity{}
	}
	return state.HubIdentity{Fingerprint: hub.Origin.Fingerprint, AlwaysRecorded: hub.Origin.Annotated}
}

// setupIdentity adds the controller that loads the hub's identity. It runs on every replica, so that a standby is ready to take
// over.
func (h *deliveryHost) setupIdentity(p *process) error {
	refresh := func(_ context.Context, queue reconciler.Queue) { queue.Add(reconcile.Request{}) }
	options := controller.Options{NeedLeaderElection: new(false), LogConstructor: func(*reconcile.Request) logr.Logger { return h.log }}
	return ctrl.NewControllerManagedBy(p.outer).Named("identity").WithOptions(options).
		Watches(reconciler.SecretMetadata(), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, secret client.Object) []reconcile.Request {
			if h.identity.Reads(secret.GetName()) {
				return []reconcile.Request{{}}
			}
			return nil
		})).
		WatchesRawSource(reconciler.Options{Reloads: p.reloads}.OnReload(refresh)).
		WatchesRawSource(reconciler.OnStart(refresh)).
		Complete(h.identity)
}

// listen opens the listener on which clusters pull their artifacts and post their events.
func (h *deliveryHost) listen(p *process, tlsOptions []func(*tls.Config)) (err error) {
	endpoint := serve.NewEndpoint(h.artifacts, h.states, h.identity.Current)
	receiver := state.NewReceiver(h.states, func(cluster types.NamespacedName, id tokens.ID) (string, error) {
		hub, err := h.identity.Current()
		if err != nil {
			return "", err
		}
		return hub.Token(cluster, id), nil
	})
	endpoint.Log, receiver.Log = h.log, h.log
	metrics.Registry.MustRegister(h.metrics.Collectors()...)
	metrics.Registry.MustRegister(endpoint.Requests, endpoint.Held, receiver.Events, state.NewMetrics(h.states, p.perCluster))
	mux := http.NewServeMux()
	endpoint.Register(mux)
	mux.Handle(state.EventsPattern, receiver)

	var tlsConfig *tls.Config
	if !p.config().Delivery.PlainHTTP {
		tlsConfig = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			hub, err := h.identity.Current()
			if err != nil {
				return nil, err
			}
			return hub.Certificate(hello.ServerName, time.Now())
		}}
		for _, apply := range tlsOptions {
			apply(tlsConfig)
		}
	}
	h.endpoint, h.receiver = endpoint, receiver
	h.server, err = serve.Listen(p.config().Delivery.BindAddress, tlsConfig, mux, serve.DefaultLimits(), h.log)
	endpoint.Busy = h.server.Busy
	return err
}

// serve answers the clusters until ctx ends.
func (h *deliveryHost) serve(ctx context.Context) error {
	h.endpoint.Follow(ctx)
	// A held connection would outlast a certificate or an address that no longer works, and hide that from a probation.
	h.identity.Changes.Subscribe(ctx, func(struct{}) { h.artifacts.RecallAll() })
	defer h.endpoint.StopHolding()
	return h.server.Start(ctx)
}
