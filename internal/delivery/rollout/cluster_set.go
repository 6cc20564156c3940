package rollout

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// clusterSet has a checksum of each cluster. A status stores it in four bytes for each, so that thousands fit.
type clusterSet = sets.Set[uint32]

// id identifies the cluster in a clusterSet. One that is deleted and created again is another cluster.
func (m *Member) id() uint32 { return crc32.ChecksumIEEE([]byte(m.Name + string(m.UID))) }

// silentID stands for the cluster among the failed while it has only gone silent, which its return is enough to heal.
func (m *Member) silentID() uint32 { return ^m.id() }

func decodeClusters(stored fleetv1.ClusterSet) clusterSet {
	set := make(clusterSet, len(stored)/4)
	for id := range slices.Chunk(stored[:len(stored)/4*4], 4) {
		set.Insert(binary.BigEndian.Uint32(id))
	}
	return set
}

func encodeClusters(set clusterSet) (stored fleetv1.ClusterSet) {
	for _, id := range sets.List(set) {
		stored = binary.BigEndian.AppendUint32(stored, id)
	}
	return stored
}
