package artifact

import (
	"bytes"
	"slices"
	"sync"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// Builder packs artifacts. Equal content is packed once, and shared for as long
// as anyone holds it. It is safe for concurrent use.
type Builder struct {
	*caches
	// cluster is nil unless the Builder is for one cluster.
	cluster *ClusterVersions
}

type caches struct {
	empty *Artifact
	// whole has the artifacts whose layer is one compressed gzip member, and varying those of releases that differ from cluster to cluster.
	whole, varying weakCache[Artifact]
	commonParts    weakCache[commonPart]
	// wholeDigests has, by its render.ContentKey, the digest of content that some cluster got whole although it varies.
	wholeDigests sync.Map
}

// NewBuilder returns a Builder.
func NewBuilder() *Builder {
	return &Builder{caches: &caches{empty: packRelease(&plan.Release{}, "", nil, nil, compressed)}}
}

// ClusterVersions says which versions of its releases a cluster has or was offered.
type ClusterVersions struct {
	// Of returns those of one release. Some may be nil.
	Of func(release string) [4]*rollout.Version
	// FromStatus says that they were read from the Cluster's status, and so may have been packed by an earlier release of Tender.
	FromStatus bool
}

// VersionsInStatus returns the versions that a Cluster's status names.
func VersionsInStatus(cluster *fleetv1.Cluster) ClusterVersions {
	return ClusterVersions{FromStatus: true, Of: func(release string) (versions [4]*rollout.Version) {
		for _, status := range cluster.Status.Delivery.Releases {
			if status.Name == release {
				versions[0] = &rollout.Version{Digest: status.Revision}
			}
		}
		return versions
	}}
}

// For returns a Builder for one cluster. Earlier releases of Tender packed everything whole, and content that the cluster got that way
// keeps its digest. Otherwise an upgrade would look like an edit: it would be pulled again, and wait for a window.
func (b *Builder) For(cluster ClusterVersions) *Builder {
	return &Builder{caches: b.caches, cluster: &cluster}
}

// Release returns a release's artifact, or nil if its content is unknown.
func (b *Builder) Release(release *plan.Release) *Artifact {
	switch {
	case release.Removing:
		return b.empty
	case release.Objects == nil:
		return nil
	}
	key, source := release.ContentKey(), release.Source()
	whole := func() *Artifact {
		return b.whole.get(key, func() *Artifact {
			return packRelease(release, release.Options.ArtifactAnnotations(), nil, release.Objects, compressed)
		})
	}
	if source == nil || !source.VariesByCluster() {
		return whole()
	}

	known := b.digestsOnCluster(release)
	if digest, ok := b.wholeDigests.Load(key); ok && slices.Contains(known, digest.(string)) {
		return whole()
	}
	varying := b.packVarying(release)
	if len(known) > 0 && b.cluster.FromStatus && !slices.Contains(known, varying.Digest) {
		if packed := whole(); slices.Contains(known, packed.Digest) {
			b.wholeDigests.Store(key, packed.Digest)
			return packed
		}
	}
	return varying
}

// packVarying returns the artifact of a release that differs from cluster to cluster.
func (b *Builder) packVarying(release *plan.Release) *Artifact {
	key, own := release.ContentKey(), release.Objects
	if !hasCommonPart(release.Source(), own) {
		return b.varying.get(key, func() *Artifact {
			return packRelease(release, release.Options.ArtifactAnnotations(), nil, own, levelFor(own))
		})
	}
	common, own := separate(release.Source(), own)
	commonKey := render.KeyOf(common, render.Options{})
	// Two Sources can give equal objects and differ in which of them are common.
	return b.varying.get(key.With(commonKey), func() *Artifact {
		part := b.commonParts.get(commonKey, func() *commonPart { return newCommonPart(common) })
		return packRelease(release, release.Options.ArtifactAnnotations(), part, own, levelFor(own))
	})
}

// digestsOnCluster returns the digests that the cluster has or was offered of a release, except those that are of another revision.
func (b *Builder) digestsOnCluster(release *plan.Release) (digests []string) {
	if b.cluster == nil {
		return nil
	}
	for _, version := range b.cluster.Of(release.Name) {
		if version != nil && version.Digest != "" && (version.Number == release.Number || version.Number == 0 || release.Number == 0) {
			digests = append(digests, version.Digest)
		}
	}
	return digests
}

// DigestOf returns the digest of a release's artifact, or "" if its content is unknown.
func (b *Builder) DigestOf(release *plan.Release) string {
	if artifact := b.Release(release); artifact != nil {
		return artifact.Digest
	}
	return ""
}

// packRelease returns the artifact that has objects after common, which may be nil. It keeps their bytes only if many clusters get them.
func packRelease(release *plan.Release, annotations string, common *commonPart, objects []manifest.Object, level level) *Artifact {
	p := newPacker(level)
	defer p.release()
	own := p.packObjects(objects, common != nil)
	packed := newArtifact(annotations, common, own)
	if source := release.Source(); source != nil && (source.VariesByCluster() || source.ClusterName != "") {
		packed.recipe = &releaseRecipe{Recipe: release.Recipe(), afterCommon: common != nil, level: level}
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
