package install

import (
	_ "embed"
	"fmt"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
)

const (
	// baselineAnnotation holds a baseline as JSON. It is on the object itself, so that an interrupted run cannot leave the two out of step.
	baselineAnnotation = fleetv1.Group + "/baseline"
	// maxBaselineSize keeps the annotation well below the API server's limit for all of an object's annotations.
	maxBaselineSize = 64 << 10
)

// baseline is what the installer remembers of an object, so that the next run can tell the user's edits from a new release's changes.
type baseline struct {
	// Shipped is the object as its release or provider had it. It is nil if that is unknown.
	Shipped map[string]any `json:"shipped,omitempty"`
	// Edited has the paths at which the installer applied the user's value, or left out a field that the user had removed.
	Edited []string `json:"edited,omitempty"`
}

//go:embed first_release.yaml
var firstReleaseYAML string

// newBaseline returns the baseline of an object that has none of the user's edits yet.
func newBaseline(obj *unstructured.Unstructured) baseline {
	shipped := obj.DeepCopy()
	switch ref := refOf(obj); {
	case ref.isSecret():
		delete(shipped.Object, "data")
		delete(shipped.Object, "stringData")
	case ref.isCRD():
		unstructured.RemoveNestedField(shipped.Object, "spec", "versions")
	case ref == deliveryServiceRef(ref.Namespace):
		// The type comes from --service-type, and has to outlast a run without that flag.
		unstructured.RemoveNestedField(shipped.Object, "spec", "type")
	}
	removeAnnotations(shipped, releaseAnnotation, baselineAnnotation)
	if len(formatValue(shipped.Object)) > maxBaselineSize {
		return baseline{}
	}
	return baseline{Shipped: shipped.Object}
}

// recordedBaseline returns the baseline in a live object's annotation, if it has a readable one.
func recordedBaseline(live *unstructured.Unstructured) (baseline, bool) {
	var recorded baseline
	if live == nil || json.Unmarshal([]byte(live.GetAnnotations()[baselineAnnotation]), &recorded) != nil {
		return baseline{}, false
	}
	return recorded, true
}

// recordOn stores the baseline in an object's annotation. A Namespace gets none, because several bundles may ship the same one.
func (b baseline) recordOn(obj *unstructured.Unstructured) error {
	if refOf(obj).isNamespace() {
		return nil
	}
	text, err := json.Marshal(b)
	if err != nil {
		return fmt.Errorf("encoding the baseline of %s: %w", refOf(obj), err)
	}
	annotations := obj.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[baselineAnnotation] = string(text)
	obj.SetAnnotations(annotations)
	return nil
}

// firstReleaseObject returns an object as the first release shipped it for a manager in a namespace, or nil if it had no such object.
func firstReleaseObject(ref Ref, namespace string) (*unstructured.Unstructured, error) {
	objects, err := ssautils.ReadObjects(strings.NewReader(strings.ReplaceAll(firstReleaseYAML, manifests.Namespace, namespace)))
	for _, obj := range objects {
		if obj.GetNamespace() == "" {
			obj.SetName(manifests.ClusterScopedName(obj.GetName(), namespace))
		}
		if refOf(obj) == ref {
			return obj, nil
		}
	}
	return nil, err
}

func removeAnnotations(obj *unstructured.Unstructured, keys ...string) {
	annotations := obj.GetAnnotations()
	for _, key := range keys {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
}
