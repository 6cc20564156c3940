package docs_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestEveryYAMLExampleIsAccepted(t *testing.T) {
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language != "yaml" && b.language != "yml" {
				continue
			}
			if err := checkExample(t, b.text); err != nil {
				t.Errorf("%s: %v", p.at(b.line), err)
			}
		}
	}
}

func TestABadExampleIsRefused(t *testing.T) {
	const fleet = "apiVersion: tenderfleet.io/v1alpha1\nmetadata: {name: a, namespace: stores}\n"
	for text, want := range map[string]string{
		"spec: {type: edge}": "kind",
		"apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nloging: {}": "loging",
		fleet + "kind: Cluster\nspec: {type: edge, pause: true}":                                      "pause",
		fleet + "kind: SyncedObject\nspec: {allClusters: true, manifests: 'kind: ['}":                 "not valid YAML",
	} {
		if err := checkExample(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q, for:\n%s", err, want, text)
		}
	}
}

func checkExample(t *testing.T, text string) error {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		obj := &unstructured.Unstructured{}
		if err := yaml.UnmarshalStrict(document, &obj.Object); err != nil {
			return err
		}
		kind := obj.GetKind()
		if kind == "" {
			return errors.New("it has no kind: give a whole configuration or object, or mark the block as text")
		}
		isConfiguration := strings.HasPrefix(kind, "ControllerManagerConfig")
		if isConfiguration || kind == "ConfigMap" && obj.GetName() == manifests.ConfigMap {
			if _, err := builtin.Loader().Load(document); err != nil {
				return err
			}
		}
		if !isConfiguration {
			if err := checkObject(t, obj); err != nil {
				return fmt.Errorf("%s %s: %w", kind, obj.GetName(), err)
			}
		}
	}
}

// checkObject stores nothing but a namespace, so that no example depends on another.
func checkObject(t *testing.T, obj *unstructured.Unstructured) error {
	hub := suite.Hub()
	namespaced, err := hub.IsObjectNamespaced(obj)
	if err != nil {
		return err
	}
	if namespaced && obj.GetNamespace() == "" {
		obj.SetNamespace(metav1.NamespaceDefault)
	} else if namespaced {
		harness.Must(t, client.IgnoreAlreadyExists(hub.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}})))
	}
	err = hub.Create(t.Context(), obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	if err != nil || obj.GetKind() != "SyncedObject" {
		return client.IgnoreAlreadyExists(err)
	}
	// The schema cannot see into manifests, which the webhook and the controller check.
	var synced fleetv1.SyncedObject
	harness.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &synced))
	return render.Validate(&synced)
}
