// Package build makes Clusters and SyncedObjects for tests.
package build

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Cluster returns an edge Cluster. Each pair, written key=value, is both a label and a value.
func Cluster(namespace, name string, pairs ...string) *fleetv1.Cluster {
	return &fleetv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: toMap(pairs)},
		Spec:       fleetv1.ClusterSpec{Type: "edge", Values: toMap(pairs), Token: fleetv1.Token{Generation: 1}},
	}
}

func toMap(pairs []string) map[string]string {
	entries := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		entries[key] = value
	}
	return entries
}

// Option changes a SyncedObject.
type Option func(*fleetv1.SyncedObject)

// SyncedObject returns a SyncedObject that delivers the manifests to every cluster, unless an option says otherwise.
func SyncedObject(namespace, name, manifests string, options ...Option) *fleetv1.SyncedObject {
	so := &fleetv1.SyncedObject{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       fleetv1.SyncedObjectSpec{AllClusters: true, Manifests: manifests},
	}
	for _, option := range options {
		option(so)
	}
	return so
}

// Selecting selects clusters by their labels, written key=value.
func Selecting(pairs ...string) Option {
	return func(so *fleetv1.SyncedObject) {
		so.Spec.AllClusters, so.Spec.ClusterSelector = false, &metav1.LabelSelector{MatchLabels: toMap(pairs)}
	}
}

// Release sets the release and the priority.
func Release(name string, priority int32) Option {
	return func(so *fleetv1.SyncedObject) { so.Spec.Release, so.Spec.Priority = name, priority }
}

// DependingOn adds a dependency.
func DependingOn(release string) Option {
	return func(so *fleetv1.SyncedObject) {
		so.Spec.DependsOn = append(so.Spec.DependsOn, fleetv1.ReleaseRef{Name: release})
	}
}

// Copying adds a secretRef.
func Copying(secret, targetName string) Option {
	return func(so *fleetv1.SyncedObject) {
		so.Spec.SecretRefs = append(so.Spec.SecretRefs, fleetv1.SecretRef{Name: secret, TargetName: targetName})
	}
}

// Removing sets deletionPolicy to Delete.
func Removing(so *fleetv1.SyncedObject) { so.Spec.DeletionPolicy = fleetv1.DeletionPolicyDelete }

// Substituting sets substitute.
func Substituting(so *fleetv1.SyncedObject) { so.Spec.Substitute = true }

// Paused sets paused.
func Paused(so *fleetv1.SyncedObject) { so.Spec.Paused = true }

// Deleted sets a deletion timestamp, as the API server would.
func Deleted(so *fleetv1.SyncedObject) { so.DeletionTimestamp = new(metav1.Unix(1, 0)) }

// ConfigMaps returns manifests with a ConfigMap of each name, all holding that value.
func ConfigMaps(value string, names ...string) string {
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %q}\ndata: {value: %q}\n", name, value)
	}
	return text.String()
}
