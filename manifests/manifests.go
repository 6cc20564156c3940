// Package manifests embeds the YAML that installs Tender, and has constants for the names of its objects.
package manifests

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// The names of what a release installs.
const (
	// Namespace is where Tender runs unless it is told otherwise.
	Namespace      = "tender-system"
	ServiceAccount = "tender"
	Deployment     = "tender"
	// Container is the name of the manager's container. The pods have the label NameLabel, with the Deployment's name as its
	// value.
	Container = "manager"
	NameLabel = "app.kubernetes.io/name"

	// The names of the container's ports.
	HealthPort   = "health"
	MetricsPort  = "metrics"
	WebhookPort  = "webhook"
	DeliveryPort = "delivery"

	// ConfigMap holds the configuration under ConfigKey.
	ConfigMap = "tender-config"
	ConfigKey = "config.yaml"

	// ReleaseConfigMap describes the installed release to the next one: its
	// version, its default configuration, and the objects of manager.yaml.
	ReleaseConfigMap = "tender-release"
	VersionKey       = "version"
	DefaultsKey      = "defaults.yaml"
	InventoryKey     = "inventory.txt"

	// DeliveryService routes to the delivery endpoint of the pod that has LeaderLabel: "true".
	DeliveryService     = "tender-delivery"
	DeliveryServicePort = 443
	LeaderLabel         = "tenderfleet.io/leader"

	// WebhookService routes to the admission webhook of every replica.
	WebhookService = "tender-webhook"
	// WebhookConfiguration names that webhook's validating and mutating registrations. They are cluster-scoped: see ClusterScopedName.
	WebhookConfiguration = "tender"
)

// The placeholders that a release build, or tenderctl, replaces with the real image and version.
const (
	// PlaceholderRepository is under a top-level domain that never resolves.
	PlaceholderRepository = "tender.invalid/tender"
	PlaceholderVersion    = "v0.0.0-dev"
)

//go:embed components.yaml
var components []byte

// Objects returns the release's objects, for a manager in the given namespace.
func Objects(namespace string) ([]*unstructured.Unstructured, error) {
	parsed, err := parse()
	objects := make([]*unstructured.Unstructured, len(parsed))
	for i := range parsed {
		objects[i] = parsed[i].DeepCopy()
	}
	return relocate(objects, namespace), err
}

var parse = sync.OnceValues(func() (objects []*unstructured.Unstructured, err error) {
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(components))
	for {
		obj := &unstructured.Unstructured{}
		if err := decoder.Decode(obj); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the release's manifests: %w", err)
		}
		if len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
})
