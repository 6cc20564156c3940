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

// KubeconfigSecretName returns the name of the Secret that holds a Cluster's kubeconfig.
func KubeconfigSecretName(cluster string) string { return cluster + "-kubeconfig" }

// CASecretName returns the name of the Secret that holds a cluster's certificate authority.
func CASecretName(cluster string) string { return cluster + "-ca" }

// ClientCASecretName returns the name of the Secret that holds the certificate authority for clients, if that is a separate one.
func ClientCASecretName(cluster string) string { return cluster + "-client-ca" }

// DeliverySecretName returns the name of the Secret that holds what a cluster needs to join.
func DeliverySecretName(cluster string) string { return cluster + "-delivery" }

// SyncedObjectName returns the name of the SyncedObject that delivers a release to one cluster alone.
func SyncedObjectName(cluster, release string) string { return cluster + "-" + release }

// ExternalName returns a name for a Cluster's resource in a system that has no namespaces, such as Google Cloud.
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
