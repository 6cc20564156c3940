package manifest

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// nameReferences are the fields in which kustomize looks for the name of another object, in case that was renamed.
// It fails the whole build if one has a shape that it does not expect. An empty group or version matches any.
var nameReferences = func() map[schema.GroupVersionKind][]string {
	under := func(prefix string, paths ...string) (prefixed []string) {
		for _, path := range paths {
			prefixed = append(prefixed, prefix+"."+path)
		}
		return prefixed
	}
	container := []string{"env.valueFrom.configMapKeyRef.name", "env.valueFrom.secretKeyRef.name", "envFrom.configMapRef.name", "envFrom.secretRef.name"}
	configuration := slices.Concat(under("containers", container...), under("initContainers", container...), []string{"imagePullSecrets.name"},
		under("volumes", "configMap.name", "secret.secretName", "projected.sources.configMap.name", "projected.sources.secret.name"))
	others := []string{"serviceAccountName", "priorityClassName", "volumes.persistentVolumeClaim.claimName"}
	workload := under("spec.template.spec", slices.Concat(configuration, others)...)
	const rbac, admission = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"

	return map[schema.GroupVersionKind][]string{
		{Kind: "Pod", Version: "v1"}:    under("spec", configuration...),
		{Kind: "Pod"}:                   under("spec", others...),
		{Kind: "PodTemplate"}:           under("template.spec", configuration...),
		{Kind: "ReplicaSet"}:            under("spec.template.spec", configuration...),
		{Kind: "ReplicationController"}: under("spec.template.spec", others...),
		{Kind: "Deployment"}:            workload,
		{Kind: "DaemonSet"}:             workload,
		{Kind: "Job"}:                   workload,
		{Kind: "CronJob"}:               under("spec.jobTemplate", workload...),
		{Kind: "StatefulSet"}:           slices.Concat(workload, []string{"spec.volumeClaimTemplates.spec.storageClassName"}),

		{Kind: "HorizontalPodAutoscaler"}: {"spec.scaleTargetRef.name"},
		{Kind: "Node"}:                    {"spec.configSource.configMap"},
		{Kind: "Role"}:                    {"rules.resourceNames"},
		{Kind: "ClusterRole"}:             {"rules.resourceNames"},
		{Kind: "ServiceAccount"}:          {"imagePullSecrets.name"},
		{Kind: "StorageClass"}:            under("parameters", "secretName", "adminSecretName", "userSecretName", "secretRef"),
		{Kind: "PersistentVolume"}:        under("spec", "azureFile.secretName", "storageClassName"),
		{Kind: "PersistentVolumeClaim"}:   under("spec", "volumeName", "storageClassName"),
		{Kind: "Ingress"}: under("spec", "tls.secretName", "ingressClassName", "backend.serviceName", "defaultBackend.service.name",
			"rules.http.paths.backend.serviceName", "rules.http.paths.backend.service.name"),

		{Group: "apps", Kind: "StatefulSet"}:                           {"spec.serviceName"},
		{Group: "apiregistration.k8s.io", Kind: "APIService"}:          {"spec.service.name"},
		{Group: rbac, Kind: "RoleBinding"}:                             {"roleRef.name", "subjects"},
		{Group: rbac, Kind: "ClusterRoleBinding"}:                      {"roleRef.name", "subjects"},
		{Group: admission, Kind: "MutatingWebhookConfiguration"}:       {"webhooks.clientConfig.service"},
		{Group: admission, Kind: "ValidatingWebhookConfiguration"}:     {"webhooks.clientConfig.service"},
		{Group: admission, Kind: "ValidatingAdmissionPolicyBinding"}:   {"spec.policyName"},
		{Group: "serving.knative.dev", Version: "v1", Kind: "Service"}: {"spec.template.spec.containers.env.valueFrom.secretKeyRef.name"},
	}
}()

// checkNameReferences refuses an object whose references to others would fail kustomize's build.
func checkNameReferences(content Fields, kind schema.GroupVersionKind) error {
	for _, match := range []schema.GroupVersionKind{{Kind: kind.Kind}, {Version: kind.Version, Kind: kind.Kind}, {Group: kind.Group, Kind: kind.Kind}, kind} {
		for _, path := range nameReferences[match] {
			if err := checkPathToName(content, nil, path); err != nil {
				return err
			}
		}
	}
	if kind.Group == "rbac.authorization.k8s.io" && kind.Kind == "RoleBinding" {
		return checkSubjects(content)
	}
	return nil
}

// checkPathToName follows the rest of a dotted path from a value, through every item of the lists on the way.
func checkPathToName(value any, path fieldPath, rest string) error {
	if rest == "" {
		return checkName(value, path, true)
	}
	step, after, _ := strings.Cut(rest, ".")
	switch typed := value.(type) {
	case nil:
		return nil
	case Fields:
		return checkPathToName(typed[step], path.child(step), after)
	case []any:
		for i, item := range typed {
			if err := checkPathToName(item, path.child(strconv.Itoa(i)), rest); err != nil {
				return err
			}
		}
		return nil
	}
	return path.errorf("%s is a single value, and kustomize on the cluster fails on that: write a mapping, with fields such as %s", path, step)
}

// checkName accepts a name, a mapping that has one, or a list of those.
func checkName(value any, path fieldPath, mayBeList bool) error {
	switch typed := value.(type) {
	case Fields:
		if _, named := typed["name"]; !named {
			return path.errorf("%s refers to another object and has no name, and kustomize on the cluster fails on that: give the name", path)
		}
	case []any:
		if !mayBeList {
			return path.errorf("%s is a list inside a list, and kustomize on the cluster fails on that: write one list", path)
		}
		for i, item := range typed {
			if err := checkName(item, path.child(strconv.Itoa(i)), false); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkSubjects covers the subjects of a RoleBinding, from which kustomize also reads namespaces.
func checkSubjects(content Fields) error {
	subjects, _ := content["subjects"].([]any)
	for i, item := range subjects {
		path := fieldPath{"subjects", strconv.Itoa(i)}
		subject, isMapping := item.(Fields)
		if !isMapping {
			return path.errorf("%s is not a mapping, and kustomize on the cluster fails on that: give it a kind and a name, or remove it", path)
		}
		_, hasNamespace := subject["namespace"]
		_, hasKind := subject["kind"]
		_, namespaceIsString := subject["namespace"].(string)
		kind, kindIsString := subject["kind"].(string)
		switch {
		case hasNamespace && hasKind && !kindIsString:
			return path.child("kind").errorf("%s.kind is not a string: write ServiceAccount, User or Group", path)
		case hasNamespace && kind == "ServiceAccount" && !namespaceIsString:
			return path.child("namespace").errorf("%s.namespace is empty or not a string, and kustomize on the cluster fails on that: "+
				"give the namespace, or remove the field", path)
		}
	}
	return nil
}
