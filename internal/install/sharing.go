package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// checkSharedObjects compares the bundles with what other managers and providers have installed. It returns the objects that must not be
// applied, each with the reason.
func (i *Installer) checkSharedObjects(ctx context.Context, bundles []bundle, all records) (map[Ref]string, error) {
	var owners []owner
	for _, b := range bundles {
		owners = append(owners, b.record.owner)
	}
	notApplied := map[Ref]string{}
	var errs []error
	for _, b := range bundles {
		for _, obj := range b.objects {
			ref := refOf(obj)
			other, used := all.findOtherUser(ref, owners...)
			switch {
			case ref.isTenderCRD() && bundles[0].ships(ref):
				for _, r := range all {
					if r.provider == "" && r.namespace != i.Namespace && isNewer(r.version, i.Distribution.Version) {
						notApplied[ref] = fmt.Sprintf("%s runs %s", r, r.version)
					}
				}
			case ref.isCRD():
				shared, err := i.hubHasEqualCRD(ctx, obj, b.record.owner, all, owners)
				if errs = append(errs, err); shared && used {
					notApplied[ref] = "shared with " + other.String()
				}
			case used && !ref.isNamespace() && other.provider != b.record.provider:
				errs = append(errs, fmt.Errorf("%s ships %s, which %s installed: only a CRD or a Namespace can be shared", b.record, ref, other))
			}
		}
	}
	return notApplied, errors.Join(errs...)
}

// hubHasEqualCRD reports whether the hub has an equal copy of a provider's CRD. A different copy is an error, unless this provider installed
// it and nobody else uses it.
func (i *Installer) hubHasEqualCRD(ctx context.Context, crd *unstructured.Unstructured, by owner, all records, owners []owner) (bool, error) {
	ref := refOf(crd)
	live, err := i.get(ctx, ref)
	if live == nil {
		return false, err
	}
	difference := crdDifference(live, crd)
	if difference == "" {
		return true, nil
	}
	if other, used := all.findOtherUser(ref, owners...); used {
		return false, fmt.Errorf("%s ships a different %s (%s) from the one that %s uses: "+
			"use releases whose copies are equal, and upgrade them in one command", by, ref, difference, other)
	}
	recorded := slices.ContainsFunc(all, func(r record) bool { return slices.Contains(owners, r.owner) && slices.Contains(r.objects, ref) })
	if !recorded && live.GetLabels()[providerLabel] != by.provider {
		return false, fmt.Errorf("%s ships a different %s (%s) from the one on the hub, which it did not install: "+
			"take it out of the bundle or, if it is this provider's, run `kubectl label --overwrite crd %s %s=%s`",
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
	return joinFirstFew(slices.Compact(paths))
}

// joinFirstFew joins the first few items for a message, and counts the rest.
func joinFirstFew(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
