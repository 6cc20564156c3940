// Package configconnector reads and writes the annotations and the status that all of Config Connector's kinds share.
// A built-in plugin uses it, so it imports nothing else of Tender.
package configconnector

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Config Connector's annotations.
const (
	ProjectAnnotation               = "cnrm.cloud.google.com/project-id"
	DeletionPolicyAnnotation        = "cnrm.cloud.google.com/deletion-policy"
	StateIntoSpecAnnotation         = "cnrm.cloud.google.com/state-into-spec"
	RemoveDefaultNodePoolAnnotation = "cnrm.cloud.google.com/remove-default-node-pool"
)

const abandon = "abandon"

// Kind returns a kind of one of Google's services, such as container or iam.
func Kind(service, kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: service + ".cnrm.cloud.google.com", Version: "v1beta1", Kind: kind}
}

// Ref refers to an object on the hub by its name, or to a resource at Google by its external ID.
type Ref struct {
	Kind     string `json:"kind,omitempty"`
	Name     string `json:"name,omitempty"`
	External string `json:"external,omitempty"`
}

// Annotate sets an annotation.
func Annotate(obj *unstructured.Unstructured, key, value string) {
	annotations := metav1.ObjectMeta{Annotations: obj.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&annotations, key, value)
	obj.SetAnnotations(annotations.Annotations)
}

// SetProject puts an object in a Google project, and keeps Config Connector from copying Google's state into its spec.
func SetProject(obj *unstructured.Unstructured, project string) {
	Annotate(obj, ProjectAnnotation, project)
	Annotate(obj, StateIntoSpecAnnotation, "absent")
}

// Project returns the project that an object is in.
func Project(obj *unstructured.Unstructured) string { return obj.GetAnnotations()[ProjectAnnotation] }

// Protect makes Config Connector keep the resource at Google when the object is deleted.
func Protect(obj *unstructured.Unstructured) { Annotate(obj, DeletionPolicyAnnotation, abandon) }

// Protected reports whether an object has been protected with Protect.
func Protected(obj *unstructured.Unstructured) bool {
	return obj.GetAnnotations()[DeletionPolicyAnnotation] == abandon
}

// Unprotect undoes Protect, and reports whether that changed the object.
func Unprotect(obj *unstructured.Unstructured) bool {
	annotations := obj.GetAnnotations()
	_, protected := annotations[DeletionPolicyAnnotation]
	delete(annotations, DeletionPolicyAnnotation)
	obj.SetAnnotations(annotations)
	return protected
}

// MergeSpec sets the fields that spec has, and keeps those that others have added.
func MergeSpec[Spec any](obj *unstructured.Unstructured, spec Spec) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return err
	}
	merge(obj.Object, map[string]any{"spec": fields})
	return nil
}

func merge(into, from map[string]any) {
	for key, value := range from {
		source, _ := value.(map[string]any)
		if target, ok := into[key].(map[string]any); ok && source != nil {
			merge(target, source)
		} else {
			into[key] = value
		}
	}
}

// StringField returns a string field, or "" if there is none.
func StringField(obj *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(obj.Object, path...)
	return text
}

// Readiness is the state that Config Connector reports for an object.
type Readiness struct {
	Ready bool
	// Failed is true for an error, and false for work in progress.
	Failed bool
	// Reason is Config Connector's own. Message names the object.
	Reason, Message string
}

// ReadinessOf reads the Ready condition of an object. A condition about an earlier generation is ignored.
func ReadinessOf(obj *unstructured.Unstructured) Readiness {
	what := obj.GetKind() + " " + obj.GetName()
	var status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		Conditions         []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Reason  string `json:"reason"`
			Message string `json:"message"`
		} `json:"conditions"`
	}
	fields, _ := obj.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status); err != nil {
		return Readiness{Message: fmt.Sprintf("the status of %s cannot be read: %v", what, err)}
	}
	for _, condition := range status.Conditions {
		if condition.Type != "Ready" || status.ObservedGeneration != obj.GetGeneration() {
			continue
		}
		if condition.Status == string(metav1.ConditionTrue) {
			return Readiness{Ready: true, Reason: condition.Reason, Message: what + " is up to date"}
		}
		failed := strings.HasSuffix(condition.Reason, "Failed") || condition.Reason == "DependencyInvalid" || condition.Reason == "ManagementConflict"
		return Readiness{Failed: failed, Reason: condition.Reason, Message: fmt.Sprintf("%s: %s: %s", what, condition.Reason, condition.Message)}
	}
	return Readiness{Message: "waiting for Config Connector to act on " + what + "; if this lasts, check that it runs and manages this namespace"}
}
