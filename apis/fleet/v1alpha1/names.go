package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// KubeconfigKey is the key of a kubeconfig in its Secret, as Cluster API, clusterctl and Flux expect it.
const KubeconfigKey = "value"

// FluentBitRelease is the release that carries a cluster's Fluent Bit configuration.
const FluentBitRelease = "fluent-bit"

// KubeconfigSecretName is the Secret that holds a Cluster's kubeconfig.
func KubeconfigSecretName(cluster string) string { return cluster + "-kubeconfig" }

// CASecretName is the Secret that holds a cluster's certificate authority.
func CASecretName(cluster string) string { return cluster + "-ca" }

// ClientCASecretName is the Secret that holds the authority for clients, where they have their own.
func ClientCASecretName(cluster string) string { return cluster + "-client-ca" }

// DeliverySecretName is the Secret that holds what a cluster needs to join.
func DeliverySecretName(cluster string) string { return cluster + "-delivery" }

// SyncedObjectName is the SyncedObject that delivers a release to one cluster alone.
func SyncedObjectName(cluster, release string) string { return cluster + "-" + release }

// ExternalName names something of a Cluster's in a system that has no namespaces.
// It has at most limit characters, starts with a letter, and ends in a hash of
// the namespace and the whole name, so that no two Clusters share it.
func ExternalName(namespace, cluster string, limit int) string {
	sum := sha256.Sum256([]byte(namespace + "/" + cluster))
	suffix := "-" + hex.EncodeToString(sum[:5])
	name := strings.ReplaceAll(cluster, ".", "-")
	if name == "" || name[0] < 'a' {
		name = "c" + name
	}
	return strings.TrimRight(name[:min(len(name), limit-len(suffix))], "-") + suffix
}
