package lint

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/kinds"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// immutableFields are the fields of built-in kinds that the API server refuses to change. One that ends in a question mark has a default,
// so it counts as changed only if it is set both before and after.
var immutableFields = map[string]string{
	"Job.batch":        "spec.template spec.selector? spec.completionMode? spec.podFailurePolicy",
	"Deployment.apps":  "spec.selector",
	"DaemonSet.apps":   "spec.selector",
	"ReplicaSet.apps":  "spec.selector",
	"StatefulSet.apps": "spec.selector spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy?",

	"Service":               "spec.clusterIP?",
	"Secret":                "type?",
	"PersistentVolumeClaim": "spec.accessModes spec.selector spec.storageClassName? spec.volumeMode? spec.volumeName?",

	"RoleBinding.rbac.authorization.k8s.io":         "roleRef.kind roleRef.name",
	"ClusterRoleBinding.rbac.authorization.k8s.io":  "roleRef.kind roleRef.name",
	"StorageClass.storage.k8s.io":                   "provisioner parameters reclaimPolicy? volumeBindingMode?",
	"PriorityClass.scheduling.k8s.io":               "value preemptionPolicy?",
	"IngressClass.networking.k8s.io":                "spec.controller",
	"CustomResourceDefinition.apiextensions.k8s.io": "spec.scope spec.names.kind",
}

// checkImmutable compares an object with the one that it replaces, which is zero if there is none.
func checkImmutable(old manifest.Object, object manifest.Written) (warnings []manifest.Warning) {
	if old.JSON == nil || old.JSONHash == object.JSONHash || object.HasFluxMark(flux.ForceAnnotation, "enabled") {
		return nil
	}
	before, fields := old.Decode(), strings.Fields(immutableFields[object.GroupKind().String()])
	if len(fields) == 0 && !object.IsConfiguration() {
		return nil
	}
	kinds.Respell(before, object.Content)
	if object.IsConfiguration() && before["immutable"] == true {
		fields = append(fields, "data", "binaryData", "stringData", "immutable")
	}
	wayOut := "give the object a new name, or have Flux delete and create it with the annotation " + flux.ForceAnnotation + ": enabled"
	if object.Kind == "PersistentVolumeClaim" || object.Kind == "CustomResourceDefinition" {
		wayOut = "make a new one beside it and move the data, because deleting it would lose that"
	}
	for _, field := range fields {
		field, hasDefault := strings.CutSuffix(field, "?")
		path := strings.Split(field, ".")
		was, _, _ := unstructured.NestedFieldNoCopy(before, path...)
		is, _, _ := unstructured.NestedFieldNoCopy(object.Content, path...)
		if !reflect.DeepEqual(was, is) && (!hasDefault || was != nil && is != nil) {
			warnings = append(warnings, object.Warnf(path, "%s is immutable, so clusters that have the object would refuse the change: %s", field, wayOut))
		}
	}
	return warnings
}
