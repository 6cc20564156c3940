package install

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/version"
	"github.com/tenderfleet/tender/manifests"
)

// Distribution is what one release of Tender ships: its image, its manifests and its configuration format.
type Distribution struct {
	Version string
	// Image is empty if none was published.
	Image  string
	Loader config.Loader
	// Objects returns its manifests, for a manager in a namespace.
	Objects func(namespace string) ([]*unstructured.Unstructured, error)
}

// Embedded returns the Distribution that this binary was built from.
func Embedded(loader config.Loader) Distribution {
	return Distribution{Version: version.String(), Image: version.Image(), Loader: loader, Objects: manifests.Objects}
}

// Options customize an install or an upgrade.
type Options struct {
	// Image replaces the release's own.
	Image string
	// Config is a configuration file of any version, or nil.
	Config []byte
	// URL is set as delivery.url.
	URL string
	// ServiceType is the type of the delivery Service. If it is empty, the Service keeps its type.
	ServiceType corev1.ServiceType
	Providers   []Provider
	// Customization has the flags that the hub stores. One that is left out keeps its stored value.
	Customization
	// Unset names the stored flags to drop: replicas, image-pull-secret, patch=NAME, or patch for every patch.
	Unset []string
}

func (o Options) validate(namespace string) error {
	errs := []error{o.validateCustomization()}
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		errs = append(errs, fmt.Errorf("%q cannot be a namespace: %s", namespace, problems[0]))
	}
	if _, err := name.ParseReference(o.Image); o.Image != "" && err != nil {
		errs = append(errs, fmt.Errorf("--image %q is not an image: write it as registry.example.com/tender:v1.2.3", o.Image))
	}
	if !slices.Contains([]corev1.ServiceType{"", corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer}, o.ServiceType) {
		errs = append(errs, fmt.Errorf("--service-type is %q: use ClusterIP, NodePort or LoadBalancer", o.ServiceType))
	}
	for n, provider := range o.Providers {
		if slices.ContainsFunc(o.Providers[:n], func(p Provider) bool { return p.Name == provider.Name }) {
			errs = append(errs, fmt.Errorf("two providers are named %s: tell them apart with --provider NAME=FILE", provider.Name))
		}
	}
	return errors.Join(errs...)
}

// compareVersions orders two versions. It returns 0 if either is unknown, as that of the manifests in a checkout is.
func compareVersions(a, b string) int {
	first, errA := utilversion.ParseSemantic(a)
	second, errB := utilversion.ParseSemantic(b)
	switch {
	case errA != nil || errB != nil || a == manifests.PlaceholderVersion || b == manifests.PlaceholderVersion:
		return 0
	case first.LessThan(second):
		return -1
	case first.GreaterThan(second):
		return 1
	}
	return 0
}

// isNewer reports whether version a is known to be later than b.
func isNewer(a, b string) bool { return compareVersions(a, b) > 0 }

// shippedObjects returns the release's objects, except the ConfigMaps of the configuration and the record, which are written separately.
func (d Distribution) shippedObjects(namespace string) ([]*unstructured.Unstructured, error) {
	objects, err := d.Objects(namespace)
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool {
		return refOf(obj) == configRef(namespace) || refOf(obj) == owner{namespace: namespace}.configMap()
	}), err
}

// shippedKinds returns the namespaced kinds that the release's CRDs define.
func (d Distribution) shippedKinds(namespace string) ([]schema.GroupVersionKind, error) {
	objects, err := d.shippedObjects(namespace)
	var kinds []schema.GroupVersionKind
	for _, obj := range objects {
		if !refOf(obj).isCRD() {
			continue
		}
		crd, err := typedCRD(obj)
		if err != nil {
			return nil, err
		} else if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
			kinds = append(kinds, servedKind(crd))
		}
	}
	return kinds, err
}

// configuredObjects returns the shipped objects with the image and the Service's type filled in, and with the Deployment adapted to the
// configuration.
func (d Distribution) configuredObjects(
	namespace, image string, serviceType corev1.ServiceType, cfg *configv1.ControllerManagerConfiguration,
) ([]*unstructured.Unstructured, error) {
	objects, err := d.shippedObjects(namespace)
	for _, obj := range objects {
		switch ref := refOf(obj); {
		case ref == deploymentRef(namespace):
			obj.SetAnnotations(map[string]string{releaseAnnotation: d.Version})
			err = errors.Join(err, configureDeployment(obj, image, cfg))
		case ref == deliveryServiceRef(namespace) && serviceType != "":
			err = errors.Join(err, unstructured.SetNestedField(obj.Object, string(serviceType), "spec", "type"))
		}
	}
	return objects, err
}

// record returns the manager's record once the objects are installed.
func (d Distribution) record(namespace string, defaults []byte, objects []*unstructured.Unstructured) record {
	// A manager's record does not list its CRDs and its namespace, because every manager uses those.
	refs := slices.DeleteFunc(refsOf(objects), func(ref Ref) bool { return ref.isCRD() || ref.isNamespace() })
	return record{owner: owner{namespace: namespace}, version: d.Version, defaults: string(defaults), objects: refs}
}

// Render returns what init would put on an empty hub, in an order that kubectl can create. It needs no hub.
func (d Distribution) Render(namespace string, options Options) (objects []*unstructured.Unstructured, warnings []string, err error) {
	change, configErr := d.planConfig(storedConfig{}, record{}, options, false)
	image, _, imageErr := d.chooseImage(options.Image, nil, "")
	if err := errors.Join(options.validate(namespace), configErr, imageErr); err != nil {
		return nil, nil, err
	}
	customization, warnings := Customization{}.updatedBy(options)
	custom := newCustomizer(namespace, options, customization)
	bundles, err := d.bundles(custom, image, change)
	if err != nil {
		return nil, nil, err
	}
	if objects, err = combineBundles(bundles); err != nil {
		return nil, nil, err
	}
	for n, obj := range objects {
		objects[n] = obj.DeepCopy()
		if err := d.baselineOf(obj, namespace).recordOn(objects[n]); err != nil {
			return nil, nil, err
		}
	}
	configMaps := []any{change.configMap(namespace)}
	if !customization.isEmpty() {
		configMaps = append(configMaps, customization.configMap(namespace))
	}
	for _, b := range bundles {
		configMaps = append(configMaps, configMapOf(b.record))
	}
	for _, configMap := range configMaps {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(configMap)
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	sortForApply(objects)
	return objects, slices.Concat(change.Warnings, warnings, custom.warnings), nil
}

// bundles returns the manager's bundle with the user's customization, followed by the bundle of each provider.
func (d Distribution) bundles(custom *customizer, image string, change *ConfigChange) ([]bundle, error) {
	namespace, options := custom.namespace, custom.options
	objects, err := d.configuredObjects(namespace, image, options.ServiceType, change.config)
	if err == nil {
		err = custom.customize(objects, change.config)
	}
	bundles := []bundle{{d.record(namespace, change.defaults, objects), objects}}
	for _, provider := range options.Providers {
		bundles = append(bundles, bundle{record{owner: owner{namespace, provider.Name}, objects: refsOf(provider.Objects)}, provider.Objects})
	}
	return bundles, err
}
