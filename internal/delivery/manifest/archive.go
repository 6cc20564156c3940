package manifest

import (
	"bytes"
	"errors"
	"io"

	// The output of the standard library's gzip may change with the Go release, and the same files would then make a new revision.
	"github.com/klauspost/compress/gzip"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/yamltext"
)

const (
	manifestsField = "spec.manifests"
	archiveField   = "spec.archive"
)

// TextOf returns a spec's manifests as normalized text, and the field that they come from. Its error is an *Error.
func TextOf(spec *fleetv1.SyncedObjectSpec) (field, text string, err error) {
	field, data := manifestsField, []byte(spec.Manifests)
	if len(spec.Archive) > 0 {
		field = archiveField
		if data, err = unpack(spec); err != nil {
			return field, "", err
		}
	}
	text, err = yamltext.Normalize(data)
	if fault, failed := errors.AsType[*yamltext.Error](err); failed {
		return field, "", &Error{Place: Place{Field: field, Line: fault.Line}, Cause: fault.Cause}
	}
	return field, text, nil
}

// unpack returns the text in spec.archive.
func unpack(spec *fleetv1.SyncedObjectSpec) ([]byte, error) {
	if len(spec.Objects) > 0 || spec.Manifests != "" && spec.Manifests != fleetv1.ManifestsInArchive {
		return nil, Errorf(archiveField, "it cannot be used together with objects or manifests: move those into the archive")
	}
	var data []byte
	unzipped, err := gzip.NewReader(bytes.NewReader(spec.Archive))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(unzipped, MaxUnpackedSize+1))
	}
	const tarMagic, tarMagicOffset = "ustar", 257
	switch {
	case err != nil:
		return nil, Errorf(archiveField, "it is damaged, or is not gzip (%v): sync the files again", err)
	case len(data) > MaxUnpackedSize:
		return nil, errUnpackedTooLarge(archiveField)
	case len(data) > tarMagicOffset && data[tarMagicOffset-1] == 0 && bytes.HasPrefix(data[tarMagicOffset:], []byte(tarMagic)):
		return nil, Errorf(archiveField, "it is a tar file: join the manifests with --- between them, and gzip that text")
	}
	return data, nil
}

func errUnpackedTooLarge(field string) error {
	return Errorf(field, "the manifests are over the limit of %d MiB: split them over several SyncedObjects, ordered by dependsOn", MaxUnpackedSize>>20)
}

// SetText replaces a spec's objects with a normalized text: in spec.manifests if it fits there, and otherwise in spec.archive.
func SetText(spec *fleetv1.SyncedObjectSpec, text string) error {
	switch {
	case len(text) > MaxUnpackedSize:
		return errUnpackedTooLarge("spec")
	case storedSize(text) <= MaxSize:
		spec.Objects, spec.Manifests, spec.Archive = nil, text, nil
		return nil
	}
	// An archive of the same text stays, whatever compressed it, so that there is no new revision.
	if field, current, _ := TextOf(spec); field == archiveField && current == text {
		return nil
	}
	spec.Objects, spec.Manifests, spec.Archive = nil, "", Compress(text)
	return nil
}

// Compress returns a text as spec.archive has it.
func Compress(text string) []byte {
	var archive bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&archive, gzip.BestCompression)
	_, _ = io.WriteString(zipper, text) // Writes to memory do not fail.
	_ = zipper.Close()
	return archive.Bytes()
}
