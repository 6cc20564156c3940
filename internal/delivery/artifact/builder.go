package artifact

import (
	"bytes"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Builder packs artifacts. Equal content is packed once, and shared for as long
// as anyone holds it. It is safe for concurrent use.
type Builder struct {
	empty *Artifact
	// whole has the artifacts whose layer is one compressed gzip member, and varying those of releases that differ from cluster to cluster.
	whole, varying weakCache[Artifact]
	commonParts    weakCache[commonPart]
}

// NewBuilder returns a Builder.
func NewBuilder() *Builder {
	return &Builder{empty: pack(&plan.Content{}, "", nil, nil, compressed)}
}

// Release returns the artifact of a release's content, or nil if that is unknown.
func (b *Builder) Release(content *plan.Content) *Artifact {
	switch {
	case content.Empty:
		return b.empty
	case content.Objects == nil:
		return nil
	}
	key, annotations := content.Key(), content.Options.ArtifactAnnotations()
	switch objects := content.Objects; {
	case content.Source == nil || !content.Source.VariesByCluster():
		return b.whole.get(key, func() *Artifact { return pack(content, annotations, nil, objects, compressed) })
	case !hasCommonPart(content.Source, objects):
		return b.varying.get(key, func() *Artifact { return pack(content, annotations, nil, objects, levelFor(objects)) })
	}
	common, own := separate(content.Source, content.Objects)
	commonKey := render.KeyOf(common, render.Options{})
	// Two Sources can give equal objects and differ in which of them are common.
	return b.varying.get(key.With(commonKey), func() *Artifact {
		part := b.commonParts.get(commonKey, func() *commonPart { return newCommonPart(common) })
		return pack(content, annotations, part, own, levelFor(own))
	})
}

// DigestOf returns the digest of the artifact of a release's content, or "" if that is unknown.
func (b *Builder) DigestOf(content *plan.Content) string {
	if artifact := b.Release(content); artifact != nil {
		return artifact.Digest
	}
	return ""
}

// pack returns the artifact that has objects after common, which may be nil. It keeps their bytes only if many clusters get them.
func pack(content *plan.Content, annotations string, common *commonPart, objects []manifest.Object, level level) *Artifact {
	p := newPacker(level)
	defer p.release()
	own := p.packObjects(objects, common != nil)
	packed := newArtifact(annotations, common, own)
	if source := content.Source; source != nil && (source.VariesByCluster() || source.ClusterName != "") {
		packed.recipe = &releaseRecipe{Recipe: content.Recipe(), afterCommon: common != nil, level: level}
	} else {
		packed.own = bytes.Clone(own)
	}
	return packed
}

// releaseRecipe is the recipe of a release.
type releaseRecipe struct {
	plan.Recipe
	afterCommon bool
	level       level
}

func (r *releaseRecipe) pack() (*packer, []byte) {
	objects := r.Objects()
	if r.afterCommon {
		_, objects = separate(r.Source, objects)
	}
	p := newPacker(r.level)
	return p, p.packObjects(objects, r.afterCommon)
}
