package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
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

// RevisionName is the name of a SyncedObject's revision with that number.
func RevisionName(syncedObject string, number int32) string {
	suffix := "-" + strconv.Itoa(int(number))
	return fitName(syncedObject, 253-len("-2147483647")) + suffix
}

// SyncedObjectLabelValue is the value of SyncedObjectLabel on the revisions of a SyncedObject. It is the name itself, if that fits in a label.
func SyncedObjectLabelValue(syncedObject string) string { return fitName(syncedObject, 63) }

// HelmReleaseName is the name of the HelmRelease on a cluster that installs a release in a namespace. It fits in a label.
// Another namespace gives another name, because Flux would uninstall a HelmRelease whose namespace changed.
func HelmReleaseName(release, namespace string) string {
	return fitName("tender-"+release+"."+namespace, 63)
}

// fitName shortens a name that is over the limit, and ends it with a hash so that it stays unique.
func fitName(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:5])
	return strings.TrimRight(name[:limit-len(suffix)], "-.") + suffix
}
