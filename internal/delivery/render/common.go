package render

import (
	"crypto/sha256"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// VariesByCluster reports whether clusters can get different objects from the Source.
func (s *Source) VariesByCluster() bool { return s.varies }

// IsCommon reports whether the object that Render returned at an index has nothing of the cluster's own in it.
func (s *Source) IsCommon(index int, object *manifest.Object) bool {
	return index < len(s.Objects) && object.JSONHash == s.Objects[index].JSONHash
}

// With returns a key that stands for two keys together.
func (k ContentKey) With(other ContentKey) ContentKey {
	return sha256.Sum256(append(k[:], other[:]...))
}
