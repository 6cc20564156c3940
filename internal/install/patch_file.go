package install

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// PatchFile is the content of one --patch. Each of its documents is a strategic merge patch, an entry of a kustomization's
// patches field, a list of such entries, or a kustomization that has no other field.
type PatchFile struct {
	// Name is the file's name without its folder.
	Name string `json:"name"`
	Text string `json:"text"`

	// path is the file as the user named it. It is empty for a file that was stored by an earlier command.
	path string
}

// NewPatchFile decodes the text of a patch file.
func NewPatchFile(path string, data []byte) (PatchFile, error) {
	text, err := yamltext.Normalize(data)
	if err != nil {
		return PatchFile{}, fmt.Errorf("%s: %w", path, err)
	}
	return PatchFile{Name: patchName(path), Text: text, path: path}, nil
}

func patchName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return filepath.Base(path)
}

// errorf returns an error about a line of the file.
func (f PatchFile) errorf(line int, format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	if f.path == "" {
		return fmt.Errorf("%s: %w\nReplace that patch with --patch, or drop it with --unset patch=%s", f.position(line), cause, f.Name)
	}
	return fmt.Errorf("%s: %w", f.position(line), cause)
}

func (f PatchFile) position(line int) string {
	if f.path == "" {
		return fmt.Sprintf("the stored patch %s:%d", f.Name, max(line, 1))
	}
	return fmt.Sprintf("%s:%d", f.path, max(line, 1))
}

// patch is one strategic merge patch or JSON patch.
type patch struct {
	file PatchFile
	// target selects the objects to patch, and targetLine is where the file says so.
	target     types.Selector
	targetLine int
	// body is a mapping for a strategic merge patch, and a list of operations for a JSON patch. Its line numbers are the file's.
	body *yaml.Node
}

func (p patch) isJSONPatch() bool { return p.body.Kind == yaml.SequenceNode }

// parse returns the file's patches in order.
func (f PatchFile) parse() ([]patch, error) {
	documents, err := f.parseYAML(f.Text, func(line int) int { return line })
	if err != nil {
		return nil, err
	}
	patches, err := parseEach(documents, f.parseDocument)
	if err == nil && len(patches) == 0 {
		return nil, f.errorf(1, "the file has no patch; to drop a stored one, use --unset patch=%s", f.Name)
	}
	return patches, err
}

func parseEach(nodes []*yaml.Node, parse func(*yaml.Node) ([]patch, error)) ([]patch, error) {
	var patches []patch
	for _, node := range nodes {
		found, err := parse(node)
		if err != nil {
			return nil, err
		}
		patches = append(patches, found...)
	}
	return patches, nil
}

// parseYAML parses the file, or a string in it, and resolves its aliases. fileLine converts a line of the text to a line of the file.
func (f PatchFile) parseYAML(text string, fileLine func(int) int) ([]*yaml.Node, error) {
	documents, err := yamltext.Documents(text, maxBaselineSize)
	if syntax, ok := errors.AsType[*yamltext.Error](err); ok {
		return nil, f.errorf(fileLine(max(syntax.Line, 1)), "%s", syntax.Cause)
	} else if err != nil {
		return nil, f.errorf(fileLine(1), "%w", err)
	}
	var prepare func(node *yaml.Node) *yaml.Node
	prepare = func(node *yaml.Node) *yaml.Node {
		if node.Alias != nil {
			return new(*node.Alias) // An anchor comes before its aliases, so it is prepared.
		}
		node.Line = fileLine(node.Line)
		if node.Tag == "!!timestamp" {
			node.Tag = "!!str" // Otherwise, a date would be rewritten with a time.
		}
		for n, child := range node.Content {
			node.Content[n] = prepare(child)
		}
		return node
	}
	var roots []*yaml.Node
	for _, document := range documents {
		roots = append(roots, prepare(document.Root))
	}
	return roots, nil
}

func (f PatchFile) parseDocument(root *yaml.Node) ([]patch, error) {
	switch list := nodeField(root, "patches"); {
	case list != nil:
		if err := f.checkFields(root, "a kustomization", "apiVersion", "kind", "patches"); err != nil {
			return nil, err
		} else if list.Kind != yaml.SequenceNode {
			return nil, f.errorf(list.Line, "patches must be a list")
		}
		return parseEach(list.Content, f.parseEntry)
	case root.Kind == yaml.SequenceNode:
		return parseEach(root.Content, f.parseEntry)
	case nodeField(root, "patch") != nil, nodeField(root, "target") != nil, nodeField(root, "op") != nil:
		return f.parseEntry(root)
	}
	p, err := f.newPatch(root, nil)
	return []patch{p}, err
}

const missingTarget = "a JSON patch needs a target: put the operations under `patch:`, next to `target: {kind: Deployment, name: tender}`"

