package histories

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/controllers/delivery"
	"github.com/tenderfleet/tender/internal/controllers/syncedobject"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/notify"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// manager is one run of the controllers, wired as internal/manager wires them.
type manager struct {
	*connection
	states  *state.Store
	reloads notify.Topic[struct{}]
	// kill ends it at once, and returns why it had ended before, if it had.
	kill func() error
}

// startManager starts a manager that knows only what is stored.
func startManager(c *connection, publisher artifact.Publisher, embedded bool, restoredAt time.Time) *manager {
	settings := configv1.Default().Delivery
	settings.PollInterval.Duration = tick
	if !embedded {
		settings.Registry.Repository = "registry.example.com/fleet"
	}
	m := &manager{connection: c, states: &state.Store{
		Now:             time.Now,
		RestoredAt:      func() time.Time { return restoredAt },
		PollInterval:    func() time.Duration { return tick },
		DisconnectAfter: func(time.Duration) time.Duration { return settings.DisconnectAfter() },
	}}

	mgr := c.newManager()
	options := func(name string) reconciler.Options {
		// A second worker could wait for a lock that the first holds while time passes.
		return reconciler.Options{Name: name, Reloads: m.onReload, Controller: controller.Options{NewQueue: c.newQueue}}
	}

	ctx, cancel := context.WithCancel(context.Background())
	hub := &identity.Reconciler{
		Reader: c.api, Writer: mgr.GetClient(), Namespace: "tender-system", Settings: func() configv1.Delivery { return settings },
	}
	must(hub.Reconcile(ctx, reconcile.Request{}))
	sources := sourcecache.New(mgr.GetCache(), mgr.GetAPIReader())
	clusters := index.New(mgr.GetCache(), "")
	publishing := &delivery.Reconciler{
		Sources: sources, Clusters: clusters, SyncableSecrets: mgr.GetCache(), OwnNamespace: mgr.GetCache(), Identity: hub,
		Builder: artifact.NewBuilder(), Publisher: publisher, States: m.states, Metrics: delivery.NewMetrics(),
		Embedded: embedded, AllowSecrets: true, OnFirstPass: func() {},
	}
	syncedObjects := &syncedobject.Reconciler{Sources: sources, Clusters: clusters, States: m.states}
	syncedObjects.Secrets = must(syncedobject.NewSecrets(mgr.GetCache(), hub))
	err := errors.Join(
		mgr.Add(sources),
		mgr.Add(clusters),
		publishing.SetupWithManager(mgr, options("delivery")),
		syncedObjects.SetupWithManager(mgr, options("syncedObject")),
	)

	var running sync.WaitGroup
	running.Go(func() { err = errors.Join(err, mgr.Start(ctx)) })
	<-mgr.Elected() // controller-runtime never returns if it is stopped sooner.
	m.kill = func() error {
		cancel()
		running.Wait()
		return err
	}
	return m
}

func (m *manager) onReload(ctx context.Context) <-chan struct{} {
	reloads := make(chan struct{}, 1)
	m.reloads.Subscribe(ctx, func(struct{}) { reloads <- struct{}{} })
	return reloads
}

// poll does what the endpoint does when a cluster asks for its index.
func (m *manager) poll(cluster types.NamespacedName) { m.states.Polled(cluster, 1, tick) }

// report does what the endpoint does with an event.
func (m *manager) report(cluster types.NamespacedName, event *state.Event) {
	m.states.Report(cluster, 1, event)
}

// releasesAfterRestart returns the statuses that a new manager would give a Cluster's releases.
func (m *manager) releasesAfterRestart(cluster *fleetv1.Cluster) (releases []fleetv1.ReleaseStatus) {
	for _, release := range m.states.RecordOf(cluster).Releases {
		releases = append(releases, release.Status())
	}
	return releases
}

var mapper = testrestmapper.TestOnlyStaticRESTMapper(kinds)

// newManager returns controller-runtime's manager, for the API server in memory.
func (c *connection) newManager() ctrl.Manager {
	return inMemory{api: c.api, Manager: must(ctrl.NewManager(&rest.Config{Transport: noNetwork{}}, ctrl.Options{
		Scheme:         kinds,
		Logger:         logr.Discard(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil },
		Cache:          cache.Options{NewInformer: c.newInformer, SyncPeriod: new(time.Duration(0))},
		NewClient: func(config *rest.Config, options client.Options) (client.Client, error) {
			options.Cache.Reader = uncachedSecrets{options.Cache.Reader, c.api}
			reader, err := client.New(config, options)
			return writer{reader, c}, err
		},
		Metrics:    metricsserver.Options{BindAddress: configv1.ListenerOff},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true), RecoverPanic: new(false)},
	}))}
}

type inMemory struct {
	ctrl.Manager
	api *apiServer
}

func (m inMemory) GetAPIReader() client.Reader { return m.api }

func (inMemory) GetEventRecorder(string) recorder.EventRecorder { return &events.FakeRecorder{} }

type uncachedSecrets struct {
	client.Reader
	api *apiServer
}

func (r uncachedSecrets) Get(ctx context.Context, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
	if _, isSecret := object.(*corev1.Secret); isSecret {
		return r.api.Get(ctx, key, object)
	}
	return r.Reader.Get(ctx, key, object, opts...)
}

type noNetwork struct{}

func (noNetwork) RoundTrip(request *http.Request) (*http.Response, error) {
	panic("the API server in memory lacks " + request.Method + " " + request.URL.Path)
}
