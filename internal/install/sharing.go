package install

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/display"
)

// checkShared compares an object with what other managers and providers have installed. It returns a reason if the object must not be applied.
// others are those of all the records that this command does not write.
func (i *Installer) checkShared(s step, all, others records) (reason string, err error) {
	ref := refOf(s.obj)
	other, used := others.userOf(ref)
	switch {
	case ref.isCRD() && s.by.provider == "":
		for _, r := range others {
			if isNewer(r.version, i.Distribution.Version) {
				return fmt.Sprintf("%s runs %s", r, r.version), nil
			}
		}
	case ref.isCRD() && s.live != nil:
		// A provider may change a CRD only if it installed it, and nobody else uses it.
		recorded := slices.ContainsFunc(all.without(others...), func(r record) bool { return slices.Contains(r.objects, ref) })
		switch difference := crdDifference(s.live, s.obj); {
		case used && difference == "":
			return "shared with " + other.String(), nil
		case used:
			return "", fmt.Errorf("%s ships a different %s (%s) from the one that %s uses: "+
				"use releases whose copies are equal, and upgrade them in one command", s.by, ref, difference, other)
		case difference != "" && !recorded && s.live.GetLabels()[providerLabel] != s.by.provider:
			return "", fmt.Errorf("%s ships a different %s (%s) from the one on the hub, which it did not install: "+
				"take it out of the bundle or, if it is this provider's, run `kubectl label --overwrite crd %s %s=%s`",
				s.by, ref, difference, ref.Name, providerLabel, s.by.provider)
		}
	case used && !ref.isCRD() && !ref.isNamespace() && other.provider != s.by.provider:
		return "", fmt.Errorf("%s ships %s, which %s installed: only a CRD or a Namespace can be shared", s.by, ref, other)
	}
	return "", nil
}

func typedCRD(obj *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, crd); err != nil {
		return nil, fmt.Errorf("reading %s: %w", refOf(obj), err)
	}
	return crd, nil
}

// crdDifference names the fields in which the specs of two CRDs differ. It ignores defaults and an injected CA bundle.
func crdDifference(a, b *unstructured.Unstructured) string {
	var specs []any
	for _, obj := range []*unstructured.Unstructured{a, b} {
		crd, err := typedCRD(obj)
		if err != nil {
			return err.Error()
		}
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
		if webhook := crd.Spec.Conversion.Webhook; webhook != nil && webhook.ClientConfig != nil {
			webhook.ClientConfig.CABundle = nil
		}
		spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&crd.Spec)
		if err != nil {
			return err.Error()
		}
		specs = append(specs, spec)
	}
	var paths []string
	for _, change := range diffFields("spec", specs[0], specs[1]) {
		paths = append(paths, change.Path)
	}
	return display.SomeNames(slices.Compact(paths), namesShown)
}

// findOverlappingManagers returns a message for each other manager that would watch some of the same namespaces as one with these cache
// settings.
func (i *Installer) findOverlappingManagers(ctx context.Context, ours configv1.Cache, all records) ([]string, error) {
	var found []string
	for _, other := range all {
		if other.provider != "" || other.namespace == i.Namespace {
			continue
		}
		stored, err := i.readConfig(ctx, other)
		if err != nil {
			return nil, err
		}
		loaded, err := i.Distribution.Loader.Load([]byte(stored.text))
		if err != nil {
			continue // A configuration that is missing, invalid or for another release cannot be compared.
		}
		if what := overlap(ours, loaded.Config.Cache); what != "" {
			found = append(found, fmt.Sprintf("%s looks after %s too: give each manager its own cache.namespaces", other, what))
		}
	}
	return found, nil
}

// overlap names the namespaces that two managers both watch. It is empty if there are none.
// Watch filters make no difference, because they divide only the Clusters, and a SyncedObject has one status and one rollout.
func overlap(a, b configv1.Cache) string {
	both := slices.DeleteFunc(slices.Clone(a.Namespaces), func(name string) bool { return !slices.Contains(b.Namespaces, name) })
	switch {
	case len(a.Namespaces) == 0 && len(b.Namespaces) == 0:
		return "every namespace"
	case len(a.Namespaces) == 0 || len(b.Namespaces) == 0:
		return display.SomeNames(slices.Concat(a.Namespaces, b.Namespaces), namesShown)
	}
	return display.SomeNames(both, namesShown)
}
