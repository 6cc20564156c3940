package artifact

import (
	"crypto/sha256"
	"hash"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// minCompressedSize is how much JSON is worth a compressed gzip member in a release that differs from cluster to cluster.
// Changing it changes digests.
const minCompressedSize = 16 << 10

// commonPart is the first gzip member of many clusters' layers. A gzip reader takes members that follow each other as one stream.
// A nil commonPart is an empty one.
type commonPart struct {
	member []byte
	// hashed has taken in member, so that a layer's digest costs only what follows.
	hashed hash.Cloner
}

func newCommonPart(objects []manifest.Object) *commonPart {
	// The member leaves the archive open, for another to finish.
	part := &commonPart{member: packMember(compressed, nil, fileOf(commonFile, objects)), hashed: sha256.New().(hash.Cloner)}
	_, _ = part.hashed.Write(part.member)
	return part
}

func (c *commonPart) bytes() []byte {
	if c == nil {
		return nil
	}
	return c.member
}

// sumWith returns the SHA-256 sum of the part followed by own.
func (c *commonPart) sumWith(own []byte) [sha256.Size]byte {
	if c == nil {
		return sha256.Sum256(own)
	}
	layer, _ := c.hashed.Clone() // SHA-256 can always be cloned.
	_, _ = layer.Write(own)
	return [sha256.Size]byte(layer.Sum(nil))
}

// hasCommonPart reports whether a cluster's objects from a Source are packed in two parts.
func hasCommonPart(source *render.Source, objects []manifest.Object) bool {
	size := 0
	for i := 0; i < len(objects) && size < minCompressedSize; i++ {
		if source.IsCommon(i, &objects[i]) {
			size += objects[i].Size()
		}
	}
	return size >= minCompressedSize
}

// levelFor returns how a cluster's own objects are packed.
func levelFor(own []manifest.Object) level {
	size := 0
	for i := range own {
		if size += own[i].Size(); size >= minCompressedSize {
			return compressed
		}
	}
	return stored
}

// separate divides a cluster's objects into those that all clusters get from the Source, and its own.
func separate(source *render.Source, objects []manifest.Object) (common, own []manifest.Object) {
	common = make([]manifest.Object, 0, len(objects))
	for i := range objects {
		if source.IsCommon(i, &objects[i]) {
			common = append(common, objects[i])
		} else {
			own = append(own, objects[i])
		}
	}
	return common, own
}
