package install

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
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

// baselineOf returns the baseline of an object that has none of the user's edits yet, for the manager in a namespace.
func (d Distribution) baselineOf(obj *unstructured.Unstructured, namespace string) baseline {
	shipped := obj.DeepCopy()
	switch ref := refOf(obj); {
	case ref.isSecret():
		delete(shipped.Object, "data")
		delete(shipped.Object, "stringData")
	case ref.isCRD():
		unstructured.RemoveNestedField(shipped.Object, "spec", "versions")
	case ref == deploymentRef(namespace):
		// The release's own image is recorded, so that the next upgrade can tell that a mirror is in use.
		managerContainer(shipped)["image"] = d.Image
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
func (b baseline) recordOn(obj *unstructured.Unstructured) {
	if !refOf(obj).isNamespace() {
		text, _ := json.Marshal(b) // Its content was decoded from JSON.
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{baselineAnnotation: string(text)}))
	}
}

// previousBaseline returns the baseline of a live object. One of the manager's that has none, as after kubectl create, is assumed to have
// what this release ships, less whatever may only be missing because the live object is from an earlier one.
func (d Distribution) previousBaseline(live *unstructured.Unstructured, by owner) (baseline, error) {
	if previous, recorded := recordedBaseline(live); recorded || by.provider != "" {
		return previous, nil
	}
	ref := refOf(live)
	if ref.isCRD() || ref.Kind == "ValidatingAdmissionPolicy" {
		return baseline{}, nil // These work only as the release has them.
	}
	objects, err := d.shippedObjects(by.namespace)
	n := slices.Index(refsOf(objects), ref)
	if n < 0 {
		return baseline{}, err
	}
	shipped := d.baselineOf(objects[n], by.namespace).Shipped
	delete(shipped, "rules") // Nothing tells which of a role's rules are new.
	shipped, _ = withoutAbsentFields("", shipped, live.Object).(map[string]any)
	return baseline{Shipped: shipped}, nil
}

// hasAlternatives matches the settings whose fields exclude each other, as value and valueFrom do. If one of those
// fields is absent, the user has chosen another.
var hasAlternatives = regexp.MustCompile(`(\.env\[.*\]|\.volumes\[.*\]|Probe|\.strategy)$`)

// withoutAbsentFields returns a shipped value without the fields that the live one lacks, except for those that users
// commonly remove.
func withoutAbsentFields(path string, shipped, live any) any {
	if isWithinAny(path, podSettings()) {
		return shipped
	}
	if live == nil {
		return nil
	}
	shippedMembers, liveMembers, ok := membersOfBoth(shipped, live)
	if !ok || hasAlternatives.MatchString(path) {
		return shipped
	}
	return shippedMembers.combine(liveMembers, func(key string) any {
		return withoutAbsentFields(shippedMembers.childPath(path, key), shippedMembers.values[key], liveMembers.values[key])
	})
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
