package flux

import (
	"fmt"
	"strconv"
	"strings"
)

// MarkAnnotation on a release's Kustomization has a Mark. Flux copies it into each event, under the key "tender-revision".
const MarkAnnotation = "event.toolkit.fluxcd.io/tender-revision"

// Mark says which revision an entry of the index is, so that each report says which one it is about.
type Mark struct {
	SyncedObject string
	Number       int32
	Hash         string
	// Rendered identifies the revision with the cluster's inputs, whichever of its objects other releases share.
	Rendered uint64
	// Removal says why the entry is the empty release, if it is.
	Removal string
}

// shortDigest is the end of a digest.
func shortDigest(digest string) string { return digest[max(len(digest)-12, 0):] }

// Text returns the value of the annotation, for the entry with that digest.
func (m Mark) Text(digest string) string {
	return fmt.Sprintf("%s/%d/%s/%x/%s/%s", m.SyncedObject, m.Number, m.Hash, m.Rendered, m.Removal, shortDigest(digest))
}

// ParseMark reads the annotation from an event about a digest. It returns false if the annotation is absent, or is for another
// digest: a Kustomization gets its new annotation a moment before its new artifact.
func ParseMark(text, digest string) (Mark, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 6 || parts[5] != shortDigest(digest) {
		return Mark{}, false
	}
	number, numberErr := strconv.ParseInt(parts[1], 10, 32)
	rendered, err := strconv.ParseUint(parts[3], 16, 64)
	mark := Mark{SyncedObject: parts[0], Number: int32(number), Hash: parts[2], Rendered: rendered, Removal: parts[4]}
	return mark, numberErr == nil && err == nil
}
