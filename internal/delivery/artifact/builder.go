package artifact

import (
	"crypto/sha256"
	"slices"

	"github.com/tenderfleet/tender/internal/delivery/helm"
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
	charts         weakCache[Artifact]
}

// NewBuilder returns a Builder.
func NewBuilder() *Builder {
	layer := packObjects(compressed, nil, false)
	empty := newArtifact("", nil, layer)
	empty.own = layer
	return &Builder{empty: empty}
}

// Release returns the artifact of a release's content, or nil if that is unknown.
func (b *Builder) Release(content *plan.Content) *Artifact {
	switch {
	case content.Handover != nil:
		return b.varying.get(content.Key().With(content.Handover.Key), func() *Artifact { return b.packHandover(content) })
	case content.Empty:
		return b.empty
	case content.Objects == nil:
		return nil
	}
	key := content.Key()
	switch objects := content.Objects; {
	case content.Source == nil || !content.Source.VariesByCluster():
		return b.whole.get(key, func() *Artifact { return b.pack(content, nil, objects, compressed) })
	case !hasCommonPart(content.Source, objects):
		return b.varying.get(key, func() *Artifact { return b.pack(content, nil, objects, levelFor(objects)) })
	}
	common, own := separate(content.Source, content.Objects)
	commonKey := render.KeyOf(common, render.Options{})
	// Two Sources can give equal objects and differ in which of them are common.
	return b.varying.get(key.With(commonKey), func() *Artifact {
		part := b.commonParts.get(commonKey, func() *commonPart { return newCommonPart(common) })
		return b.pack(content, part, own, levelFor(own))
	})
}

// Releases returns an artifact for each Decision, in the same order. It is nil if the content is unknown.
func (b *Builder) Releases(decisions []plan.Decision) []*Artifact {
	releases := make([]*Artifact, len(decisions))
	for i := range decisions {
		releases[i] = b.Release(&decisions[i].Content)
	}
	return releases
}

// Empty returns the artifact without objects. Every index names it, for its heartbeat.
func (b *Builder) Empty() *Artifact { return b.empty }

// DigestOf returns the digest of the artifact of a release's content, or "" if that is unknown.
func (b *Builder) DigestOf(content *plan.Content) string {
	if artifact := b.Release(content); artifact != nil {
		return artifact.Digest
	}
	return ""
}

// pack returns the artifact that has objects after common, which may be nil. It keeps their bytes only if many clusters get them.
func (b *Builder) pack(content *plan.Content, common *commonPart, objects []manifest.Object, level level) *Artifact {
	own := packObjects(level, objects, common != nil)
	packed := newArtifact(content.Annotations(), common, own)
	packed.Charts = b.chartsOf(content)
	if source := content.Source; source == nil || !source.VariesByCluster() && source.ClusterName == "" {
		packed.own = own
		return packed
	}
	recipe := content.Recipe()
	packed.recipe = func() []byte {
		objects := recipe.Objects()
		if common != nil {
			_, objects = separate(recipe.Source, objects)
		}
		return packObjects(level, objects, common != nil)
	}
	return packed
}

// packHandover returns the artifact of a release with the objects of its handover.
func (b *Builder) packHandover(content *plan.Content) *Artifact {
	own, handover := func() []manifest.Object { return nil }, content.Handover
	if !content.Empty {
		own = new(content.Recipe()).Objects
	}
	recipe := func() []byte { return packObjects(compressed, slices.Concat(own(), handover.Objects()), false) }
	packed := newArtifact(content.Annotations(), nil, recipe())
	packed.recipe, packed.Charts = recipe, b.chartsOf(content)
	return packed
}

// chartsOf returns the artifacts of the charts that a release's objects name. Each has the Source's own bytes, and is held once.
func (b *Builder) chartsOf(content *plan.Content) (artifacts []*Artifact) {
	var charts []*helm.Chart
	if release := content.Helm(); release != nil {
		charts = release.Charts()
	} else if content.Empty {
		charts = append(charts, helm.Helper())
	}
	for _, chart := range charts {
		artifacts = append(artifacts, b.charts.get(sha256.Sum256([]byte(chart.Digest)), func() *Artifact {
			packed := newArtifact("", nil, chart.Archive)
			packed.own = chart.Archive
			return packed
		}))
	}
	return artifacts
}
