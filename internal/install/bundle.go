package install

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// bundle holds the objects that the release or one provider is about to install, and the record that will list them.
type bundle struct {
	record  record
	objects []*unstructured.Unstructured
}

// combineBundles returns the objects of all bundles without duplicates. Two bundles may ship the same Namespace, or equal copies of a CRD.
func combineBundles(bundles []bundle) ([]*unstructured.Unstructured, error) {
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
					errs = append(errs, fmt.Errorf("%s and %s ship different copies of %s (%s): "+
						"take it out of the second, or use releases whose copies are equal", first.by, b.record, ref, difference))
				}
			case !ref.isNamespace():
				errs = append(errs, fmt.Errorf("%s and %s both ship %s: only a CRD or a Namespace can be shared", first.by, b.record, ref))
			}
		}
	}
	return objects, errors.Join(errs...)
}

// ships reports whether the bundle has an object.
func (b bundle) ships(ref Ref) bool { return slices.Contains(refsOf(b.objects), ref) }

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
