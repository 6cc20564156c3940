package input

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// Files is several files joined into one text, with the position at which each begins.
type Files struct {
	text   strings.Builder
	starts []fileStart
	end    fileStart
	// Warnings are about the input that the files were made from.
	Warnings []string
}

// fileStart says how many lines and documents of the text come before a file.
type fileStart struct {
	name             string
	lines, documents int
}

// Extensions are those of the files that count as manifests.
func Extensions() []string { return []string{"yaml", "yml", "json"} }

// HasExtension reports whether a file has one of the Extensions.
func HasExtension(path string) bool {
	return slices.Contains(Extensions(), strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), "."))
}

// readManifests reads files, folders and standard input, in the order given.
func readManifests(env *command.Env, paths []string, recursive bool) (*Files, error) {
	namesByPath, err := findManifests(env, paths, recursive)
	if err != nil {
		return nil, err
	}
	files := &Files{}
	for i, path := range paths {
		before := files.end.documents
		for _, name := range namesByPath[i] {
			data, err := env.Read(name)
			if err == nil {
				err = files.Add(command.DisplayName(name), data)
			}
			if err != nil {
				return nil, err
			}
		}
		if files.end.documents == before {
			return nil, errNoObjects(command.DisplayName(path))
		}
	}
	return files, nil
}

// errNoObjects refuses empty input. That usually comes from a command that failed, and accepting it would prune what that command used to print.
func errNoObjects(name string) error {
	return fmt.Errorf("%s has no objects: to deliver less, leave it out; to remove everything, use `tenderctl unsync`", name)
}

// Add appends a file's content.
func (m *Files) Add(name string, data []byte) error {
	content, documents, err := manifestText(data)
	if err != nil {
		return InFileNamed(name, err)
	}
	if m.text.Len()+len(content) > manifest.MaxUnpackedSize {
		return fmt.Errorf("with %s, the manifests are over the limit of %d MiB: split them over several SyncedObjects, or compare some at a time",
			name, manifest.MaxUnpackedSize>>20)
	}
	if m.end.name = name; m.text.Len() > 0 {
		m.text.WriteString("---\n")
		m.end.lines++
	}
	m.starts = append(m.starts, m.end)
	m.text.WriteString(content)
	m.end.lines, m.end.documents = m.end.lines+strings.Count(content, "\n"), m.end.documents+documents
	return nil
}

// Joined returns the files as one text.
func (m *Files) Joined() string { return m.text.String() }

// manifestText returns a file's content in a form that can be joined to others, and counts its documents.
func manifestText(data []byte) (text string, documents int, err error) {
	if text, err = yamltext.Normalize(data); err != nil {
		return "", 0, err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if len(text) > manifest.MaxUnpackedSize {
		return text, 1, nil // It is refused for its size, so there is no need to parse it.
	}
	text = yamltext.FromJSON(text)
	for _, err := range yamltext.Stream(text, maxExpandedText) {
		if err != nil {
			return "", 0, err
		}
		documents++
	}
	return text, documents, nil
}

// WarningsWith returns the Warnings, and some about the joined text, each with the file and line that it came from.
func (m *Files) WarningsWith(findings []manifest.Warning) []string {
	warnings := slices.Clone(m.Warnings)
	for _, finding := range findings {
		finding.Place = m.Place(finding.Place)
		warnings = append(warnings, finding.String())
	}
	return warnings
}

// Locate translates the position of an error in the joined text to the file and line that it came from.
func (m *Files) Locate(err error) error { return ops.Relocate(err, m.Place) }

// Place translates a position in the joined text to the file and line that it came from.
func (m *Files) Place(place manifest.Place) manifest.Place {
	for _, start := range slices.Backward(m.starts) {
		if place.Line > start.lines {
			return manifest.Place{Field: start.name, Document: max(place.Document-start.documents, 0), Line: place.Line - start.lines}
		}
	}
	return place
}
