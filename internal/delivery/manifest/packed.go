package manifest

import (
	"bytes"
	"sync"
	"weak"

	"github.com/klauspost/compress/zstd"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// blockSize is how much JSON is compressed together. Objects compress far better beside their neighbours than alone.
const blockSize = 256 << 10

// The options are valid, so these do not fail.
var (
	blockEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(blockSize))
	blockDecoder, _ = zstd.NewReader(nil)
)

// packedText stands in for the JSON of an object that does not keep it.
type packedText struct {
	size int
	read func() []byte
}

// Text returns the object's JSON, also if the object is packed. The caller must not change it.
func (o Object) Text() []byte {
	if o.JSON == nil && o.packed != nil {
		return o.packed.read()
	}
	return o.JSON
}

// Size returns the length of Text, without unpacking it.
func (o Object) Size() int {
	if o.JSON == nil && o.packed != nil {
		return o.packed.size
	}
	return len(o.JSON)
}

// Pack compresses the definitions of a spec in place, if they take much more memory than the spec does, as those of an archive do.
// Their objects then have no JSON, and nor have those that For returns: read them with Text.
func Pack(spec *fleetv1.SyncedObjectSpec, definitions []Definition) {
	unpacked, stored := 0, len(spec.Manifests)+len(spec.Archive)
	for i := range definitions {
		unpacked += len(definitions[i].Object.JSON)
	}
	for _, object := range spec.Objects {
		stored += len(object.Raw)
	}
	if unpacked <= max(2*stored, blockSize) {
		return
	}

	var text []byte
	current := &block{}
	for i := range definitions {
		d, b, start := &definitions[i], current, len(text)
		text = append(text, d.Object.JSON...)
		end := len(text)
		d.Object.JSON = nil
		d.Object.packed = &packedText{size: end - start, read: func() []byte { return b.text()[start:end:end] }}
		if d.template != nil {
			d.template.between, d.template.holes = nil, nil
		}
		if end >= blockSize || i == len(definitions)-1 {
			b.compressed = bytes.Clone(blockEncoder.EncodeAll(text, nil))
			current, text = &block{}, text[:0]
		}
	}
}

// block is the compressed JSON of some objects.
type block struct {
	compressed []byte

	mu sync.Mutex
	// unpacked lasts until the next garbage collection, so that reading a block's objects in turn unpacks it about once.
	unpacked weak.Pointer[[]byte]
}

func (b *block) text() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if text := b.unpacked.Value(); text != nil {
		return *text
	}
	text, _ := blockDecoder.DecodeAll(b.compressed, nil) // Pack has written it.
	b.unpacked = weak.Make(&text)
	return text
}

// fillPacked is fill for a packed object. The result is packed too: it is filled in again when its text is read.
func (t *template) fillPacked(packed Object, cluster *fleetv1.Cluster) (Object, error) {
	fill := func() (Object, error) {
		object, whole := packed, *t
		object.JSON = packed.Text()
		_ = whole.cut(object) // It has succeeded with this very text.
		return whole.fill(object, cluster)
	}
	object, err := fill()
	if err != nil {
		return object, err
	}
	object.packed = &packedText{size: len(object.JSON), read: func() []byte {
		again, _ := fill()
		return again.JSON
	}}
	object.JSON = nil
	return object, nil
}
