package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// manifestFiles is several files joined into one text, with the position at which each begins.
type manifestFiles struct {
	text   string
	starts []fileStart
}

// fileStart says how many lines and documents of the text come before a file.
type fileStart struct {
	name             string
	lines, documents int
}

func manifestExtensions() []string { return []string{"yaml", "yml", "json"} }

func hasManifestExtension(path string) bool {
	return slices.Contains(manifestExtensions(), strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), "."))
}

// readManifests reads files, folders and standard input, in the order given.
func (a *app) readManifests(paths []string, recursive bool) (*manifestFiles, error) {
	var (
		files manifestFiles
		text  strings.Builder
		next  fileStart
	)
	namesByPath, err := a.findManifests(paths, recursive)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		before := next.documents
		for _, name := range namesByPath[i] {
			data, err := a.read(name)
			if err != nil {
				return nil, err
			}
			next.name = displayName(name)
			content, documents, err := manifestText(data)
			if problem := new(yamltext.Error); errors.As(err, &problem) {
				return nil, fmt.Errorf("%s: %s", manifest.Place{Field: next.name, Document: problem.Document, Line: problem.Line}, problem.Cause)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", next.name, err)
			}
			if text.Len() > 0 {
				text.WriteString("---\n")
				next.lines++
			}
			files.starts = append(files.starts, next)
			text.WriteString(content)
			next.lines, next.documents = next.lines+strings.Count(content, "\n"), next.documents+documents
		}
		// Empty input usually comes from a command that failed, and accepting it would prune what that command used to print.
		if next.documents == before {
			return nil, fmt.Errorf("%s has no objects: to deliver less, leave it out; to remove everything, use `tenderctl unsync`", displayName(path))
		}
	}
	files.text = text.String()
	return &files, nil
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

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
	for _, err := range yamltext.Stream(text, manifest.MaxUnpackedSize+manifest.MaxExpandedSize) {
		if err == nil {
			documents++
		} else if rewritten, ok := jsonDocuments(text); ok {
			return strings.Join(rewritten, "\n---\n") + "\n", len(rewritten), nil
		} else {
			return text, 0, err
		}
	}
	return text, documents, nil
}

// jsonDocuments rewrites the JSON that is not also YAML: a stream of objects, as jq prints it, or one with escapes that YAML lacks.
func jsonDocuments(text string) (documents []string, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for decoder.More() {
		var object map[string]any
		if err := decoder.Decode(&object); err != nil {
			return nil, false
		}
		document, _ := json.MarshalIndent(object, "", "  ") // What was decoded can be encoded.
		documents = append(documents, string(document))
	}
	return documents, strings.TrimSpace(text[decoder.InputOffset():]) == ""
}

// locate translates the position of an error in the joined text to the file and line that it came from.
func (m *manifestFiles) locate(err error) error {
	var problem *manifest.Error
	if m == nil || !errors.As(err, &problem) {
		return err
	}
	located := &manifest.Error{Place: m.place(problem.Place), Cause: problem.Cause}
	if problem.First != nil {
		located.First = new(m.place(*problem.First))
	}
	return located
}

func (m *manifestFiles) place(place manifest.Place) manifest.Place {
	for _, start := range slices.Backward(m.starts) {
		if place.Line > start.lines {
			return manifest.Place{Field: start.name, Document: max(place.Document-start.documents, 0), Line: place.Line - start.lines}
		}
	}
	return place
}
