package delivery

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
)

// clusterNameField is the cache's index of SyncedObjects by the cluster that they name. Those that name none are under anyCluster.
const (
	clusterNameField = "spec.clusterName"
	anyCluster       = "*"
)

func indexByClusterName(object client.Object) []string {
	if name := object.(*fleetv1.SyncedObject).Spec.ClusterName; name != "" {
		return []string{name}
	}
	return []string{anyCluster}
}

// confirmOwnChange is confirm for a change of SyncedObjects that each name one cluster. A fleet may have thousands of those, so it lists none.
// If it returns false, they must be listed after all.
//
// An informer's cache always shows a state that its kind really had, and that of the SyncedObjects has caught up since the Cluster was last
// read. So if the Cluster has been the same from then until now, the API server has had it together with the cached SyncedObjects.
func (r *namespaceReads) confirmOwnChange(ctx context.Context, cluster *fleetv1.Cluster, view sourcecache.View) (bool, error) {
	names := sets.New[string]()
	for _, named := range []string{cluster.Name, anyCluster} {
		var list fleetv1.SyncedObjectList
		err := r.check.cached.List(ctx, &list, client.InNamespace(r.namespace), client.MatchingFields{clusterNameField: named}, client.UnsafeDisableDeepCopy)
		if err != nil {
			return false, err
		}
		for i := range list.Items {
			if names.Insert(list.Items[i].Name); !r.check.isParsed(&list.Items[i]) {
				return false, errCacheBehind
			}
		}
	}
	if slices.ContainsFunc(view.Sources, func(source *render.Source) bool { return !names.Has(source.Name) }) {
		return false, nil
	}
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.ClusterKind))
	if err := r.check.uncached.Get(ctx, client.ObjectKeyFromObject(cluster), live); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the Cluster %s before a change that may remove objects: %w", cluster.Name, err)
	}
	return live.ResourceVersion == cluster.ResourceVersion, nil
}
