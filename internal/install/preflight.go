package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// oldestKubernetes is the first release in which a webhook's matchConditions are stable.
const oldestKubernetes = "v1.30"

func (i *Installer) checkServer() error {
	info, err := i.Discovery.ServerVersion()
	if err != nil {
		return fmt.Errorf("reaching the hub: %w", err)
	}
	running, err := utilversion.ParseGeneric(info.GitVersion)
	if err != nil {
		return fmt.Errorf("reading the hub's version: %w", err)
	}
	if running.LessThan(utilversion.MustParseGeneric(oldestKubernetes)) {
		return fmt.Errorf("the hub runs Kubernetes %s, and Tender needs %s or later", info.GitVersion, oldestKubernetes)
	}
	return nil
}

// resolveResources returns the permissions needed to apply the objects. It looks up each kind among the bundled CRDs or on the hub, and puts a
// namespaced object that has no namespace into the manager's.
func (i *Installer) resolveResources(objects []*unstructured.Unstructured) ([]permission, error) {
	bundledCRDs := map[schema.GroupVersionKind]*apiextensionsv1.CustomResourceDefinition{}
	for _, obj := range objects {
		if refOf(obj).isCRD() {
			crd, err := typedCRD(obj)
			if err != nil {
				return nil, err
			}
			for _, version := range crd.Spec.Versions {
				bundledCRDs[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}] = crd
			}
		}
	}
	var needs []permission
	var errs []error
	for _, obj := range objects {
		gvk, resource, namespaced := obj.GroupVersionKind(), "", false
		if crd := bundledCRDs[gvk]; crd != nil {
			resource, namespaced = crd.Spec.Names.Plural, crd.Spec.Scope == apiextensionsv1.NamespaceScoped
		} else if mapping, err := i.Client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version); err == nil {
			resource, namespaced = mapping.Resource.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace
		} else if isAbsent(err) {
			errs = append(errs, fmt.Errorf("the hub has no kind %s in %s, which %s needs: install what provides it first",
				gvk.Kind, gvk.GroupVersion(), refOf(obj)))
			continue
		} else {
			return nil, err
		}
		if !namespaced {
			obj.SetNamespace("")
		} else if obj.GetNamespace() == "" {
			obj.SetNamespace(i.Namespace)
		}
		needs = append(needs, permission{schema.GroupResource{Group: gvk.Group, Resource: resource}, obj.GetNamespace(), "get create patch"})
	}
	return needs, errors.Join(errs...)
}

// checkNamespaces refuses objects whose namespace is being deleted, or neither exists nor is among the objects.
func (i *Installer) checkNamespaces(ctx context.Context, objects []*unstructured.Unstructured) error {
	refs, checked := refsOf(objects), map[string]bool{"": true}
	var errs []error
	for _, ref := range refs {
		if checked[ref.Namespace] {
			continue
		}
		checked[ref.Namespace] = true
		namespace := coreRef("Namespace", "", ref.Namespace)
		switch live, err := i.get(ctx, namespace); {
		case err != nil:
			return err
		case live == nil && !slices.Contains(refs, namespace):
			errs = append(errs, fmt.Errorf("%s is in a namespace that does not exist: create it, or add it to the bundle", ref))
		case live != nil && live.GetDeletionTimestamp() != nil:
			errs = append(errs, fmt.Errorf("%s is being deleted: wait until it is gone", namespace))
		}
	}
	return errors.Join(errs...)
}
