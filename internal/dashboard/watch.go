package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/manifests"
)

// checkInterval is how often the dashboard checks what no watch tells it.
const checkInterval = 2 * time.Second

// server has all that is watched on the hub, and makes the pages of it.
type server struct {
	Options
	ctx context.Context
	// changes counts the changes of anything that a page may show.
	changes   atomic.Int64
	lastProbe atomic.Pointer[outage]
	// configMaps are the manager's own, by name. Each has a watch, because a Role may name the ones that it allows.
	configMaps map[string]*watched[corev1.ConfigMap]

	mu      sync.Mutex
	fleets  map[string]*fleetWatch
	watches []renewable
}

func newServer(ctx context.Context, options Options) *server {
	s := &server{Options: options, ctx: ctx, configMaps: map[string]*watched[corev1.ConfigMap]{}, fleets: map[string]*fleetWatch{}}
	s.lastProbe.Store(&outage{})
	for _, name := range []string{manifests.ConfigMap, configstatus.ConfigMap, history.ConfigMap} {
		s.configMaps[name] = startWatch[corev1.ConfigMap](s, &corev1.ConfigMapList{}, "the ConfigMap "+name, options.ManagerNamespace,
			&ops.Filter{Name: name})
	}
	_, _ = s.fleet(options.Fleet.Namespace)
	go wait.UntilWithContext(ctx, s.checkHub, checkInterval)
	return s
}

// fleet returns the watches of a namespace, which it starts when they are first asked for.
func (s *server) fleet(namespace string) (*fleetWatch, error) {
	if namespace = cmp.Or(namespace, s.Fleet.Namespace); len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, userError{http.StatusBadRequest, fmt.Sprintf("%.70q cannot be a namespace.", namespace)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fleets[namespace] == nil {
		all := &ops.Filter{}
		s.fleets[namespace] = &fleetWatch{
			namespace:  namespace,
			rights:     cache.NewExpiring(),
			clusters:   startWatch[fleetv1.Cluster](s, &fleetv1.ClusterList{}, "Clusters", namespace, all),
			objects:    startWatch[fleetv1.SyncedObject](s, &fleetv1.SyncedObjectList{}, "SyncedObjects", namespace, ops.Written()),
			revisions:  startWatch[fleetv1.SyncedObjectRevision](s, &fleetv1.SyncedObjectRevisionList{}, "SyncedObjectRevisions", namespace, all),
			requests:   startWatch[fleetv1.RolloutRequest](s, &fleetv1.RolloutRequestList{}, "RolloutRequests", namespace, all),
			strategies: startWatch[fleetv1.RolloutStrategy](s, &fleetv1.RolloutStrategyList{}, "RolloutStrategies", namespace, all),
		}
		go s.followFreshness(s.fleets[namespace])
	}
	return s.fleets[namespace], nil
}

// followFreshness notices a manager that no longer writes a namespace's statuses, which changes none of them.
func (s *server) followFreshness(f *fleetWatch) {
	wait.UntilWithContext(s.ctx, func(ctx context.Context) {
		report := s.Fleet.Freshness.Fleet(ctx, f.clusters.List(), f.namespace)
		if last := f.freshness.Swap(&report); last == nil || !slices.Equal(last.Warnings(), report.Warnings()) {
			s.changes.Add(1)
		}
	}, checkInterval)
}

// fleetWatch has the objects of one namespace.
type fleetWatch struct {
	namespace  string
	clusters   *watched[fleetv1.Cluster]
	objects    *watched[fleetv1.SyncedObject]
	revisions  *watched[fleetv1.SyncedObjectRevision]
	strategies *watched[fleetv1.RolloutStrategy]
	requests   *watched[fleetv1.RolloutRequest]
	freshness  atomic.Pointer[freshness.Report]
	secrets    secretValuesCache
	// rights says of an ops.Right whether the user lacks it.
	rights *cache.Expiring
}

func (f *fleetWatch) notices() []string {
	return slices.DeleteFunc([]string{f.clusters.notice(), f.objects.notice(), f.revisions.notice(), f.strategies.notice()},
		func(notice string) bool { return notice == "" })
}

// read returns the Clusters and the SyncedObjects, which must not be changed.
func (f *fleetWatch) read() ([]fleetv1.Cluster, []fleetv1.SyncedObject, error) {
	if f.clusters.loading() || f.objects.loading() {
		return nil, nil, errLoading
	}
	clusters, objects := f.clusters.List(), f.objects.List()
	view.AddPendingOffers(clusters, objects)
	return clusters, objects, nil
}
