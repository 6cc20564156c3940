package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// bundle is what one owner is about to install, and its record afterwards.
type bundle struct {
	record  record
	objects []*unstructured.Unstructured
}

// combine returns each object of the bundles once. They may share a Namespace, and a CRD if their copies are equal.
func combine(bundles []bundle) ([]*unstructured.Unstructured, error) {
	type shipment struct {
		by  owner
		obj *unstructured.Unstructured
	}
	seen := map[Ref]shipment{}
	var objects []*unstructured.Unstructured
	var errs []error
	for _, b := range bundles {
		for _, obj := range b.objects {
			ref := refOf(obj)
			switch first, again := seen[ref]; {
			case ref == configRef(b.record.namespace), ref == bundles[0].record.configMap():
				errs = append(errs, fmt.Errorf("%s ships %s, which is Tender's own: take it out of the bundle", b.record, ref))
			case !again:
				seen[ref] = shipment{b.record.owner, obj}
				objects = append(objects, obj)
			case ref.isCRD():
				if difference := crdDifference(first.obj, obj); difference != "" {
					errs = append(errs, fmt.Errorf("%s and %s ship different copies of %s (%s): take it out of the second, or use releases whose copies are equal", first.by, b.record, ref, difference))
				}
			case !ref.isNamespace():
				errs = append(errs, fmt.Errorf("%s and %s both ship %s: only a CRD or a Namespace can be shared", first.by, b.record, ref))
			}
		}
	}
	return objects, errors.Join(errs...)
}

// share holds the bundles against what others have installed. It returns the
// objects that are not to be applied, each with the reason.
func (i *Installer) share(ctx context.Context, bundles []bundle, all records) (map[Ref]string, error) {
	var owners []owner
	for _, b := range bundles {
		owners = append(owners, b.record.owner)
	}
	leave := map[Ref]string{}
	var errs []error
	for _, b := range bundles {
		for _, obj := range b.objects {
			ref := refOf(obj)
			other, used := all.user(ref, owners...)
			switch {
			case ref.isTenderCRD() && bundles[0].ships(ref):
				for _, r := range all {
					if r.provider == "" && r.namespace != i.Namespace && isNewer(r.version, i.Release.Version) {
						leave[ref] = fmt.Sprintf("%s runs %s", r, r.version)
					}
				}
			case ref.isCRD():
				shared, err := i.shareCRD(ctx, obj, b.record.owner, all, owners)
				if errs = append(errs, err); shared && used {
					leave[ref] = "shared with " + other.String()
				}
			case used && !ref.isNamespace() && other.provider != b.record.provider:
				errs = append(errs, fmt.Errorf("%s ships %s, which %s installed: only a CRD or a Namespace can be shared", b.record, ref, other))
			}
		}
	}
	return leave, errors.Join(errs...)
}

func (b bundle) ships(ref Ref) bool { return slices.Contains(refsOf(b.objects), ref) }

// shareCRD reports whether the hub has an equal copy of a provider's CRD. A
// different one is an error, unless it is the provider's own and nobody else's.
func (i *Installer) shareCRD(ctx context.Context, crd *unstructured.Unstructured, by owner, all records, owners []owner) (bool, error) {
	ref := refOf(crd)
	live, err := i.get(ctx, ref)
	if live == nil {
		return false, err
	}
	difference := crdDifference(live, crd)
	if difference == "" {
		return true, nil
	}
	if other, used := all.user(ref, owners...); used {
		return false, fmt.Errorf("%s ships a different %s (%s) from the one that %s uses: use releases whose copies are equal, and upgrade them in one command", by, ref, difference, other)
	}
	recorded := slices.ContainsFunc(all, func(r record) bool { return slices.Contains(owners, r.owner) && slices.Contains(r.objects, ref) })
	if !recorded && live.GetLabels()[providerLabel] != by.provider {
		return false, fmt.Errorf("%s ships a different %s (%s) from the one on the hub, which it did not install: take it out of the bundle or, if it is this provider's, run `kubectl label --overwrite crd %s %s=%s`",
			by, ref, difference, ref.Name, providerLabel, by.provider)
	}
	return false, nil
}

func typedCRD(obj *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, crd); err != nil {
		return nil, fmt.Errorf("reading %s: %w", refOf(obj), err)
	}
	return crd, nil
}

// crdDifference names where two CRDs' specs differ. Defaults, and the CA that a hub injects, do not count.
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
	return abridge(slices.Compact(paths))
}

// abridge joins the first few items, and counts the rest.
func abridge(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// sortForApply puts CRDs and Namespaces first, and webhooks last.
func sortForApply(objects []*unstructured.Unstructured) {
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		switch first, second := refOf(a).GroupKind, refOf(b).GroupKind; {
		case ssa.IsLessThan(first, second):
			return -1
		case ssa.IsLessThan(second, first):
			return 1
		}
		return 0
	})
}
