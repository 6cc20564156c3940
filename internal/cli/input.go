package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// maxFileSize bounds every file that tenderctl reads, and its standard input.
const maxFileSize = 64 << 20

var errFileTooLarge = fmt.Errorf("over the limit of %d MiB: check that it is the right file, or split it", maxFileSize>>20)

// read returns the content of a file, or of standard input for "-".
func (a *app) read(file string) ([]byte, error) {
	if file == "-" {
		return readBounded(displayName(file), a.In)
	}
	return readFile(file)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(path, file)
}

func readBounded(name string, in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is %w", name, errFileTooLarge)
	}
	return data, err
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// inFileNamed puts a file's name before an error about its text.
func inFileNamed(name string, err error) error {
	if fault, ok := errors.AsType[*yamltext.Error](err); ok {
		return fmt.Errorf("%s: %s", manifest.Place{Field: name, Document: fault.Document, Line: fault.Line}, fault.Cause)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// maxExpandedText bounds a text with its aliases written out.
const maxExpandedText = manifest.MaxUnpackedSize + manifest.MaxExpandedSize

// findYAMLFault returns the first mistake in a file that another tool has refused, or nil. Unlike that tool's error, it has a line, and no value.
func findYAMLFault(name string, data []byte) error {
	text, err := yamltext.Normalize(data)
	if err != nil {
		return inFileNamed(name, err)
	}
	for document, err := range yamltext.Stream(text, maxExpandedText) {
		if err != nil {
			return inFileNamed(name, err)
		}
		if fault := manifest.CheckYAML(document.Root); fault != nil {
			fault.Document = document.Number
			return inFileNamed(name, fault)
		}
	}
	return nil
}