// parseEntry parses a mapping with a patch and an optional target.
func (f PatchFile) parseEntry(entry *yaml.Node) ([]patch, error) {
	body := nodeField(entry, "patch")
	switch {
	case nodeField(entry, "op") != nil:
		return nil, f.errorf(entry.Line, missingTarget)
	case nodeField(entry, "path") != nil:
		return nil, f.errorf(nodeField(entry, "path").Line, "path is not supported, because the hub stores only this file: put the text under `patch:`")
	}
	if err := f.checkFields(entry, "an entry", "target", "patch"); err != nil {
		return nil, err
	}
	var bodies []*yaml.Node
	if body != nil && body.Kind == yaml.ScalarNode {
		var err error
		if bodies, err = f.parseYAML(body.Value, func(line int) int {
			if body.Style&yaml.LiteralStyle != 0 {
				return body.Line + line
			}
			return body.Line // Other styles of string do not keep their line breaks.
		}); err != nil {
			return nil, err
		}
	} else if body != nil {
		bodies = append(bodies, body)
	}
	if len(bodies) == 0 {
		return nil, f.errorf(entry.Line, "the entry has no patch: write it under `patch:`")
	}
	return parseEach(bodies, func(body *yaml.Node) ([]patch, error) {
		p, err := f.newPatch(body, nodeField(entry, "target"))
		return []patch{p}, err
	})
}

// newPatch checks a patch's body. If target is nil, the body has to name its object.
func (f PatchFile) newPatch(body, target *yaml.Node) (patch, error) {
	p := patch{file: f, body: body, targetLine: body.Line}
	switch {
	case body.Kind != yaml.MappingNode && !p.isJSONPatch():
		return p, f.errorf(body.Line, "this is not a patch: write part of an object, or a list of JSON patch operations with a target")
	case p.isJSONPatch() && target == nil:
		return p, f.errorf(body.Line, missingTarget)
	case p.isJSONPatch():
		for _, operation := range body.Content {
			if err := f.checkOperation(operation); err != nil {
				return p, err
			}
		}
	case target == nil:
		metadata := nodeField(body, "metadata")
		p.target.Group, p.target.Version = resid.ParseGroupVersion(nodeText(body, "apiVersion"))
		p.target.Kind, p.target.Name, p.target.Namespace = nodeText(body, "kind"), nodeText(metadata, "name"), nodeText(metadata, "namespace")
		if p.target.Kind == "" || p.target.Name == "" {
			return p, f.errorf(body.Line, "the patch has no target: give it a kind and a metadata.name")
		}
		return p, nil
	}
	p.targetLine = target.Line
	if err := f.checkFields(target, "a target", "group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"); err != nil {
		return p, err
	}
	if err := target.Decode(&p.target); err != nil {
		return p, f.errorf(target.Line, "%w", err)
	}
	return p, nil
}

// checkOperation refuses a JSON patch operation that lacks a field. The library would read a missing value as null.
func (f PatchFile) checkOperation(operation *yaml.Node) error {
	if err := f.checkFields(operation, "an operation", "op", "path", "value", "from"); err != nil {
		return err
	}
	op := nodeText(operation, "op")
	needed, known := map[string]string{"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from", "remove": "path"}[op]
	switch {
	case !known:
		return f.errorf(operation.Line, "op is %q: use add, remove, replace, move, copy or test", op)
	case !strings.HasPrefix(nodeText(operation, "path"), "/"):
		return f.errorf(operation.Line, "the operation needs a path that starts with a slash, such as /spec/replicas")
	case nodeField(operation, needed) == nil:
		return f.errorf(operation.Line, "the operation %s needs the field %s", op, needed)
	}
	return nil
}

// checkFields refuses a node unless it is a mapping that has only the allowed fields, each at most once.
func (f PatchFile) checkFields(node *yaml.Node, what string, allowed ...string) error {
	if node.Kind != yaml.MappingNode {
		return f.errorf(node.Line, "%s must be a mapping, with the fields %s", what, strings.Join(allowed, ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := pair[0]; {
		case !slices.Contains(allowed, key.Value):
			return f.errorf(key.Line, "the field %q is not supported: %s can have %s", key.Value, what, strings.Join(allowed, ", "))
		case nodeField(node, key.Value) != pair[1]:
			return f.errorf(key.Line, "the field %q is defined twice: start each patch with a dash, or separate them with ---", key.Value)
		}
	}
	return nil
}

// nodeField returns the value of a mapping's field, or nil. The mapping may be nil.
func nodeField(mapping *yaml.Node, name string) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	return nil
}

func nodeText(mapping *yaml.Node, name string) string {
	if value := nodeField(mapping, name); value != nil {
		return value.Value
	}
	return ""
}
