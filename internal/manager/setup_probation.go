package manager

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// newJudge returns a judge whose requests never wait behind those of the controllers.
func newJudge(hub *rest.Config, namespace string, loader config.Loader) (*probation.Judge, error) {
	// With a dialer of its own, a client has its own connection. On the controllers' one, a watch falls seconds behind while they write.
	hub = rest.CopyConfig(hub)
	hub.Dial = (&net.Dialer{Timeout: requestTimeout}).DialContext
	watching, err := rest.HTTPClientFor(hub)
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	withTimeout := rest.CopyConfig(hub)
	withTimeout.Timeout = requestTimeout
	uncached, err := client.New(withTimeout, client.Options{Scheme: scheme.New(), FieldOwner: statuswriter.FieldManager("probation")})
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	fleet := &healthCache{hub: hub, client: watching}
	return &probation.Judge{Client: uncached, Namespace: namespace, Loader: loader, Fleet: fleet, Now: time.Now}, nil
}

// healthCache holds the Clusters' labels and conditions. It runs only in the leader, and only while probation is on.
type healthCache struct {
	hub    *rest.Config
	client *http.Client
	// cache is nil if nothing is watched. err then says why the last Watch failed, if it did.
	cache      cache.Cache
	err        error
	namespaces []string
	stop       context.CancelFunc
}

// Watch implements [probation.Fleet].
func (h *healthCache) Watch(ctx context.Context, cfg *configuration) {
	if h.cache != nil {
		if cfg != nil && slices.Equal(h.namespaces, cfg.Cache.Namespaces) {
			return
		}
		h.stop()
	}
	if *h = (healthCache{hub: h.hub, client: h.client}); cfg != nil {
		h.err = h.start(ctx, cfg)
	}
}

func (h *healthCache) start(ctx context.Context, cfg *configuration) error {
	options := cacheOptions(cfg)
	options.Scheme, options.HTTPClient, options.DefaultTransform = scheme.New(), h.client, keepHealthOnly
	clusters, err := cache.New(h.hub, options)
	if err != nil {
		return err
	}
	if _, err := clusters.GetInformer(ctx, &fleetv1.Cluster{}); err != nil {
		return err
	}
	ctx, h.stop = context.WithCancel(ctx)
	h.cache, h.namespaces = clusters, cfg.Cache.Namespaces
	go func() { _ = clusters.Start(ctx) }() // It fails only if it is started twice.
	return nil
}

// Clusters implements [probation.Fleet]. If it gives up waiting, the watch goes on loading for the next call.
func (h *healthCache) Clusters(ctx context.Context) ([]fleetv1.Cluster, error) {
	if h.cache == nil {
		return nil, h.err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if !h.cache.WaitForCacheSync(ctx) {
		return nil, errors.New("the API server has not listed them yet")
	}
	var list fleetv1.ClusterList
	err := h.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// keepHealthOnly drops the parts of a Cluster that probation does not read.
func keepHealthOnly(obj any) (any, error) {
	if cluster, ok := obj.(*fleetv1.Cluster); ok {
		*cluster = fleetv1.Cluster{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: cluster.Namespace, Name: cluster.Name, ResourceVersion: cluster.ResourceVersion,
				Labels: cluster.Labels, DeletionTimestamp: cluster.DeletionTimestamp,
			},
			Status: fleetv1.ClusterStatus{Conditions: cluster.Status.Conditions},
		}
	}
	return slim(obj)
}
