// Package manifests embeds the release's YAML, and names what it installs.
package manifests

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// The names of what a release installs.
const (
	// Namespace is where Tender runs unless it is told otherwise.
	Namespace      = "tender-system"
	ServiceAccount = "tender"
	Deployment     = "tender"

	// ConfigMap holds the configuration under ConfigKey.
	ConfigMap = "tender-config"
	ConfigKey = "config.yaml"

	// DeliveryService leads to the delivery endpoint of the pod that has LeaderLabel: "true".
	DeliveryService     = "tender-delivery"
	DeliveryServicePort = 443
	LeaderLabel         = "tenderfleet.io/leader"

	// WebhookService leads to the admission webhook of every replica.
	WebhookService = "tender-webhook"
)

//go:embed components.yaml
var components []byte

// Objects returns the release's objects, for a manager in the given namespace.
func Objects(namespace string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(bytes.ReplaceAll(components, []byte(Namespace), []byte(namespace))))
	for {
		obj := &unstructured.Unstructured{}
		if err := decoder.Decode(obj); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the release's manifests: %w", err)
		}
		if obj.GetKind() == "ClusterRoleBinding" && namespace != Namespace {
			obj.SetName(obj.GetName() + "-" + namespace)
		}
		if len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
}
