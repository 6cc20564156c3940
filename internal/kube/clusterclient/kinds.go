// Package clusterclient runs controllers of Clusters. It gives them a client that remembers which objects they read for each Cluster,
// and reconciles the Cluster again when one of those changes. The objects' CRDs need not exist when the manager starts.
package clusterclient

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch

// Definition describes a kind that the hub serves.
type Definition struct {
	// CRD is the name of the kind's CRD, and Labels are that CRD's labels. A built-in kind has neither.
	CRD    string
	Labels map[string]string
	// Resource is the kind's plural name.
	Resource string
	// Versions are the served versions.
	Versions   []string
	Namespaced bool
}

// MissingCRDError reports that the hub does not serve a kind, or not at the requested version.
type MissingCRDError struct{ Kind schema.GroupVersionKind }

func (e *MissingCRDError) Error() string {
	group := strings.TrimSuffix(e.Kind.Group+"/"+e.Kind.Version, "/")
	return fmt.Sprintf("the hub has no CRD for %s in %s", e.Kind.Kind, group)
}

// Unwrap makes meta.IsNoMatchError recognize the error, as it does when the API server is asked for such a kind.
func (e *MissingCRDError) Unwrap() error {
	return &meta.NoKindMatchError{GroupKind: e.Kind.GroupKind()}
}

// KindCache looks up kinds, and starts to cache the objects of each when they are first read. The controllers of a manager share one.
type KindCache struct {
	mgr     ctrl.Manager
	options func() cache.Options

	// trackers has one entry for each controller. It does not change after the manager starts, so it needs no lock.
	trackers []*tracker

	mu sync.Mutex
	// definitions has nil for a kind that is known to be missing.
	definitions map[schema.GroupKind]*Definition
	stores      map[schema.GroupVersionKind]*store
}

// NewKindCache returns a KindCache whose caches have the given options, and stop when mgr stops.
func NewKindCache(mgr ctrl.Manager, options func() cache.Options) *KindCache {
	return &KindCache{mgr: mgr, options: options, definitions: map[schema.GroupKind]*Definition{}, stores: map[schema.GroupVersionKind]*store{}}
}

func (k *KindCache) definition(ctx context.Context, kind schema.GroupKind) (*Definition, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.definitionLocked(ctx, kind)
}

func (k *KindCache) definitionLocked(ctx context.Context, kind schema.GroupKind) (*Definition, error) {
	definition, known := k.definitions[kind]
	if !known {
		var err error
		if definition, err = k.lookUp(ctx, kind); err != nil {
			return nil, fmt.Errorf("looking up the kind %s: %w", kind, err)
		}
		k.definitions[kind] = definition
	}
	if definition == nil {
		return nil, &MissingCRDError{Kind: kind.WithVersion("")}
	}
	return definition, nil
}

// lookUp returns nil if the kind does not exist. It reads CRDs rather than discovery, which lags behind them and lacks their labels.
func (k *KindCache) lookUp(ctx context.Context, kind schema.GroupKind) (*Definition, error) {
	crds := &metav1.PartialObjectMetadataList{TypeMeta: reconciler.CRDMetadata("").TypeMeta}
	if err := k.mgr.GetCache().List(ctx, crds, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	// A CRD's metadata does not name its kind, and a whole CRD may be large. So read first those whose plural resembles the kind.
	var likely, others []string
	for _, crd := range crds.Items {
		if plural, group, _ := strings.Cut(crd.Name, "."); group == kind.Group && strings.HasPrefix(plural, strings.ToLower(kind.Kind)) {
			likely = append(likely, crd.Name)
		} else if group == kind.Group {
			others = append(others, crd.Name)
		}
	}
	for _, name := range slices.Concat(likely, others) {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		err := k.mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: name}, crd)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil && crd.Spec.Names.Kind == kind.Kind && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			return definitionOf(crd), nil
		}
	}
	return k.builtIn(kind)
}

func definitionOf(crd *apiextensionsv1.CustomResourceDefinition) *Definition {
	definition := &Definition{
		CRD: crd.Name, Labels: crd.Labels, Resource: crd.Spec.Names.Plural, Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}
	for _, version := range crd.Spec.Versions {
		if version.Served {
			definition.Versions = append(definition.Versions, version.Name)
		}
	}
	return definition
}

// builtIn returns the definition of one of Kubernetes' own kinds, or nil for any other.
func (k *KindCache) builtIn(kind schema.GroupKind) (*Definition, error) {
	if len(k.mgr.GetScheme().VersionsForGroupKind(kind)) == 0 {
		return nil, nil
	}
	mappings, err := k.mgr.GetRESTMapper().RESTMappings(kind)
	if err != nil {
		return nil, err
	}
	definition := &Definition{Resource: mappings[0].Resource.Resource, Namespaced: mappings[0].Scope.Name() == meta.RESTScopeNameNamespace}
	for _, mapping := range mappings {
		definition.Versions = append(definition.Versions, mapping.GroupVersionKind.Version)
	}
	return definition, nil
}

// store returns the cache of a kind, and starts it if necessary.
func (k *KindCache) store(ctx context.Context, kind schema.GroupVersionKind) (*store, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.stores[kind]; s != nil {
		return s, nil
	}
	definition, err := k.definitionLocked(ctx, kind.GroupKind())
	if err != nil {
		return nil, err
	}
	if !slices.Contains(definition.Versions, kind.Version) {
		return nil, &MissingCRDError{Kind: kind}
	}
	s, err := k.startStore(ctx, kind, definition)
	if err != nil {
		return nil, fmt.Errorf("starting to watch %s: %w", kind.GroupKind(), err)
	}
	k.stores[kind] = s
	return s, nil
}

// crdChanged forgets the definitions in a CRD's group. If the served versions may have changed, it also stops the CRD's caches,
// which would otherwise keep asking for a version that no longer exists.
func (k *KindCache) crdChanged(name string, versionsMayDiffer bool) {
	_, group, _ := strings.Cut(name, ".")
	k.mu.Lock()
	maps.DeleteFunc(k.definitions, func(kind schema.GroupKind, _ *Definition) bool { return kind.Group == group })
	for kind, s := range k.stores {
		if versionsMayDiffer && s.crd == name {
			s.stop()
			delete(k.stores, kind)
		}
	}
	k.mu.Unlock()
	k.groupChanged(group)
}

func (k *KindCache) groupChanged(group string) {
	for _, tracker := range k.trackers {
		tracker.groupChanged(group)
	}
}
