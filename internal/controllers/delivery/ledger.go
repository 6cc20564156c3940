package delivery

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// The Book of each of the fleet's namespaces is a Secret in the manager's namespace, so that it outlasts them.
const (
	bookPrefix    = "tender-tokens."
	bookKey       = "names.json.gz"
	bookComponent = "tokens"
	// bookDelay lets the changes of many Clusters share a write.
	bookDelay = 500 * time.Millisecond
)

// ledgerReconciler stores the Books of the token ledger, and records which Clusters have been deleted.
// A request has only a namespace, which is one of the fleet's.
type ledgerReconciler struct {
	*Reconciler
	client   client.Client
	uncached client.Reader

	// loads has a function for each namespace, which reads its Book once.
	loads sync.Map
	// homes has the last Home that was read for each namespace.
	homes reconciler.ObjectMap[tokens.Home]
}

func wholeNamespace(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace}
}

func (r *ledgerReconciler) setup(mgr ctrl.Manager) error {
	options := r.options.Controller
	options.RateLimiter = newRetryLimiter()
	ofSecret := func(_ context.Context, secret client.Object) []reconcile.Request {
		if namespace, ok := strings.CutPrefix(secret.GetName(), bookPrefix); ok && r.options.Covers(namespace) {
			return []reconcile.Request{{NamespacedName: wholeNamespace(namespace)}}
		}
		return nil
	}
	return ctrl.NewControllerManagedBy(mgr).Named(r.options.Name+"-tokens").WithOptions(options).
		WatchesRawSource(source.Kind(r.OwnNamespace, client.Object(reconciler.SecretMetadata()), handler.EnqueueRequestsFromMapFunc(ofSecret))).
		Watches(&fleetv1.Cluster{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) {
				reconciler.Enqueue(queue, 0, bookDelay, wholeNamespace(e.Object.GetNamespace()))
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) {
				reconciler.Enqueue(queue, 0, bookDelay, wholeNamespace(e.Object.GetNamespace()))
			},
		}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			r.States.Ledger.Changes.Subscribe(ctx, func(change tokens.Change) {
				reconciler.Enqueue(queue, 0, bookDelay, wholeNamespace(change.Cluster.Namespace))
			})
			return nil
		})).
		Complete(r)
}

// admit makes a Cluster the holder of its name. No index may be published for a Cluster before that.
func (r *ledgerReconciler) admit(ctx context.Context, cluster *fleetv1.Cluster) error {
	if err := r.loadOnce(ctx, cluster.Namespace); err != nil {
		return err
	}
	ledger := &r.States.Ledger
	if !ledger.NeedsHome(cluster) {
		ledger.Admit(cluster, "")
		return nil
	}
	// The Clusters of a restore share one reading of their new Home.
	home := r.homes.Get(wholeNamespace(cluster.Namespace))
	if home == "" || home == ledger.Get(client.ObjectKeyFromObject(cluster)).Home {
		var err error
		if home, _, err = r.readHome(ctx, cluster.Namespace); err != nil {
			return err
		}
	}
	ledger.Admit(cluster, home)
	return nil
}

// loadOnce reads a namespace's Book before its first Cluster is admitted. After a failure, the next call tries again.
func (r *ledgerReconciler) loadOnce(ctx context.Context, namespace string) error {
	load, _ := r.loads.LoadOrStore(namespace, sync.OnceValue(func() error {
		_, _, err := r.load(ctx, namespace)
		if err != nil {
			r.loads.Delete(namespace)
		}
		return err
	}))
	return load.(func() error)()
}

// load merges a namespace's stored Book into the ledger, and returns it with its Secret. That has no resourceVersion if it does not exist.
func (r *ledgerReconciler) load(ctx context.Context, namespace string) (tokens.Book, *corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Identity.Namespace, Name: bookPrefix + namespace}}
	key := client.ObjectKeyFromObject(secret)
	if err := r.uncached.Get(ctx, key, secret); apierrors.IsNotFound(err) {
		return nil, secret, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("reading the Secret %s: %w", key, err)
	}
	book, err := tokens.Decode(secret.Data[bookKey])
	if err != nil {
		return nil, nil, fmt.Errorf("the Secret %s is damaged (%w): put it back from a backup, or delete it, "+
			"and the hub forgets which tokens died with deleted Clusters", key, err)
	}
	r.States.Ledger.Merge(namespace, book)
	return book, secret, nil
}

// readHome returns the Home of a namespace's Clusters. tornDown says that the namespace or the CRD is gone, or is being deleted.
func (r *ledgerReconciler) readHome(ctx context.Context, namespace string) (home tokens.Home, tornDown bool, err error) {
	for _, container := range []*metav1.PartialObjectMetadata{reconciler.NamespaceMetadata(namespace), reconciler.CRDMetadata(fleetv1.ClusterCRD)} {
		if err := r.uncached.Get(ctx, client.ObjectKeyFromObject(container), container); client.IgnoreNotFound(err) != nil {
			return "", false, fmt.Errorf("reading %s, to tell a restored Cluster from a new one: %w", container.Name, err)
		}
		home += tokens.Home(fmt.Sprintf("%.8s", container.UID))
		tornDown = tornDown || container.UID == "" || container.DeletionTimestamp != nil
	}
	if !tornDown {
		r.homes.Set(wholeNamespace(namespace), home)
	}
	return home, tornDown, nil
}

// Reconcile writes a namespace's Book, if the ledger knows more than the Secret.
func (r *ledgerReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace := request.Namespace
	stored, secret, err := r.load(ctx, namespace)
	if err == nil {
		err = r.settle(ctx, namespace)
	}
	book := r.States.Ledger.Book(namespace)
	if err != nil || maps.Equal(book, stored) {
		return reconcile.Result{}, err
	}

	metav1.SetMetaDataLabel(&secret.ObjectMeta, fleetv1.ComponentLabel, bookComponent)
	secret.Data = map[string][]byte{bookKey: book.Encode()}
	writer := client.FieldOwner(statuswriter.FieldManager(r.options.Name))
	if secret.ResourceVersion == "" {
		err = r.client.Create(ctx, secret, writer)
	} else {
		err = r.client.Update(ctx, secret, writer)
	}
	// The write that conflicted with this one triggers another reconcile.
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return reconcile.Result{}, fmt.Errorf("writing the Secret %s, which has the %d names that Clusters have had: %w", secret.Name, len(book), err)
	}
	return reconcile.Result{}, nil
}

// settle gives new names their Home, and marks the names whose Cluster has been deleted. It reads the Home after the cache,
// so a Cluster that went with its Home is never taken for one that was deleted by itself.
func (r *ledgerReconciler) settle(ctx context.Context, namespace string) error {
	if !r.options.Covers(namespace) {
		return nil
	}
	unsettled, exists := r.States.Ledger.Book(namespace), map[string]bool{}
	var cluster fleetv1.Cluster
	maps.DeleteFunc(unsettled, func(name string, known tokens.Name) bool {
		err := r.cache.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, &cluster, client.UnsafeDisableDeepCopy)
		exists[name] = !apierrors.IsNotFound(err)
		return known.Deleted || known.MissingSince != 0 || exists[name] && known.Home != ""
	})
	if len(unsettled) == 0 {
		return nil
	}
	home, tornDown, err := r.readHome(ctx, namespace)
	if err != nil || tornDown {
		return err
	}
	for name, known := range unsettled {
		r.States.Ledger.Settle(types.NamespacedName{Namespace: namespace, Name: name}, known, exists[name], home, time.Now())
	}
	return nil
}
