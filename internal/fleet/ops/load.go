package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Query says which of a fleet's objects to load or to follow. A kind whose Filter is nil is not read.
type Query struct{ Clusters, SyncedObjects *Filter }

// Filter picks some objects of one kind. The zero Filter picks them all.
type Filter struct {
	Name   string
	Labels labels.Selector
	// Optional says that a user who may not read the objects gets none, in place of an error.
	Optional bool
}

// Written picks the SyncedObjects that users wrote. The Clusters' statuses tell all about the many that Tender generates.
func Written() *Filter { return &Filter{Labels: view.WrittenByUsers()} }

func (f *Filter) in(namespace string) *client.ListOptions {
	options := &client.ListOptions{Namespace: namespace, LabelSelector: f.Labels}
	if f.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, f.Name)
	}
	return options
}

// State is the answer to a Query, in order of namespace and name. It may share memory with a watch.
type State struct {
	Clusters      []fleetv1.Cluster
	SyncedObjects []fleetv1.SyncedObject
}

// Load answers a query once. A name that does not exist gives no object, and no error.
func (f Fleet) Load(ctx context.Context, query Query) (State, error) {
	var (
		clusters fleetv1.ClusterList
		objects  fleetv1.SyncedObjectList
	)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error { return read(ctx, f, query.Clusters, "Clusters", &clusters, &clusters.Items) })
	reads.Go(func() error { return read(ctx, f, query.SyncedObjects, "SyncedObjects", &objects, &objects.Items) })
	err := reads.Wait()
	slices.SortFunc(clusters.Items, func(a, b fleetv1.Cluster) int { return inOrder(&a, &b) })
	slices.SortFunc(objects.Items, func(a, b fleetv1.SyncedObject) int { return inOrder(&a, &b) })
	return State{Clusters: clusters.Items, SyncedObjects: objects.Items}, err
}

func inOrder(a, b metav1.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// PointerTo is the pointer to a kind's struct.
type PointerTo[T any] interface {
	*T
	client.Object
}

// byName indexes the objects of one namespace.
func byName[T any, P PointerTo[T]](objects []T) map[string]*T {
	index := make(map[string]*T, len(objects))
	for i := range objects {
		index[P(&objects[i]).GetName()] = &objects[i]
	}
	return index
}

// read fills in the items of a list. One object is read by its name, which needs no right to list.
func read[T any, P PointerTo[T]](ctx context.Context, f Fleet, filter *Filter, what string, list client.ObjectList, items *[]T) (err error) {
	var named T
	switch {
	case filter == nil:
		return nil
	case filter.Name == "":
		err = f.List(ctx, list, filter.in(f.Namespace))
	default:
		if err = f.Get(ctx, f.Key(filter.Name), P(&named)); err == nil {
			*items = []T{named}
		}
		err = client.IgnoreNotFound(err)
	}
	if err == nil || filter.Optional && apierrors.IsForbidden(err) {
		return nil
	}
	return fmt.Errorf("reading the %s: %w", what, err)
}

// ListClusters loads the Clusters that have some labels.
func (f Fleet) ListClusters(ctx context.Context, selector labels.Selector) ([]fleetv1.Cluster, error) {
	state, err := f.Load(ctx, Query{Clusters: &Filter{Labels: selector}})
	return state.Clusters, err
}

// Status is a State as a person should see it: with the offers that the Clusters' statuses do not show yet, and whether it is stale.
type Status struct {
	State
	Freshness freshness.Report
}

func (f Fleet) statusOf(ctx context.Context, state State) Status {
	view.AddPendingOffers(state.Clusters, state.SyncedObjects)
	return Status{State: state, Freshness: f.CheckFreshness(ctx, state.Clusters, state.SyncedObjects)}
}

// LoadStatus is Load for showing to a person.
func (f Fleet) LoadStatus(ctx context.Context, query Query) (Status, error) {
	state, err := f.Load(ctx, query)
	if err != nil {
		return Status{}, err
	}
	return f.statusOf(ctx, state), nil
}

// LoadCluster returns the Status of one Cluster, with the SyncedObjects that users wrote and those that Tender generates for it.
func (f Fleet) LoadCluster(ctx context.Context, name string) (Status, error) {
	var cluster fleetv1.Cluster
	if err := f.Find(ctx, name, &cluster); err != nil {
		return Status{}, err
	}
	written, err := f.Load(ctx, Query{SyncedObjects: Written()})
	if err != nil {
		return Status{}, err
	}
	own, err := f.Load(ctx, Query{SyncedObjects: &Filter{Labels: labels.Set{fleetv1.ClusterLabel: name}.AsSelector()}})
	if err != nil {
		return Status{}, err
	}
	objects := slices.Concat(
		slices.DeleteFunc(written.SyncedObjects, func(so fleetv1.SyncedObject) bool { return so.IsGenerated() }),
		slices.DeleteFunc(own.SyncedObjects, func(so fleetv1.SyncedObject) bool { return !so.IsGenerated() }))
	return f.statusOf(ctx, State{Clusters: []fleetv1.Cluster{cluster}, SyncedObjects: objects}), nil
}

// CheckFreshness says whether a manager keeps the statuses of these objects, and of the fleet's namespace, up to date.
func (f Fleet) CheckFreshness(ctx context.Context, clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject) freshness.Report {
	namespaces := []string{f.Namespace}
	for i := range objects {
		namespaces = append(namespaces, objects[i].Namespace)
	}
	return f.Freshness.Fleet(ctx, clusters, namespaces...)
}
