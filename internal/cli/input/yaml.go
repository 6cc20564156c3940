package input

import (
	"errors"
	"fmt"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// InFileNamed puts a file's name before an error about its text.
func InFileNamed(name string, err error) error {
	if fault, ok := errors.AsType[*yamltext.Error](err); ok {
		return fmt.Errorf("%s: %s", manifest.Place{Field: name, Document: fault.Document, Line: fault.Line}, fault.Cause)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// maxExpandedText bounds a text with its aliases written out.
const maxExpandedText = manifest.MaxUnpackedSize + manifest.MaxExpandedSize

// FindYAMLFault returns the first mistake in a file that another tool has refused, or nil. Unlike that tool's error, it has a line, and no value.
func FindYAMLFault(name string, data []byte) error {
	text, err := yamltext.Normalize(data)
	if err != nil {
		return InFileNamed(name, err)
	}
	for document, err := range yamltext.Stream(text, maxExpandedText) {
		if err != nil {
			return InFileNamed(name, err)
		}
		if fault := manifest.CheckYAML(document.Root); fault != nil {
			fault.Document = document.Number
			return InFileNamed(name, fault)
		}
	}
	return nil
}
