package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/manifests"
)

// fieldManager is the name under which tenderctl writes.
const fieldManager = "tenderctl"

// Fleet is a client for the Clusters and SyncedObjects of one namespace of the hub.
type Fleet struct {
	client.WithWatch
	// Namespace is empty for all namespaces.
	Namespace string
	// Freshness says whether a manager keeps the statuses up to date.
	Freshness *freshness.Checker
}

// NewClient returns a client for the hub that writes under tenderctl's name.
func NewClient(hub *rest.Config) (client.WithWatch, error) {
	return client.NewWithWatch(hub, client.Options{Scheme: scheme.New(), FieldOwner: fieldManager})
}

// Connect returns the fleet of a namespace, once it has checked that the hub has a Tender that this one can work with.
func Connect(hub *rest.Config, namespace string) (f Fleet, err error) {
	f.Namespace = namespace
	if f.WithWatch, err = NewClient(hub); err != nil {
		return f, err
	}
	if err := checkVersion(f.RESTMapper()); err != nil {
		return f, err
	}
	f.Freshness, err = freshness.NewChecker(hub, manifests.Namespace)
	return f, err
}

// checkVersion goes by the kinds that the hub serves, because every user may find those out.
func checkVersion(hub meta.RESTMapper) error {
	for _, kind := range []string{
		fleetv1.ClusterKind, fleetv1.SyncedObjectKind, fleetv1.SyncedObjectRevisionKind, fleetv1.RolloutStrategyKind, fleetv1.RolloutRequestKind,
	} {
		_, err := hub.RESTMapping(fleetv1.GroupVersion.WithKind(kind).GroupKind())
		switch missing := meta.IsNoMatchError(err); {
		case missing && kind == fleetv1.ClusterKind: // It is easy to be in the context of a member cluster by mistake.
			return errors.New("this is not a hub, because it has no Cluster kind: " +
				"name the hub with --context, or install Tender with `tenderctl init`")
		case missing:
			return fmt.Errorf("the hub's Tender is older than this tenderctl, and has no %s kind: see `tenderctl upgrade plan`", kind)
		case err != nil:
			return fmt.Errorf("reaching the hub: %w", err)
		}
	}
	return nil
}

// In returns the fleet of another namespace.
func (f Fleet) In(namespace string) Fleet {
	f.Namespace = namespace
	return f
}

// Key names an object of the fleet's namespace.
func (f Fleet) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: f.Namespace, Name: name}
}

// Find reads a Cluster or a SyncedObject. If it does not exist, the error suggests a similar name or another namespace.
func (f Fleet) Find(ctx context.Context, name string, obj client.Object) error {
	err := f.Get(ctx, f.Key(name), obj)
	if !apierrors.IsNotFound(err) {
		return err
	}
	gvk, err := f.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	return f.NotFound(ctx, gvk.Kind, name)
}

// NotFound returns the error for an object that does not exist.
func (f Fleet) NotFound(ctx context.Context, kind, name string) error {
	missing := fmt.Sprintf("there is no %s %q in namespace %s", kind, name, f.Namespace)
	// The suggestion is optional, so it does not matter if the user may not list.
	everywhere, _ := f.In(metav1.NamespaceAll).Metadata(ctx, kind)
	if i := slices.IndexFunc(everywhere, func(other metav1.PartialObjectMetadata) bool { return other.Name == name }); i >= 0 {
		return fmt.Errorf("%s: did you mean --namespace %s?", missing, everywhere[i].Namespace)
	}
	nearest, distance := "", 3
	for _, other := range everywhere {
		if d := levenshtein.ComputeDistance(name, other.Name); d < distance && other.Namespace == f.Namespace {
			nearest, distance = other.Name, d
		}
	}
	if nearest != "" {
		return fmt.Errorf("%s: did you mean %s?", missing, nearest)
	}
	return errors.New(missing)
}

// Metadata lists the objects of a kind without their specs, which can be large.
func (f Fleet) Metadata(ctx context.Context, kind string) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(kind + "List"))
	err := f.List(ctx, list, client.InNamespace(f.Namespace))
	return list.Items, err
}

// Managers returns those that are responsible for the namespace, as far as the user may find them.
func (f Fleet) Managers(ctx context.Context) ([]freshness.Manager, error) {
	managers, _, err := f.Freshness.Managers(ctx)
	return slices.DeleteFunc(managers, func(manager freshness.Manager) bool { return !manager.Watches(f.Namespace) }), err
}
