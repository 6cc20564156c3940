package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// scopes says which custom kinds are namespaced, by the CRDs that come with them.
type scopes map[schema.GroupKind]bool

// learn records the kind that an object defines, if it is a CRD. It returns that kind, and whether its scope is news.
func (s scopes) learn(content Fields) (kind schema.GroupKind, changed bool) {
	if content["kind"] != "CustomResourceDefinition" {
		return kind, false
	}
	kind.Group, _, _ = unstructured.NestedString(content, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(content, "spec", "names", "kind")
	scope, _, _ := unstructured.NestedString(content, "spec", "scope")
	before, known := s.isNamespaced(kind)
	s[kind] = scope != "Cluster"
	return kind, !known || before != s[kind]
}

// isNamespaced reports whether a kind is namespaced. The hub cannot ask a cluster, so it knows
// only Kubernetes' own kinds and those defined beside the object.
func (s scopes) isNamespaced(kind schema.GroupKind) (namespaced, known bool) {
	if namespaced, known = s[kind]; known {
		return namespaced, true
	}
	isOneOf := func(kinds string) bool { return slices.Contains(strings.Fields(kinds), kind.Kind) }
	switch kind.Group {
	case "apps", "autoscaling", "batch", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io":
		return true, true
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "flowcontrol.apiserver.k8s.io", "node.k8s.io":
		return false, true
	case "":
		return !isOneOf("Namespace Node PersistentVolume ComponentStatus"), true
	case "policy":
		return !isOneOf("PodSecurityPolicy"), true
	case "rbac.authorization.k8s.io":
		return isOneOf("Role RoleBinding"), true
	case "networking.k8s.io":
		return isOneOf("Ingress NetworkPolicy"), true
	case "storage.k8s.io":
		return isOneOf("CSIStorageCapacity"), true
	case "certificates.k8s.io":
		return isOneOf("PodCertificateRequest"), true
	case "resource.k8s.io":
		return isOneOf("ResourceClaim ResourceClaimTemplate"), true
	case "scheduling.k8s.io":
		return !isOneOf("PriorityClass"), true
	}
	return false, false
}
