// Package delivery publishes what each cluster is to pull, and writes down what it reports.
//
// It is two loops, so that no API write ever holds publishing up. The publisher
// reads the cache and fills the Publisher and the Store. The reporter reads the
// Store and writes each Cluster's status and credentials.
package delivery

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters;syncedobjects,verbs=get;list;watch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Parts are what the controller works with.
type Parts struct {
	Sources *sourcecache.Cache
	// Syncable is a cache of the Secrets that may be copied, with their data.
	Syncable  cache.Cache
	Identity  *identity.Reconciler
	Builder   *artifact.Builder
	Publisher artifact.Publisher
	States    *state.Store
	Metrics   *Metrics
	// Embedded says that clusters poll the hub itself, and AllowSecrets that the Publisher may be given Secrets.
	Embedded, AllowSecrets bool
}

// Setup adds both loops to a manager.
func Setup(mgr ctrl.Manager, options reconciler.Options, parts Parts) error {
	fleet := fleet{Options: options, cache: mgr.GetCache()}
	return errors.Join(
		(&publisher{Parts: parts, fleet: fleet, removals: newRemovalCheck(mgr.GetAPIReader(), parts.Sources), retries: retries()}).setup(mgr),
		(&reporter{Parts: parts, fleet: fleet, client: mgr.GetClient(), events: mgr.GetEventRecorder(statuswriter.FieldManager(options.Name))}).setup(mgr),
	)
}

// fleet reads the Clusters that this manager looks after. They are the cache's own copies, not to be changed.
type fleet struct {
	reconciler.Options
	cache cache.Cache
}

// get returns nil for a Cluster that is gone, or is another manager's.
func (f fleet) get(ctx context.Context, key types.NamespacedName) (*fleetv1.Cluster, error) {
	cluster := &fleetv1.Cluster{}
	if err := f.cache.Get(ctx, key, cluster, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) || err == nil && !f.Watches(cluster) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Cluster %s: %w", key, err)
	}
	return cluster, nil
}
