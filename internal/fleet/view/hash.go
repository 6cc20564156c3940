package view

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// ClusterSetHash identifies a set of Clusters. It is the sum of their hashes, so they may be added in any order.
//
// The manager writes it to status.observedClusters and tenderctl computes it again. They may be of
// different releases, so the way in which it is computed must never change.
type ClusterSetHash uint64

func (h ClusterSetHash) String() string { return fmt.Sprintf("%016x", uint64(h)) }

// ClusterHash is what one Cluster adds to a [ClusterSetHash].
type ClusterHash struct{ identity, withValues ClusterSetHash }

// HashCluster hashes those parts of a Cluster that decide what a SyncedObject gives it, once it is selected.
func HashCluster(cluster *fleetv1.Cluster) ClusterHash {
	sum := func(text []byte) ClusterSetHash {
		digest := sha256.Sum256(text)
		return ClusterSetHash(binary.BigEndian.Uint64(digest[:]))
	}
	identity := fmt.Appendf(nil, "%s %t", cluster.UID, cluster.Spec.Paused)
	// fmt prints a map in the order of its keys.
	return ClusterHash{identity: sum(identity), withValues: sum(fmt.Appendf(identity, " %q %q", cluster.Labels, cluster.Spec.Values))}
}

// For returns the hash for a SyncedObject that does or does not use values. One that does not is spared a status write when they change.
func (h ClusterHash) For(usesValues bool) ClusterSetHash {
	if usesValues {
		return h.withValues
	}
	return h.identity
}
