package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
)

// DeleteOptions say what to delete. By default it is the manager, and nothing that holds data.
type DeleteOptions struct {
	// Provider names one to delete in place of the manager.
	Provider         string
	IncludeCRDs      bool
	IncludeNamespace bool
}

// Removal is a deletion that has passed its checks.
type Removal struct {
	// Objects can be installed again. With CRDs and Namespaces, data is lost.
	Objects    []Ref
	CRDs       []Loss
	Namespaces []Ref
	// Kept says what stays, and why.
	Kept []string

	// record is the owner's, with only what is left of it in the end.
	record record
}

// Loss is a CRD and the objects that go with it.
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
	return fmt.Sprintf("%s, with %d of kind %s: %s", l.CRD, len(names), l.kind.Kind, abridge(names))
}

// PlanDelete works out what a deletion would remove and what it would leave.
func (i *Installer) PlanDelete(ctx context.Context, options DeleteOptions) (*Removal, error) {
	all, err := i.readRecords(ctx)
	if err != nil {
		return nil, err
	}
	who := owner{i.Namespace, options.Provider}
	refs, err := i.installedBy(ctx, who, all)
	if err != nil {
		return nil, err
	}
	r := &Removal{record: record{owner: who, deleted: true}}
	for _, ref := range refs {
		live, err := i.get(ctx, ref)
		if err != nil {
			return nil, err
		}
		other, used := all.user(ref, who)
		switch ours := ref.isTenderCRD() || ref == coreRef("Namespace", "", i.Namespace); {
		case live == nil, ours && who.provider != "":
		case used && (!ref.isNamespace() || !ours):
			r.Kept = append(r.Kept, fmt.Sprintf("%s, which %s uses", ref, other))
		case ref.isCRD() && options.IncludeCRDs:
			loss, err := i.lossOf(ctx, live)
			if err != nil {
				return nil, err
			}
			r.CRDs = append(r.CRDs, loss)
		case ref.isNamespace() && options.IncludeNamespace:
			r.Namespaces = append(r.Namespaces, ref)
		case ref.holdsData():
			r.record.objects = append(r.record.objects, ref)
			r.Kept = append(r.Kept, describeKept(ref, ours))
		default:
			r.Objects = append(r.Objects, ref)
		}
	}
	if who.provider == "" {
		for _, name := range all.providers(i.Namespace) {
			r.Kept = append(r.Kept, fmt.Sprintf("provider %s (--provider %s deletes it)", name, name))
		}
	}
	return r, i.checkNamespaceRemoval(ctx, r, all)
}

func describeKept(ref Ref, ours bool) string {
	switch {
	case ref.isCRD():
		return ref.String() + " and its objects (--include-crds deletes them)"
	case ref.isNamespace() && ours:
		return ref.String() + ", with the configuration and the fleet's identity (--include-namespace deletes it)"
	case ref.isNamespace():
		return ref.String() + " (--include-namespace deletes it)"
	}
	return ref.String()
}

// installedBy returns all that an owner may have on the hub, in the order of deleting.
func (i *Installer) installedBy(ctx context.Context, who owner, all records) ([]Ref, error) {
	installed, found := all.find(who)
	refs := slices.Clone(installed.objects)
	if who.provider != "" && !found {
		return nil, fmt.Errorf("no provider named %s is installed in %s; these are: %s", who.provider, i.Namespace, listOrNone(all.providers(i.Namespace)))
	}
	if who.provider == "" {
		// An earlier delete leaves the configuration. Without even that, the namespace is not ours to touch.
		config, err := i.getConfigMap(ctx, configRef(i.Namespace))
		if err != nil {
			return nil, err
		} else if config == nil && !found && i.Namespace != manifests.Namespace {
			return nil, fmt.Errorf("no manager is installed in %s: name its namespace with --namespace", i.Namespace)
		}
		shipped, err := i.Release.shipped(i.Namespace)
		if err != nil {
			return nil, err
		}
		refs = append(refs, refsOf(shipped)...)
	}
	// Webhooks go before what serves them, and pods before the roles that they need to stop cleanly.
	rank := func(ref Ref) int {
		return slices.Index([]bool{ref.Group == "admissionregistration.k8s.io", ref.isWorkload(), true}, true)
	}
	slices.SortFunc(refs, func(a, b Ref) int {
		if order := rank(a) - rank(b); order != 0 {
			return order
		}
		return strings.Compare(a.String()+" "+a.Group, b.String()+" "+b.Group)
	})
	return slices.Compact(refs), nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func (i *Installer) lossOf(ctx context.Context, live *unstructured.Unstructured) (Loss, error) {
	crd, err := typedCRD(live)
	if err != nil {
		return Loss{}, err
	}
	loss := Loss{CRD: refOf(live), kind: servedKind(crd)}
	var mu sync.Mutex
	if err := i.forEachObject(ctx, loss.kind, func(_ context.Context, obj *unstructured.Unstructured) error {
		mu.Lock()
		defer mu.Unlock()
		loss.Objects = append(loss.Objects, refOf(obj))
		return nil
	}); err != nil && !isAbsent(err) {
		return Loss{}, fmt.Errorf("listing the objects of %s: %w", crd.Name, err)
	}
	return loss, nil
}

// servedKind prefers the storage version, which needs no conversion webhook.
func servedKind(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionKind {
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || kind.Version == "") {
			kind.Version = version.Name
		}
	}
	return kind
}

