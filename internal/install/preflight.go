package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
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

// permission is a list of verbs, separated by spaces, that the user needs on one resource in one namespace.
type permission struct {
	resource  schema.GroupResource
	namespace string
	verbs     string
}

// checkAccess checks that the hub serves every kind that is to be installed, and that the user may write it.
func (i *Installer) checkAccess(ctx context.Context, options Options, upgrade bool) error {
	objects, err := i.Distribution.shippedObjects(i.Namespace)
	if err != nil {
		return err
	}
	for _, provider := range options.Providers {
		objects = append(objects, provider.Objects...)
	}
	needs, err := i.resolveResources(objects)
	if upgrade {
		for n := range needs {
			needs[n].verbs += " delete"
		}
	}
	configMaps := schema.GroupResource{Resource: "configmaps"}
	needs = append(needs, permission{configMaps, i.Namespace, "get create update patch"}, permission{configMaps, "", "list"},
		permission{schema.GroupResource{Resource: "pods"}, i.Namespace, "list"})
	return errors.Join(err, i.checkPermissions(ctx, needs))
}

// checkPermissions returns an error that lists every permission which the user lacks.
func (i *Installer) checkPermissions(ctx context.Context, needs []permission) error {
	allowed := func(attributes authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
		if err := i.Client.Create(ctx, review); err != nil {
			return false, fmt.Errorf("checking your permissions: %w", err)
		}
		return review.Status.Allowed, nil
	}
	if admin, err := allowed(authorizationv1.ResourceAttributes{Group: "*", Resource: "*", Verb: "*"}); admin || err != nil {
		return err
	}
	var lines []string
	for n, need := range needs {
		if slices.Contains(needs[:n], need) {
			continue
		}
		var denied []string
		for verb := range strings.FieldsSeq(need.verbs) {
			ok, err := allowed(authorizationv1.ResourceAttributes{
				Group: need.resource.Group, Resource: need.resource.Resource, Namespace: need.namespace, Verb: verb,
			})
			if err != nil {
				return err
			} else if !ok {
				denied = append(denied, verb)
			}
		}
		if len(denied) > 0 {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("  %s %s in %s", strings.Join(denied, ", "), need.resource, need.namespace), " in "))
		}
	}
	if len(lines) > 0 {
		return fmt.Errorf("you lack these permissions on the hub; run this as a cluster administrator:\n%s", strings.Join(lines, "\n"))
	}
	return nil
}
