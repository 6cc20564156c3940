package install

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/mod/semver"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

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
	if !semver.IsValid(a) || !semver.IsValid(b) || a == manifests.PlaceholderVersion || b == manifests.PlaceholderVersion {
		return 0
	}
	return semver.Compare(a, b)
}

// isNewer reports whether version a is known to be later than b.
func isNewer(a, b string) bool { return compareVersions(a, b) > 0 }

// shippedObjects returns the release's objects that are applied.
func (d Distribution) shippedObjects(namespace string) ([]*unstructured.Unstructured, error) {
	objects, err := d.Objects(namespace)
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return isWrittenSeparately(refOf(obj), namespace) }), err
}

// isWrittenSeparately reports whether an object is the ConfigMap of a manager's configuration, or that of its record.
func isWrittenSeparately(ref Ref, namespace string) bool {
	return ref == configRef(namespace) || ref == owner{namespace: namespace}.configMap()
}

// record returns the manager's record once the objects are installed.
func (d Distribution) record(namespace string, objects []*unstructured.Unstructured) record {
	// A manager's record does not list its CRDs and its namespace, because every manager uses those.
	refs := slices.DeleteFunc(refsOf(objects), func(ref Ref) bool { return ref.isCRD() || ref.isNamespace() })
	return record{owner: owner{namespace: namespace}, version: d.Version, defaults: string(d.Loader.DefaultFile()), objects: refs}
}
