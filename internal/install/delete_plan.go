package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/manifests"
)

// DeleteOptions say what to delete. By default that is the manager, without anything that holds data.
type DeleteOptions struct {
	// Provider names a provider to delete instead of the manager.
	Provider         string
	IncludeCRDs      bool
	IncludeNamespace bool
}

// Removal is the plan for a deletion that has passed its checks.
type Removal struct {
	// Objects can be installed again without loss. Deleting CRDs and Namespaces destroys data.
	Objects    []Ref
	CRDs       []Loss
	Namespaces []Ref
	// State describes the ConfigMaps of the manager that are deleted along with its namespace.
	State []string
	// Kept says what stays, and why.
	Kept []string

	// record lists the owner's objects that remain after the deletion.
	record record
}

// Loss is a CRD that is to be deleted, with the custom resources that are deleted along with it.
type Loss struct {
	CRD     Ref
	Objects []Ref

	kind schema.GroupVersionKind
}

// String names the CRD, counts its objects and names the first few.
func (l Loss) String() string {
	var names []string
	for _, ref := range l.Objects {
		names = append(names, ref.path())
	}
	slices.Sort(names)
	if len(names) == 0 {
		return l.CRD.String() + ", which has no objects"
	}
	return fmt.Sprintf("%s, with %d of kind %s: %s", l.CRD, len(names), l.kind.Kind, display.SomeNames(names, namesShown))
}

// PlanDelete works out what a deletion would remove and what it would leave.
func (i *Installer) PlanDelete(ctx context.Context, options DeleteOptions) (*Removal, error) {
	all, err := i.readRecords(ctx)
	if err != nil {
		return nil, err
	}
	target := owner{i.Namespace, options.Provider}
	refs, err := i.installedBy(ctx, target, all)
	if err != nil {
		return nil, err
	}
	r := &Removal{record: record{owner: target, deleted: true}}
	others := all.without(r.record)
	for _, ref := range refs {
		live, err := i.get(ctx, ref)
		if err != nil {
			return nil, err
		}
		other, used := others.userOf(ref)
		switch isTendersOwn := ref.isTenderCRD() || ref == coreRef("Namespace", "", i.Namespace); {
		case live == nil, isTendersOwn && target.provider != "":
		case used && (!ref.isNamespace() || !isTendersOwn):
			r.Kept = append(r.Kept, fmt.Sprintf("%s, which %s uses", ref, other))
		case ref.isCRD() && options.IncludeCRDs:
			loss, err := i.lossOf(ctx, live)
			if err != nil {
				return nil, err
			}
			r.CRDs = append(r.CRDs, loss)
		case ref.isNamespace() && options.IncludeNamespace:
			r.Namespaces = append(r.Namespaces, ref)
		case ref.mayHoldData():
			r.record.objects = append(r.record.objects, ref)
			r.Kept = append(r.Kept, describeKept(ref, isTendersOwn))
		default:
			r.Objects = append(r.Objects, ref)
		}
	}
	if target.provider == "" {
		if err := i.listStoredState(ctx, r); err != nil {
			return nil, err
		}
		for _, name := range all.providers(i.Namespace) {
			r.Kept = append(r.Kept, fmt.Sprintf("provider %s (--provider %s deletes it)", name, name))
		}
	}
	return r, i.checkNamespaceRemoval(ctx, r, others)
}

// listStoredState adds the ConfigMaps that the manager and tenderctl write at run time to what is kept, or to what is lost with the
// namespace. A later init needs them: without the verdict of a probation, for example, an edit that was undone would come back into force.
func (i *Installer) listStoredState(ctx context.Context, r *Removal) error {
	for _, state := range []struct{ name, content string }{
		{history.ConfigMap, "the configuration's history"},
		{probation.ConfigMap, "the state of the last edit's probation"},
		{CustomizationConfigMap, "the stored flags and patches"},
	} {
		ref := coreRef("ConfigMap", i.Namespace, state.name)
		switch live, err := i.getConfigMap(ctx, ref); {
		case err != nil:
			return err
		case live == nil:
		case slices.Contains(r.Namespaces, coreRef("Namespace", "", i.Namespace)):
			r.State = append(r.State, fmt.Sprintf("%s, with %s", ref, state.content))
		default:
			r.Kept = append(r.Kept, fmt.Sprintf("%s, with %s", ref, state.content))
		}
	}
	return nil
}

