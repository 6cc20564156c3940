package delivery

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// What happens to one cluster, such as a revocation, goes before what happens to all.
const (
	one  = 0
	many = -10
)

func (p *publisher) setup(mgr ctrl.Manager) error {
	if err := mgr.Add(reconciler.AfterWarmup(p.sweep)); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named(p.fleet.Name).WithOptions(p.fleet.Controller).
		Watches(&fleetv1.Cluster{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) {
				reconciler.Enqueue(queue, one, 0, client.ObjectKeyFromObject(e.Object))
			},
			UpdateFunc: p.onCluster,
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) {
				reconciler.Enqueue(queue, one, 0, client.ObjectKeyFromObject(e.Object))
			},
		}).
		WatchesRawSource(p.Sources.Source(p.onSyncedObject)).
		WatchesRawSource(source.Kind(p.Syncable, client.Object(&corev1.Secret{}), handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, queue reconciler.Queue) {
				if !e.IsInInitialList {
					p.onSecret(ctx, e.Object, queue)
				}
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue reconciler.Queue) {
				if e.ObjectOld.GetResourceVersion() != e.ObjectNew.GetResourceVersion() {
					p.onSecret(ctx, e.ObjectNew, queue)
				}
			},
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, queue reconciler.Queue) {
				p.onSecret(ctx, e.Object, queue)
			},
		})).
		WatchesRawSource(p.fleet.OnReload(p.enqueueAll)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			p.Identity.Changes.Subscribe(ctx, func(struct{}) { go p.enqueueAll(ctx, queue) })
			p.States.Changes.Subscribe(ctx, func(change *state.Change) {
				if change.Reindex {
					reconciler.Enqueue(queue, one, 0, change.Cluster)
				}
			})
			return nil
		})).
		Complete(p)
}

// onCluster passes over changes of status, of which a rollout makes thousands.
func (p *publisher) onCluster(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
	before, after := e.ObjectOld, e.ObjectNew
	switch key := client.ObjectKeyFromObject(after); {
	case before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID() || !maps.Equal(before.GetLabels(), after.GetLabels()):
		reconciler.Enqueue(queue, one, 0, key)
	case before.GetResourceVersion() == after.GetResourceVersion(): // cache.syncPeriod
		reconciler.Enqueue(queue, handler.LowPriority, 0, key)
	}
}

func (p *publisher) onSyncedObject(ctx context.Context, change sourcecache.Change, queue reconciler.Queue) {
	if names, ok := change.OnlyClusters(); ok {
		for _, name := range names {
			reconciler.Enqueue(queue, one, 0, types.NamespacedName{Namespace: change.Namespace, Name: name})
		}
		return
	}
	p.enqueueWhere(ctx, queue, change.Namespace, func(cluster *fleetv1.Cluster) bool {
		for _, entry := range []*sourcecache.Entry{change.Old, change.New} {
			// An invalid one may hold clusters that it cannot be said to select.
			if entry != nil && (entry.Err != nil || entry.Selects(cluster)) {
				return true
			}
		}
		record, _ := p.States.Get(client.ObjectKeyFromObject(cluster))
		return record.Built.IsZero() || record.From(change.Name) != nil
	})
}

func (p *publisher) onSecret(ctx context.Context, secret client.Object, queue reconciler.Queue) {
	for _, entry := range p.Sources.Copying(client.ObjectKeyFromObject(secret)) {
		if entry.ClusterName != "" {
			reconciler.Enqueue(queue, one, 0, types.NamespacedName{Namespace: secret.GetNamespace(), Name: entry.ClusterName})
			continue
		}
		p.enqueueWhere(ctx, queue, secret.GetNamespace(), func(cluster *fleetv1.Cluster) bool {
			return entry.Selects(cluster) && entry.Copies(secret.GetName(), cluster)
		})
	}
}

func (p *publisher) enqueueAll(ctx context.Context, queue reconciler.Queue) {
	p.enqueueWhere(ctx, queue, "", func(*fleetv1.Cluster) bool { return true })
}

func (p *publisher) enqueueWhere(ctx context.Context, queue reconciler.Queue, namespace string, affected func(*fleetv1.Cluster) bool) {
	clusters, err := p.fleet.Clusters(ctx, p.fleet.cache, namespace)
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not find the Clusters that a change affects")
	}
	var keys []types.NamespacedName
	for i := range clusters {
		if affected(&clusters[i]) {
			keys = append(keys, client.ObjectKeyFromObject(&clusters[i]))
		}
	}
	reconciler.Enqueue(queue, many, 0, keys...)
}

// sweep first lets go of the clusters that left while no controller was watching,
// or that a new configuration leaves out. Then it looks for those that have gone silent.
func (p *publisher) sweep(ctx context.Context) error {
	gone := map[types.NamespacedName]bool{}
	p.States.Each(func(key types.NamespacedName, _ *state.Record) { gone[key] = true })
	clusters, err := p.fleet.Clusters(ctx, p.fleet.cache, "")
	if err != nil && ctx.Err() == nil {
		return err
	}
	for i := range clusters {
		delete(gone, client.ObjectKeyFromObject(&clusters[i]))
	}
	for key := range gone {
		if cluster, _ := p.fleet.get(ctx, key); cluster == nil && ctx.Err() == nil {
			p.withdraw(key)
		}
	}
	for tick := time.Tick(time.Second); ; p.States.Sweep() {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
