package install

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// desired is what a command wants the hub to hold. It follows from the release and the flags, and has none of the user's edits of live objects.
type desired struct {
	namespace string
	// options are those of this command, and customization also has what earlier commands stored.
	options       Options
	customization Customization

	objects   []*unstructured.Unstructured
	shipments map[Ref]*shipment
	// records has the manager's record, and then one for each provider of this command.
	records  records
	warnings []string
}

// shipment says where an object comes from.
type shipment struct {
	obj *unstructured.Unstructured
	// by is the first owner that ships the object.
	by owner
	// patches are the user's patches that changed the object.
	patches []patch
	// requestedFields were set by the flags of this command. They replace the user's earlier edits of the live object,
	// whereas an edit that the user makes later is kept in place of a stored value.
	requestedFields []string
}

// desire returns the manager's objects with the user's customization, and those of each provider.
func (d Distribution) desire(namespace string, options Options, stored Customization, image string, change *ConfigChange) (*desired, error) {
	objects, err := d.shippedObjects(namespace)
	if err != nil {
		return nil, err
	}
	want := &desired{namespace: namespace, options: options, shipments: map[Ref]*shipment{}}
	want.customization, want.warnings = stored.updatedBy(options)
	if err := want.add(d.record(namespace, objects), objects); err != nil {
		return nil, err
	}
	deployment := want.shipments[deploymentRef(namespace)].obj
	deployment.SetAnnotations(map[string]string{releaseAnnotation: d.Version})
	if err := configureDeployment(deployment, image, change.config); err != nil {
		return nil, err
	}
	// The providers' objects come afterwards, because no patch applies to them.
	if err := want.customize(change.config); err != nil {
		return nil, err
	}
	for _, provider := range options.Providers {
		r := record{owner: owner{namespace, provider.Name}, objects: refsOf(provider.Objects)}
		err = errors.Join(err, want.add(r, provider.Objects))
	}
	sortForApply(want.objects)
	return want, err
}

// add takes in an owner's objects. Two owners may ship the same Namespace, or equal copies of a CRD.
func (want *desired) add(r record, objects []*unstructured.Unstructured) error {
	want.records = append(want.records, r)
	var errs []error
	for _, obj := range objects {
		ref := refOf(obj)
		switch first := want.shipments[ref]; {
		case isWrittenSeparately(ref, want.namespace):
			errs = append(errs, fmt.Errorf("%s ships %s, which is Tender's own: take it out of the bundle", r, ref))
		case first == nil:
			want.shipments[ref] = &shipment{obj: obj, by: r.owner}
			want.objects = append(want.objects, obj)
		case ref.isCRD():
			if difference := crdDifference(first.obj, obj); difference != "" {
				errs = append(errs, fmt.Errorf("%s and %s ship different copies of %s (%s): "+
					"take it out of the second, or use releases whose copies are equal", first.by, r, ref, difference))
			}
		case !ref.isNamespace():
			errs = append(errs, fmt.Errorf("%s and %s both ship %s: only a CRD or a Namespace can be shared", first.by, r, ref))
		}
	}
	return errors.Join(errs...)
}

// sortForApply puts CRDs and Namespaces first, and webhooks last.
func sortForApply(objects []*unstructured.Unstructured) {
	sort.Sort(ssa.SortableUnstructureds(objects))
}

// Render returns what init would put on an empty hub, in an order that kubectl can create. It needs no hub.
func (d Distribution) Render(namespace string, options Options) (objects []*unstructured.Unstructured, warnings []string, err error) {
	change, configErr := d.planConfig(storedConfig{}, record{}, options, false)
	image, _, imageErr := d.chooseImage(options.Image, nil, "")
	if err := errors.Join(options.validate(namespace), configErr, imageErr); err != nil {
		return nil, nil, err
	}
	want, err := d.desire(namespace, options, Customization{}, image, change)
	if err != nil {
		return nil, nil, err
	}
	for _, obj := range want.objects {
		obj = obj.DeepCopy()
		d.baselineOf(obj, namespace).recordOn(obj)
		objects = append(objects, obj)
	}
	config, err := runtime.DefaultUnstructuredConverter.ToUnstructured(change.configMap(namespace))
	if err != nil {
		return nil, nil, err
	}
	objects = append(objects, &unstructured.Unstructured{Object: config})
	if !want.customization.isEmpty() {
		objects = append(objects, want.customization.configMap(namespace))
	}
	for _, r := range want.records {
		objects = append(objects, configMapOf(r))
	}
	sortForApply(objects)
	return objects, slices.Concat(change.Warnings, want.warnings), nil
}
