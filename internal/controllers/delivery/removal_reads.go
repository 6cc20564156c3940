package delivery

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// refusalLifetime is how long a read that refuses a plan is believed, before the API server is asked again.
const refusalLifetime = 5 * time.Second

// sharedRead has the last result of one kind of read for each namespace.
type sharedRead[T any] struct {
	running singleflight.Group
	last    reconciler.ObjectMap[*T]
}

// get returns a result that serves the caller. If the last does not, it joins the read that is under way, or starts one.
// serves must accept the result of any read that begins during the call.
func (s *sharedRead[T]) get(namespace string, serves func(*T) bool, read func() (*T, error)) (*T, error) {
	for {
		if last := s.last.Get(wholeNamespace(namespace)); last != nil && serves(last) {
			return last, nil
		}
		_, err, _ := s.running.Do(namespace, func() (any, error) {
			result, err := read()
			if err == nil {
				s.last.Set(wholeNamespace(namespace), result)
			}
			return nil, err
		})
		if err != nil {
			return nil, err
		}
	}
}

// teardown says whether a namespace, or one of the CRDs, was being deleted.
type teardown struct {
	// sources is the version that the source cache had when the read began.
	sources int64
	ended   time.Time
	// container is what was being deleted. If it is empty, the source cache has caught up with the strategies.
	container string
}

func (c *removalCheck) readTeardown(ctx context.Context, namespace string) (*teardown, error) {
	sources := c.sources.Version()
	container, err := reconciler.DeletedContainer(ctx, c.uncached, namespace)
	if err == nil && container == "" {
		err = c.sources.CatchUpWithStrategies(ctx, namespace)
	}
	return &teardown{sources: sources, ended: time.Now(), container: container}, err
}

// snapshot has a namespace's Clusters as the API server had them. The source cache has caught up since they were read.
type snapshot struct {
	// sources and index are the versions that the two caches had when the read began.
	sources, index int64
	began, ended   time.Time
	clusters       map[string]clusterVersion
}

func (c *removalCheck) readSnapshot(ctx context.Context, namespace string) (*snapshot, error) {
	s := &snapshot{sources: c.sources.Version(), index: c.clusters.Version(), began: time.Now(), clusters: map[string]clusterVersion{}}
	err := reconciler.EachMetadata(ctx, c.uncached, namespace, fleetv1.ClusterKind, "", func(live metav1.Object) {
		s.clusters[live.GetName()] = versionOf(live)
	})
	if err == nil {
		err = c.sources.CatchUp(ctx, namespace)
	}
	s.ended = time.Now()
	return s, err
}

func (s *snapshot) has(cluster *index.Entry) bool {
	return s.clusters[cluster.Name] == versionOf(cluster)
}

// clusterVersion changes with everything in a Cluster that a plan depends on, and not with its status.
type clusterVersion struct {
	uid        types.UID
	generation int64
	labels     string
}

func versionOf(cluster metav1.Object) clusterVersion {
	return clusterVersion{cluster.GetUID(), cluster.GetGeneration(), labels.Set(cluster.GetLabels()).String()}
}