// checkNamespaceRemoval refuses to take with a namespace what was not asked to go.
func (i *Installer) checkNamespaceRemoval(ctx context.Context, r *Removal, all records) error {
	var errs []error
	for _, namespace := range r.Namespaces {
		for _, other := range all {
			inside := other.namespace == namespace.Name || slices.ContainsFunc(other.objects, func(ref Ref) bool { return ref.Namespace == namespace.Name })
			if inside && other.owner != r.record.owner && !other.deleted {
				errs = append(errs, fmt.Errorf("%s has objects in %s: delete it first, or leave out --include-namespace", other, namespace))
			}
		}
		for _, kind := range []string{"Cluster", "SyncedObject"} {
			gvk := fleetv1.GroupVersion.WithKind(kind)
			if slices.ContainsFunc(r.CRDs, func(loss Loss) bool { return loss.kind.GroupKind() == gvk.GroupKind() }) {
				continue
			}
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(kind + "List"))
			if err := i.Client.List(ctx, list, client.InNamespace(namespace.Name), client.Limit(1)); err != nil && !isAbsent(err) {
				return err
			} else if len(list.Items) > 0 {
				errs = append(errs, fmt.Errorf("%s holds %s %s: delete that first, while a manager runs, or leave out --include-namespace", namespace, kind, list.Items[0].Name))
			}
		}
	}
	return errors.Join(errs...)
}

// Delete carries out a removal. The controllers stop before any CRD goes, so that
// none takes the vanishing objects for a wish to delete what they stand for.
func (i *Installer) Delete(ctx context.Context, r *Removal) error {
	for _, ref := range r.Objects {
		remove := i.delete
		if ref.isWorkload() {
			remove = i.stop
		}
		if err := remove(ctx, ref); err != nil {
			return err
		}
	}
	if r.record.provider == "" {
		// An interrupted run may have deleted the Deployment and not seen its pods go.
		if err := i.waitForPods(ctx, i.Namespace, &metav1.LabelSelector{MatchLabels: map[string]string{manifests.NameLabel: manifests.Deployment}}); err != nil {
			return err
		}
	}
	// All are marked before any finalizer goes: to a manager that runs elsewhere, that is a teardown.
	for _, loss := range r.CRDs {
		if err := i.delete(ctx, loss.CRD); err != nil {
			return err
		}
	}
	for _, loss := range r.CRDs {
		if err := i.waitUntilGone(ctx, loss.CRD, func() error { return i.releaseFinalizers(ctx, loss.kind) }); err != nil {
			return err
		}
	}
	for _, ref := range r.Namespaces {
		if err := errors.Join(i.delete(ctx, ref), i.waitUntilGone(ctx, ref, func() error { return nil })); err != nil {
			return err
		}
	}
	if r.record.provider != "" && len(r.record.objects) > 0 {
		return i.writeRecord(ctx, r.record)
	}
	return i.delete(ctx, r.record.configMap())
}

// stop deletes a workload and waits for its pods to end.
func (i *Installer) stop(ctx context.Context, ref Ref) error {
	live, err := i.get(ctx, ref)
	if live == nil {
		return err
	}
	var workload struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}
	if err := errors.Join(runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &workload), i.delete(ctx, ref)); err != nil {
		return err
	}
	return i.waitForPods(ctx, ref.Namespace, workload.Spec.Selector)
}

func (i *Installer) waitForPods(ctx context.Context, namespace string, selector *metav1.LabelSelector) error {
	return i.poll(ctx, func() (string, error) {
		pods, err := i.pods(ctx, namespace, selector)
		if len(pods) == 0 {
			return "", err
		}
		return fmt.Sprintf("pod %s/%s has not ended", namespace, pods[0].Name), nil
	})
}

func (i *Installer) waitUntilGone(ctx context.Context, ref Ref, help func() error) error {
	return i.poll(ctx, func() (string, error) {
		if live, err := i.get(ctx, ref); live == nil {
			return "", err
		}
		return ref.String() + " is still being deleted", help()
	})
}

// releaseFinalizers removes the finalizers that no controller is left to remove.
func (i *Installer) releaseFinalizers(ctx context.Context, kind schema.GroupVersionKind) error {
	err := i.forEachObject(ctx, kind, func(ctx context.Context, obj *unstructured.Unstructured) error {
		if len(obj.GetFinalizers()) == 0 {
			return nil
		}
		return client.IgnoreNotFound(i.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	})
	if err != nil && !isAbsent(err) {
		return fmt.Errorf("removing the finalizers of each %s: %w", kind.Kind, err)
	}
	return nil
}
