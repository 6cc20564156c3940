// Package delivery is the controller that publishes what each cluster should pull, and records what each cluster reports.
//
// It runs separate reconcile loops, so that a slow write to the API server never delays publishing. [Reconciler] reads the cache,
// publishes a cluster's index and updates its record in the state store. statusReconciler reads that record and writes the
// Cluster's status and its credentials Secret. ledgerReconciler stores which tokens belong to each name, and
// rampReconciler says whose turn it is to change.
package delivery

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/notify"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters;syncedobjects,verbs=get;list;watch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Reconciler plans, builds and publishes the index of each Cluster.
type Reconciler struct {
	// Sources has the parsed SyncedObjects.
	Sources *sourcecache.Cache
	// Clusters has the fleet.
	Clusters *index.Index
	// SyncableSecrets caches the Secrets that may be copied to clusters, with their data.
	SyncableSecrets cache.Cache
	// OwnNamespace caches the manager's own namespace, which the controllers' cache may leave out.
	OwnNamespace cache.Cache
	// Identity provides the hub's CA, and derives each cluster's token.
	Identity  *identity.Reconciler
	Builder   *artifact.Builder
	Publisher artifact.Publisher
	// States records what each cluster was offered and what it has reported.
	States  *state.Store
	Metrics *Metrics
	// Embedded is true if clusters poll the hub itself, and false if they poll a registry.
	Embedded bool
	// AllowSecrets is true if the Publisher may be given artifacts that contain Secrets.
	AllowSecrets bool
	// OnFirstPass is called once every Cluster that existed at the start has been planned.
	OnFirstPass func()
	// Flusher, if set, can have the statuses written without delay.
	Flusher *Flusher

	options  reconciler.Options
	cache    cache.Cache
	removals *removalCheck
	ledger   *ledgerReconciler
	// turns has each cluster to which a ramp has something new to say.
	turns notify.Topic[types.NamespacedName]
	// retries schedules another attempt after a failure. Returning the error instead would log it: hundreds of lines a second in an outage.
	retries workqueue.TypedRateLimiter[reconcile.Request]
}

// SetupWithManager adds the loops to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.options, r.cache, r.retries = options, mgr.GetCache(), newRetryLimiter()
	r.removals = &removalCheck{uncached: mgr.GetAPIReader(), sources: r.Sources, clusters: r.Clusters}
	r.States.IdentifyWith(func(syncedObject types.NamespacedName) *rollout.Rollout {
		if entry := r.Sources.Get(syncedObject); entry != nil {
			return entry.Rollout
		}
		return nil
	})
	r.ledger = &ledgerReconciler{Reconciler: r, client: mgr.GetClient(), uncached: mgr.GetAPIReader()}
	status := &statusReconciler{
		Reconciler: r, client: mgr.GetClient(), uncached: mgr.GetAPIReader(), events: mgr.GetEventRecorder(statuswriter.FieldManager(options.Name)),
	}
	return errors.Join(r.setupPublishing(mgr), status.setup(mgr), r.ledger.setup(mgr), rampReconciler{r}.setup(mgr))
}
