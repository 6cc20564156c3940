// Package artifact packs a cluster's planned releases for Flux: one OCI artifact for each release, and an index that names them.
//
// Its cost follows what differs between clusters. Equal content is packed once. Of a release with values, the objects that are the same
// everywhere are compressed once. What is one cluster's own, such as its index, is kept as a recipe and packed again when it is pulled.
package artifact

import (
	"bytes"
	"crypto/sha256"
	"runtime"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// Artifact is an OCI artifact of one layer. Its content never changes.
type Artifact struct {
	// Digest is the digest of the manifest. Flux reports it as the revision.
	Digest string
	// Charts are the artifacts that a release's objects make the cluster pull.
	Charts []*Artifact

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
	a.Digest = flux.Digest(sha256.Sum256(a.Manifest()))
	return a
}

// fromRecipe returns an artifact that keeps only its digest, and packs its layer again for each pull.
func fromRecipe(recipe func() []byte) *Artifact {
	a := newArtifact("", nil, recipe())
	a.recipe = recipe
	return a
}

// LayerDigest returns the digest of the layer.
func (a *Artifact) LayerDigest() string { return flux.Digest(a.layerSum) }

// Manifest returns the OCI manifest.
func (a *Artifact) Manifest() []byte { return flux.Manifest(a.layerSum, a.layerSize, a.annotations) }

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
