package manifests

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ClusterScopedName returns the name that a cluster-scoped object of the release
// has for a manager in a namespace. Managers share the CRDs and nothing else.
func ClusterScopedName(name, namespace string) string {
	if namespace == Namespace {
		return name
	}
	return name + "-" + namespace
}

// relocate moves the release from the default namespace to another.
func relocate(objects []*unstructured.Unstructured, namespace string) []*unstructured.Unstructured {
	for _, obj := range objects {
		switch obj.GetKind() {
		case "CustomResourceDefinition":
			continue
		case "ConfigMap": // Users read and edit its data, so that is not rewritten.
			obj.SetNamespace(namespace)
			continue
		}
		replaceInStrings(obj.Object, strings.NewReplacer(Namespace, namespace))
		if obj.GetNamespace() == "" && obj.GetKind() != "Namespace" {
			obj.SetName(ClusterScopedName(obj.GetName(), namespace))
		}
		if ref, ok := obj.Object["roleRef"].(map[string]any); ok && ref["kind"] == "ClusterRole" {
			ref["name"] = ClusterScopedName(ref["name"].(string), namespace)
		}
		if spec, ok := obj.Object["spec"].(map[string]any); ok && obj.GetKind() == "ValidatingAdmissionPolicyBinding" {
			spec["policyName"] = ClusterScopedName(spec["policyName"].(string), namespace)
		}
		if obj.GetKind() == "ClusterRole" {
			relocateRules(obj, namespace)
		}
	}
	return objects
}

// relocateRules makes the rules that name the webhook's registrations follow their new name.
func relocateRules(role *unstructured.Unstructured, namespace string) {
	rules, _ := role.Object["rules"].([]any)
	for _, item := range rules {
		rule, _ := item.(map[string]any)
		resources, _, _ := unstructured.NestedStringSlice(rule, "resources")
		isRegistration := func(resource string) bool { return strings.HasSuffix(resource, "webhookconfigurations") }
		if names, ok := rule["resourceNames"].([]any); ok && slices.ContainsFunc(resources, isRegistration) {
			for i, name := range names {
				names[i] = ClusterScopedName(name.(string), namespace)
			}
		}
	}
}

func replaceInStrings(value any, replacer *strings.Replacer) any {
	switch typed := value.(type) {
	case string:
		return replacer.Replace(typed)
	case []any:
		for i, item := range typed {
			typed[i] = replaceInStrings(item, replacer)
		}
	case map[string]any:
		for key, item := range typed {
			typed[key] = replaceInStrings(item, replacer)
		}
	}
	return value
}
