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

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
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

// need is what is to be done to one resource in one namespace.
type need struct {
	resource  schema.GroupResource
	namespace string
	verbs     string
}

// resolve finds the resource of each object, on the hub or among the CRDs that
// come with it, and puts a namespaced object with no namespace in the manager's.
func (i *Installer) resolve(objects []*unstructured.Unstructured) ([]need, error) {
	coming := map[schema.GroupVersionKind]*apiextensionsv1.CustomResourceDefinition{}
	for _, obj := range objects {
		if refOf(obj).isCRD() {
			crd, err := typedCRD(obj)
			if err != nil {
				return nil, err
			}
			for _, version := range crd.Spec.Versions {
				coming[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}] = crd
			}
		}
	}
	var needs []need
	var errs []error
	for _, obj := range objects {
		gvk, resource, namespaced := obj.GroupVersionKind(), "", false
		if crd := coming[gvk]; crd != nil {
			resource, namespaced = crd.Spec.Names.Plural, crd.Spec.Scope == apiextensionsv1.NamespaceScoped
		} else if mapping, err := i.Client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version); err == nil {
			resource, namespaced = mapping.Resource.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace
		} else if isAbsent(err) {
			errs = append(errs, fmt.Errorf("the hub has no kind %s in %s, which %s needs: install what provides it first", gvk.Kind, gvk.GroupVersion(), refOf(obj)))
			continue
		} else {
			return nil, err
		}
		if !namespaced {
			obj.SetNamespace("")
		} else if obj.GetNamespace() == "" {
			obj.SetNamespace(i.Namespace)
		}
		needs = append(needs, need{schema.GroupResource{Group: gvk.Group, Resource: resource}, obj.GetNamespace(), "get create patch"})
	}
	return needs, errors.Join(errs...)
}

// checkPermissions names all that the user may not do.
func (i *Installer) checkPermissions(ctx context.Context, needs []need) error {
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
			ok, err := allowed(authorizationv1.ResourceAttributes{Group: need.resource.Group, Resource: need.resource.Resource, Namespace: need.namespace, Verb: verb})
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

// checkNamespaces finds the objects whose namespace neither exists nor comes with them, or is on its way out.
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

// overlaps names the other managers that would look after the same Clusters as one with this cache.
func (i *Installer) overlaps(ctx context.Context, ours configv1.Cache, all records) ([]string, error) {
	var found []string
	for _, other := range all {
		if other.provider != "" || other.namespace == i.Namespace {
			continue
		}
		stored, err := i.readConfig(ctx, other)
		if err != nil {
			return nil, err
		}
		loaded, err := i.Release.Loader.Load([]byte(stored.text))
		if err != nil {
			continue // It is for another release, or mid-edit: there is no telling.
		}
		if what := overlap(ours, loaded.Config.Cache); what != "" {
			found = append(found, fmt.Sprintf("%s looks after %s too: give each manager its own cache.namespaces", other, what))
		}
	}
	return found, nil
}

func overlap(a, b configv1.Cache) string {
	both := slices.DeleteFunc(slices.Clone(a.Namespaces), func(name string) bool { return !slices.Contains(b.Namespaces, name) })
	switch {
	case a.WatchFilter != "" && b.WatchFilter != "" && a.WatchFilter != b.WatchFilter:
		return ""
	case len(a.Namespaces) == 0 && len(b.Namespaces) == 0:
		return "every namespace"
	case len(a.Namespaces) == 0 || len(b.Namespaces) == 0:
		return abridge(slices.Concat(a.Namespaces, b.Namespaces))
	}
	return abridge(both)
}
