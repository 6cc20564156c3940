package revision

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// TakeContent gives a new revision the content and the selector of an earlier one. It keeps the hash of the spec that it stands in for.
func TakeContent(revision, earlier *fleetv1.SyncedObjectRevision) {
	spec, from := &revision.Spec, &earlier.Spec
	spec.Content, spec.ClusterSelector, spec.ClusterName, spec.AllClusters = from.Content, from.ClusterSelector, from.ClusterName, from.AllClusters
	if spec.ContentOf = from.ContentOf; spec.ContentOf == nil {
		spec.ContentOf = &fleetv1.EarlierContent{Number: from.Number, Hash: from.Hash}
	}
	for _, key := range []string{fleetv1.ChartAnnotation, fleetv1.SourceRevisionAnnotation} {
		if delete(revision.Annotations, key); earlier.Annotations[key] != "" {
			metav1.SetMetaDataAnnotation(&revision.ObjectMeta, key, earlier.Annotations[key])
		}
	}
}

// WithSecrets returns a rollout's status with what its revision says about Secrets. It keeps its own word if that revision is missing.
func (h History) WithSecrets(status fleetv1.RolloutStatus) fleetv1.RolloutStatus {
	if revision := h.Get(status.Revision); revision != nil {
		status.Secrets, status.ContentOf = revision.Secrets, 0
		if earlier := revision.Spec.ContentOf; earlier != nil {
			status.ContentOf = earlier.Number
		}
	}
	return status
}

// ChangedSecrets returns the sorted names of the Secrets that two revisions both have, and whose hashes differ.
func ChangedSecrets(before, after fleetv1.SecretHashes) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool {
		hash, had := before[name]
		return !had || hash == after[name]
	})
}

// ObservedSecrets is status.rollout.observedSecrets, for the resource versions of those of a revision's Secrets that are syncable.
func ObservedSecrets(versions map[string]string) string {
	if len(versions) == 0 {
		return ""
	}
	return hashOf(fmt.Append(nil, versions)) // It prints a map in the order of its keys.
}
