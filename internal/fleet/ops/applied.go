package ops

import (
	"bytes"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// A file's spec replaces the one on the hub. The exceptions are what people and tools set beside Git, which applying the file would leave.

// appliedFields are the fields of an object that kubectl or a GitOps tool has applied. It is nil if none has.
func appliedFields(live metav1.Object) (fields *fieldpath.Set) {
	for _, entry := range live.GetManagedFields() {
		applied := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "kubectl-client-side-apply" || entry.Manager == "argocd-controller"
		if !applied || entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		set := &fieldpath.Set{}
		if raw, _ := entry.FieldsV1.MarshalJSON(); set.FromJSON(bytes.NewReader(raw)) == nil {
			if fields != nil {
				set = set.Union(fields)
			}
			fields = set
		}
	}
	return fields
}

// appliedCluster returns a Cluster as it would be once a file's version is applied. live is nil if there is none yet.
func appliedCluster(live, file *fleetv1.Cluster) *fleetv1.Cluster {
	if live == nil {
		return file
	}
	cluster, applied := *live, appliedFields(live)
	merge := func(live, file map[string]string, parent, field string) map[string]string {
		merged := maps.Clone(live)
		maps.DeleteFunc(merged, func(key, _ string) bool {
			return applied != nil && applied.Has(fieldpath.MakePathOrDie(parent, field, key)) && !isGitOpsLabel(key)
		})
		if merged == nil {
			return file
		}
		maps.Copy(merged, file)
		return merged
	}
	cluster.Spec = file.Spec
	cluster.Labels, cluster.Spec.Values = merge(live.Labels, file.Labels, "metadata", "labels"), merge(live.Spec.Values, file.Spec.Values, "spec", "values")
	cluster.Spec.Paused = file.Spec.Paused || live.Spec.Paused && isSetByHand(applied, "paused")
	if file.Spec.Token == (fleetv1.Token{Generation: 1}) {
		cluster.Spec.Token = live.Spec.Token // It cannot be lowered, so the file does not set it.
	}
	return &cluster
}

// appliedSyncedObject is appliedCluster for a SyncedObject.
func appliedSyncedObject(live, file *fleetv1.SyncedObject) *fleetv1.SyncedObject {
	if live == nil {
		return file
	}
	obj := *live
	obj.Spec = file.Spec
	obj.Spec.Paused = file.Spec.Paused || live.Spec.Paused && isSetByHand(appliedFields(live), "paused")
	return &obj
}

func isSetByHand(applied *fieldpath.Set, specField string) bool {
	return applied != nil && !applied.Has(fieldpath.MakePathOrDie("spec", specField))
}

// describeCluster returns what a diff shows of a Cluster, which may be nil.
func describeCluster(cluster *fleetv1.Cluster) string {
	if cluster == nil {
		return ""
	}
	return specYAML(cluster.Labels, cluster.Spec)
}

// describeSyncedObject is describeCluster for a SyncedObject. A hash stands for its objects, chart and values, which may have
// Secrets and are shown for the clusters.
func describeSyncedObject(so *fleetv1.SyncedObject) string {
	if so == nil {
		return ""
	}
	content := fleetv1.SyncedObjectSpec{Manifests: so.Spec.Manifests, Archive: so.Spec.Archive}
	for _, object := range so.Spec.Objects {
		content.Objects = append(content.Objects, runtime.RawExtension{Raw: manifest.Encode(manifest.Object{JSON: object.Raw}.Decode())})
	}
	spec := so.Spec
	if chart := spec.Helm; chart != nil {
		values, _ := manifest.ValuesOf(chart) // The spec is valid, or its values do not matter.
		content.Helm = &fleetv1.HelmSpec{Chart: chart.Chart, Values: &runtime.RawExtension{Raw: manifest.Encode(values)}}
		spec.Helm = &fleetv1.HelmSpec{ValuesFrom: chart.ValuesFrom}
	}
	spec.Objects, spec.Archive, spec.Manifests = nil, nil, "(with the hash "+revision.Hash(&content)+")"
	return specYAML(nil, spec)
}

func specYAML[Spec fleetv1.ClusterSpec | fleetv1.SyncedObjectSpec | fleetv1.RolloutStrategySpec](labels map[string]string, spec Spec) string {
	if len(labels) == 0 {
		labels = nil
	}
	return objectYAML(metav1.TypeMeta{}, metav1.ObjectMeta{Labels: labels}, spec)
}

// ManifestOf returns an object as YAML to keep in Git: its name, namespace and spec, and no annotations but those given.
func ManifestOf[Spec fleetv1.ClusterSpec | fleetv1.SyncedObjectSpec](kind string, obj metav1.Object, spec Spec, annotations map[string]string) string {
	return objectYAML(metav1.TypeMeta{APIVersion: fleetv1.GroupVersion.String(), Kind: kind},
		metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName(), Annotations: annotations}, spec)
}

func objectYAML[Spec any](kind metav1.TypeMeta, metadata metav1.ObjectMeta, spec Spec) string {
	text, _ := yaml.Marshal(struct { // What was decoded can be encoded.
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata,omitzero"`
		Spec            Spec              `json:"spec"`
	}{kind, metadata, spec})
	return string(text)
}
