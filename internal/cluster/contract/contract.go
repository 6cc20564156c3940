// Package contract reads a provider's objects according to Cluster API's contract, in its current and older versions.
// It also has the names that Cluster API gives to labels and Secrets.
package contract

import (
	"cmp"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Cluster API's names.
const (
	Group = "cluster.x-k8s.io"
	// CurrentLabel on a CRD lists its versions that follow the current contract.
	CurrentLabel = Group + "/v1beta2"
	// ClusterNameLabel names the cluster that an object belongs to.
	ClusterNameLabel = Group + "/cluster-name"
	// PausedAnnotation, with any value, stops a provider's work on an object.
	PausedAnnotation = Group + "/paused"
	// SecretType is the type of a kubeconfig's Secret.
	SecretType corev1.SecretType = Group + "/secret"
)

// Version returns the API version at which to read a kind. That is the last served version in the CRD's newest contract label that has one.
func Version(crdLabels map[string]string, served []string) (string, bool) {
	for _, label := range []string{CurrentLabel, Group + "/v1beta1", Group + "/v1alpha4", Group + "/v1alpha3", Group + "/v1alpha2"} {
		for _, version := range slices.Backward(strings.Split(crdLabels[label], "_")) {
			if slices.Contains(served, version) {
				return version, true
			}
		}
	}
	return "", false
}

// Report is the state that a provider reports in its object.
type Report struct {
	// Done is true once infrastructure is provisioned, or a control plane initialized.
	Done bool
	// DoneField is the path of the field that Done is read from.
	DoneField string
	// Problem is the reason and message of a summary condition that is false.
	Problem string
	// FailureReason and FailureMessage are set for a failure that the provider cannot recover from.
	FailureReason, FailureMessage string
	Endpoint                      fleetv1.Endpoint
}

// Infrastructure reads an infrastructure provider's object.
func Infrastructure(obj *unstructured.Unstructured) Report {
	return read(obj, []string{"status.initialization.provisioned", "status.ready"}, "Ready")
}

// ControlPlane reads a control plane provider's object.
func ControlPlane(obj *unstructured.Unstructured) Report {
	return read(obj, []string{"status.initialization.controlPlaneInitialized", "status.initialized", "status.ready"}, "Available", "Ready")
}

// read takes the candidate fields and condition types in the order from the newest contract to the oldest, and uses the first that is present.
func read(obj *unstructured.Unstructured, doneFields []string, summaries ...string) Report {
	report := Report{DoneField: strings.Join(doneFields, " or "), Endpoint: endpoint(obj)}
	for _, path := range doneFields {
		if done, found := field[bool](obj.Object, path); found {
			report.Done, report.DoneField = done, path
			break
		}
	}
	report.FailureReason = text(obj.Object, "status.failureReason", "status.errorReason", "status.deprecated.v1beta1.failureReason")
	report.FailureMessage = text(obj.Object, "status.failureMessage", "status.errorMessage", "status.deprecated.v1beta1.failureMessage")
	if summary := condition(obj, summaries); text(summary, "status") == string(metav1.ConditionFalse) {
		reason, message := cmp.Or(text(summary, "reason"), "Not"+text(summary, "type")), text(summary, "message")
		report.Problem = strings.TrimSuffix(reason+": "+message, ": ")
		if text(summary, "severity") == "Error" && report.FailureReason+report.FailureMessage == "" {
			report.FailureReason, report.FailureMessage = reason, message
		}
	}
	return report
}

func condition(obj *unstructured.Unstructured, types []string) map[string]any {
	conditions, _ := field[[]any](obj.Object, "status.conditions")
	for _, wanted := range types {
		for _, item := range conditions {
			if condition, ok := item.(map[string]any); ok && text(condition, "type") == wanted {
				return condition
			}
		}
	}
	return nil
}

func endpoint(obj *unstructured.Unstructured) fleetv1.Endpoint {
	current, _ := field[any](obj.Object, "spec.controlPlaneEndpoint")
	older, _ := field[[]any](obj.Object, "status.apiEndpoints")
	for _, candidate := range append([]any{current}, older[:min(1, len(older))]...) {
		fields, _ := candidate.(map[string]any)
		// Some providers give a URL's scheme, or an IPv6 address in brackets.
		host := strings.Trim(strings.TrimPrefix(text(fields, "host"), "https://"), "[]/")
		port, _ := field[int64](fields, "port")
		isHost := net.ParseIP(host) != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) == 0
		if isHost && len(host) <= validation.DNS1123SubdomainMaxLength && len(validation.IsValidPortNum(int(port))) == 0 {
			return fleetv1.Endpoint{Host: host, Port: int32(port)}
		}
	}
	return fleetv1.Endpoint{}
}

// field returns the value at a dotted path, if it is there and has that type.
func field[T any](fields map[string]any, path string) (T, bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, strings.Split(path, ".")...)
	typed, ok := value.(T)
	return typed, ok
}

// text returns the first non-empty string at the given paths.
func text(fields map[string]any, paths ...string) string {
	for _, path := range paths {
		if value, _ := field[string](fields, path); value != "" {
			return value
		}
	}
	return ""
}

// OtherOwner returns the controller, or the Cluster API object, that owns obj, if any does.
func OtherOwner(obj metav1.Object) *metav1.OwnerReference {
	for _, owner := range obj.GetOwnerReferences() {
		if owner.Controller != nil && *owner.Controller || strings.HasPrefix(owner.APIVersion, Group+"/") {
			return &owner
		}
	}
	return nil
}
