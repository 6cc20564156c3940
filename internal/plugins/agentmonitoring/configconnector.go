package agentmonitoring

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenderfleet/tender/apis/plugin"
)

// Config Connector's annotations.
const (
	projectAnnotation        = "cnrm.cloud.google.com/project-id"
	deletionPolicyAnnotation = "cnrm.cloud.google.com/deletion-policy"
	stateIntoSpecAnnotation  = "cnrm.cloud.google.com/state-into-spec"
)

func annotate(obj *unstructured.Unstructured, key, value string) {
	metadata := metav1.ObjectMeta{Annotations: obj.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&metadata, key, value)
	obj.SetAnnotations(metadata.Annotations)
}

// setProject puts an object in a Google project, and keeps Config Connector from copying Google's state into its spec.
func setProject(obj *unstructured.Unstructured, project string) {
	annotate(obj, projectAnnotation, project)
	annotate(obj, stateIntoSpecAnnotation, "absent")
}

func projectOf(obj *unstructured.Unstructured) string { return obj.GetAnnotations()[projectAnnotation] }

// protect makes Config Connector keep the resource at Google when the object is deleted.
func protect(obj *unstructured.Unstructured) { annotate(obj, deletionPolicyAnnotation, "abandon") }

// unprotect undoes protect, and reports whether that changed the object.
func unprotect(obj *unstructured.Unstructured) bool {
	annotations := obj.GetAnnotations()
	_, protected := annotations[deletionPolicyAnnotation]
	delete(annotations, deletionPolicyAnnotation)
	obj.SetAnnotations(annotations)
	return protected
}

// setSpecFields sets string fields by their dotted paths below spec, and keeps the fields that others have added.
func setSpecFields(obj *unstructured.Unstructured, fields map[string]string) error {
	for path, value := range fields {
		if err := unstructured.SetNestedField(obj.Object, value, strings.Split("spec."+path, ".")...); err != nil {
			return err
		}
	}
	return nil
}

// stringField returns the string at a dotted path, or "" if there is none.
func stringField(obj *unstructured.Unstructured, path string) string {
	value, _, _ := unstructured.NestedString(obj.Object, strings.Split(path, ".")...)
	return value
}

// checkObjectReady returns nil if Config Connector reports that the object's current generation is ready.
// It returns a plugin.Waiting while Config Connector is still working, and any other error if it has failed.
func checkObjectReady(obj *unstructured.Unstructured) error {
	name := obj.GetKind() + " " + obj.GetName()
	var reported struct {
		Status struct {
			ObservedGeneration int64 `json:"observedGeneration"`
			Conditions         []struct {
				Type    string `json:"type"`
				Status  string `json:"status"`
				Reason  string `json:"reason"`
				Message string `json:"message"`
			} `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &reported); err != nil {
		return plugin.Waiting(fmt.Sprintf("the status of %s cannot be read: %v", name, err))
	}
	for _, condition := range reported.Status.Conditions {
		if condition.Type != "Ready" || reported.Status.ObservedGeneration != obj.GetGeneration() {
			continue
		}
		message := fmt.Sprintf("%s: %s: %s", name, condition.Reason, condition.Message)
		switch {
		case condition.Status == string(metav1.ConditionTrue):
			return nil
		case strings.HasSuffix(condition.Reason, "Failed") || condition.Reason == "DependencyInvalid" || condition.Reason == "ManagementConflict":
			return errors.New(message)
		}
		return plugin.Waiting(message)
	}
	return plugin.Waiting("waiting for Config Connector to act on " + name + "; if this lasts, check that it runs and manages this namespace")
}
