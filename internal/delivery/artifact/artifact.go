// Package artifact packs a cluster's planned releases for Flux: one OCI artifact for each release, and an index that names them.
//
// Its cost follows what differs between clusters. Equal content is packed once. Of a release with values, the objects that are the same
// everywhere are compressed once. What is one cluster's own, such as its index, is kept as a recipe and packed again when it is pulled.
package artifact

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
)

// The media types of an artifact, as `flux push artifact` has them.
const (
	ManifestMediaType = "application/vnd.oci.image.manifest.v1+json"
	ConfigMediaType   = "application/vnd.cncf.flux.config.v1+json"
	LayerMediaType    = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// Config is every artifact's configuration blob.
const (
	Config       = "{}"
	ConfigDigest = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
)

// Artifact is an OCI artifact of one layer. Its content never changes.
type Artifact struct {
	// Digest is the digest of the manifest. Flux reports it as the revision.
	Digest string

	annotations string
	layerSum    [sha256.Size]byte
	layerSize   int
	// common is the start of the layer, which other artifacts have too. It may be nil.
	common *commonPart
	// The rest of the layer is either kept in own, or packed by recipe when it is needed, always to the same bytes.
	own    []byte
	recipe func() []byte
}

// newArtifact returns the artifact whose layer is common, which may be nil, followed by own. It does not keep own.
func newArtifact(annotations string, common *commonPart, own []byte) *Artifact {
	a := &Artifact{annotations: annotations, common: common, layerSum: common.sumWith(own), layerSize: len(common.bytes()) + len(own)}
	a.Digest = digestOf(sha256.Sum256(a.Manifest()))
	return a
}

// fromRecipe returns an artifact that keeps only its digest, and packs its layer again for each pull.
func fromRecipe(recipe func() []byte) *Artifact {
	a := newArtifact("", nil, recipe())
	a.recipe = recipe
	return a
}

// LayerDigest returns the digest of the layer.
func (a *Artifact) LayerDigest() string { return digestOf(a.layerSum) }

// Manifest returns the OCI manifest.
func (a *Artifact) Manifest() []byte {
	return fmt.Appendf(nil,
		`{"schemaVersion":2,"mediaType":"%s","config":{"mediaType":"%s","size":%d,"digest":"%s"},`+
			`"layers":[{"mediaType":"%s","size":%d,"digest":"%s"}],"annotations":{%s}}`,
		ManifestMediaType, ConfigMediaType, len(Config), ConfigDigest, LayerMediaType, a.layerSize, a.LayerDigest(), a.annotations)
}

// packingSlots keeps a crowd of pulls from having their releases in memory unpacked at the same time. The pod's memory
// does not grow with its node's cores, so neither does their number.
var packingSlots = make(chan struct{}, min(runtime.GOMAXPROCS(0), 4))

// withOwnPart packs the part of the layer that comes from the recipe. use must not block.
func (a *Artifact) withOwnPart(use func(own []byte)) {
	packingSlots <- struct{}{}
	defer func() { <-packingSlots }()
	use(a.recipe())
}

// LayerSize returns the length of the layer.
func (a *Artifact) LayerSize() int { return a.layerSize }

// Layer returns the whole layer.
func (a *Artifact) Layer() []byte {
	layer := bytes.NewBuffer(make([]byte, 0, a.layerSize))
	_ = a.WriteLayer(layer) // Writes to memory do not fail.
	return layer.Bytes()
}

func digestOf(sum [sha256.Size]byte) string { return "sha256:" + hex.EncodeToString(sum[:]) }
