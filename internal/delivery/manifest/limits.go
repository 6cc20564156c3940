package manifest

import (
	"bytes"
	"encoding/base64"
	"fmt"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// The limits on a SyncedObject. The package yamltext has those on each of its documents.
const (
	// MaxSize bounds a SyncedObject's objects, manifests, archive, chart and values as the API server stores
	// them. It leaves room for the status below etcd's 1.5 MiB.
	MaxSize = 1280 << 10
	// MaxUnpackedSize bounds the text in an archive.
	MaxUnpackedSize = 16 << 20
	// MaxExpandedSize bounds what aliases, values and Secrets add to a release, and also the size of any one object.
	MaxExpandedSize = 8 << 20
	// MaxObjects bounds the objects of a SyncedObject. Flux lists them all in the status of one object on the cluster.
	MaxObjects = 10_000
	// MaxReferences bounds the ${cluster...} of a SyncedObject, each of which is filled in for each cluster.
	MaxReferences = 10_000
)

// MaxReleaseSize bounds a release once its aliases, values and Secrets are written out.
func MaxReleaseSize(spec *fleetv1.SyncedObjectSpec) int {
	if len(spec.Archive) > 0 {
		return MaxUnpackedSize + MaxExpandedSize
	}
	return MaxExpandedSize
}

// TooLargeError says that a cluster's release, or one of its objects, is larger than this many bytes.
type TooLargeError int

func (limit TooLargeError) Error() string {
	return fmt.Sprintf("with this cluster's values and Secrets the release is over the limit of %d MiB: split it", limit>>20)
}

// CheckSize refuses a spec whose content is over MaxSize.
func CheckSize(spec *fleetv1.SyncedObjectSpec) error {
	size := storedSize(spec.Manifests) + base64.StdEncoding.EncodedLen(len(spec.Archive))
	for _, object := range spec.Objects {
		size += len(object.Raw)
	}
	if chart := spec.Helm; chart != nil {
		if size += base64.StdEncoding.EncodedLen(len(chart.Chart)); chart.Values != nil {
			size += len(chart.Values.Raw)
		}
	}
	switch {
	case size <= MaxSize:
		return nil
	case spec.Helm != nil:
		return Errorf("spec.helm", "as they are stored, the chart and its values take %d KiB, and the limit is %d KiB: "+
			"list the files that it does not need in .helmignore, or deliver its CRDs or a subchart as another release", size>>10, MaxSize>>10)
	}
	advice := ", or deliver them with `tenderctl sync`, which compresses them"
	if len(spec.Archive) > 0 {
		advice = ", because they are that large even when compressed"
	}
	return Errorf("spec", "the objects take %d KiB, and the limit is %d KiB: split them over several SyncedObjects, ordered by dependsOn%s",
		size>>10, MaxSize>>10, advice)
}

// storedSize is the length of a text as the API server encodes it.
func storedSize(text string) int {
	size := len(text)
	for _, b := range []byte(text) {
		switch b {
		case '"', '\\', '\n', '\r', '\t':
			size++
		case '<', '>', '&':
			size += len(`u003c`)
		}
	}
	return size
}

// checkExtent holds an item of spec.objects to the limits of a document. MaxSize has bounded what decoding it takes.
func checkExtent(content Fields) error {
	values, depth := 1+len(content), 1
	walk(content, nil, func(path fieldPath, value any) {
		fields, isMapping := value.(Fields)
		values += 1 + len(fields)
		if _, isList := value.([]any); isMapping || isList {
			depth = max(depth, len(path)+1)
		}
	})
	switch {
	case values > yamltext.MaxValues:
		return yamltext.ErrTooManyValues
	case depth > yamltext.MaxDepth:
		return yamltext.ErrTooDeep
	}
	return nil
}

// checkTotals counts the next object against the limits on all of them.
func (p *parser) checkTotals(next Object) error {
	if p.size += len(next.JSON); p.spec.Substitute {
		p.references += bytes.Count(next.JSON, []byte(referenceStart))
	}
	const advice = "split them over several SyncedObjects"
	switch limit := MaxReleaseSize(p.spec); {
	case len(p.definitions) == MaxObjects:
		return Errorf("spec", "there are too many objects, and the limit is %d: %s", MaxObjects, advice)
	case p.size > limit:
		return Errorf("spec", "written out, the objects are over the limit of %d MiB: %s", limit>>20, advice)
	case p.references > MaxReferences:
		return Errorf("spec", "the objects have too many ${cluster...} references, and the limit is %d: %s", MaxReferences, advice)
	}
	return nil
}