func describeKept(ref Ref, isTendersOwn bool) string {
	switch {
	case ref.isCRD():
		return ref.String() + " and its objects (--include-crds deletes them)"
	case ref.isNamespace() && isTendersOwn:
		return ref.String() + ", with the configuration and the fleet's identity (--include-namespace deletes it)"
	case ref.isNamespace():
		return ref.String() + " (--include-namespace deletes it)"
	}
	return ref.String()
}

// installedBy returns every object that an owner may have on the hub, in the order in which to delete them.
func (i *Installer) installedBy(ctx context.Context, target owner, all records) ([]Ref, error) {
	installed, found := all.find(target)
	refs := slices.Clone(installed.objects)
	if target.provider != "" && !found {
		names := cmp.Or(strings.Join(all.providers(i.Namespace), ", "), "none")
		return nil, fmt.Errorf("no provider named %s is installed in %s; these are: %s", target.provider, i.Namespace, names)
	}
	if target.provider == "" {
		// An earlier delete leaves the configuration behind. A namespace that does not even have that never had a manager.
		config, err := i.getConfigMap(ctx, configRef(i.Namespace))
		if err != nil {
			return nil, err
		} else if config == nil && !found && i.Namespace != manifests.Namespace {
			return nil, fmt.Errorf("no manager is installed in %s: name its namespace with --namespace", i.Namespace)
		}
		shipped, err := i.Distribution.shippedObjects(i.Namespace)
		if err != nil {
			return nil, err
		}
		refs = append(refs, refsOf(shipped)...)
	}
	// Webhooks are deleted before the pods that serve them, and pods before the roles that they need to shut down cleanly.
	rank := func(ref Ref) int {
		return slices.Index([]bool{ref.Group == "admissionregistration.k8s.io", ref.isWorkload(), true}, true)
	}
	slices.SortFunc(refs, func(a, b Ref) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.String(), b.String()), cmp.Compare(a.Group, b.Group))
	})
	return slices.Compact(refs), nil
}

// lossOf lists the objects of a CRD.
func (i *Installer) lossOf(ctx context.Context, obj *unstructured.Unstructured, options ...client.ListOption) (Loss, error) {
	crd, err := typedCRD(obj)
	if err != nil {
		return Loss{}, err
	}
	loss, list := Loss{CRD: refOf(obj), kind: servedKind(crd)}, &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(loss.kind.GroupVersion().WithKind(loss.kind.Kind + "List"))
	if err := i.Client.List(ctx, list, options...); err != nil && !isAbsent(err) {
		return Loss{}, fmt.Errorf("listing the objects of %s: %w", crd.Name, err)
	}
	for _, item := range list.Items {
		loss.Objects = append(loss.Objects, Ref{loss.kind.GroupKind(), client.ObjectKeyFromObject(&item)})
	}
	return loss, nil
}

// servedKind returns a served version of the kind. It prefers the storage version, which needs no conversion webhook.
func servedKind(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionKind {
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || kind.Version == "") {
			kind.Version = version.Name
		}
	}
	return kind
}

// checkNamespaceRemoval refuses to delete a namespace that holds anything which the user did not ask to delete.
func (i *Installer) checkNamespaceRemoval(ctx context.Context, r *Removal, others records) error {
	shipped, err := i.Distribution.shippedObjects(i.Namespace)
	errs := []error{err}
	for _, namespace := range r.Namespaces {
		isInside := func(ref Ref) bool { return ref.Namespace == namespace.Name }
		for _, other := range others {
			if !other.deleted && (isInside(other.configMap()) || slices.ContainsFunc(other.objects, isInside)) {
				errs = append(errs, fmt.Errorf("%s has objects in %s: delete it first, or leave out --include-namespace", other, namespace))
			}
		}
		for _, obj := range shipped {
			if ref := refOf(obj); !ref.isCRD() || slices.ContainsFunc(r.CRDs, func(loss Loss) bool { return loss.CRD == ref }) {
				continue
			}
			if loss, err := i.lossOf(ctx, obj, client.InNamespace(namespace.Name), client.Limit(1)); err != nil {
				return err
			} else if slices.ContainsFunc(loss.Objects, isInside) {
				errs = append(errs, fmt.Errorf("%s holds %s %s: delete that first, while a manager runs, or leave out --include-namespace",
					namespace, loss.kind.Kind, loss.Objects[0].Name))
			}
		}
	}
	return errors.Join(errs...)
}
