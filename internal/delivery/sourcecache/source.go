package sourcecache

import (
	"bytes"
	"maps"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// parsedSpec is one generation of a SyncedObject, as it is written.
type parsedSpec struct {
	source            *render.Source
	usesClusterValues bool
	// read is what spec.sourceRef has supplied, or nil.
	read *fleetv1.SourceStatus
}

// IsOf reports whether the entry was parsed from this generation of a SyncedObject, and from the same content of its source.
func (e *Entry) IsOf(so *fleetv1.SyncedObject) bool {
	was, is := e.spec.read, so.ReadSource()
	sameSource := was == is || was != nil && is != nil && was.Failure == is.Failure && bytes.Equal(was.Content, is.Content)
	return e.UID == so.UID && e.Generation == so.Generation && sameSource
}

// sourceOrigin is what the newest revision adds to the spec.
type sourceOrigin struct {
	secrets fleetv1.SecretHashes
	// standIn is that revision, if it has an earlier content in place of the spec's. It is empty if that revision is missing.
	standIn types.UID
}

// resolveSource sets the Source that the newest revision delivers. It stays the same value while that does, or it would count as an edit.
func (e *Entry) resolveSource(status *fleetv1.RolloutStatus) {
	origin, rolledBack, newest := sourceOrigin{secrets: status.Secrets}, status.ContentOf > 0, e.History.Get(status.Revision)
	if rolledBack && newest != nil {
		origin.standIn = newest.UID
	}
	if rolledBack == e.SpecIsRolledBack && origin.standIn == e.origin.standIn && maps.Equal(origin.secrets, e.origin.secrets) {
		return
	}
	e.origin, e.SpecIsRolledBack = origin, rolledBack
	e.Source, e.UsesClusterValues = e.spec.source, e.spec.usesClusterValues
	if rolledBack {
		content := standInContent(e.Source, newest, status.Revision)
		e.Source, e.UsesClusterValues = e.WithContentOf(content), content.VariesByCluster()
	}
	e.Source = e.WithSecrets(origin.secrets)
}

// standInContent parses the revision that stands in for a rolled back spec. If that is nil or damaged, the result is invalid,
// so that the clusters keep what they have.
func standInContent(spec *render.Source, standIn *fleetv1.SyncedObjectRevision, number int32) *render.Source {
	if standIn != nil {
		if content, err := revision.ParsePacked(standIn, spec.Release); err == nil {
			return content
		}
	}
	err := manifest.Errorf("spec", "it was rolled back, and revision %d, which takes its place, cannot be read: restore that, or edit the SyncedObject", number)
	return &render.Source{Name: spec.Name, Release: spec.Release, ClusterSelector: spec.ClusterSelector, Err: err}
}
