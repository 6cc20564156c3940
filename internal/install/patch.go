package install

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/tenderfleet/tender/manifests"
)

// This file selects and patches objects with kustomize's library, so that a patch means here what it means in a kustomization.

// selectTargets returns the objects that the patch applies to. Unlike kustomize, it refuses a target that matches nothing.
func (p patch) selectTargets(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	var targets []*unstructured.Unstructured
	for _, obj := range objects {
		node, err := kyaml.FromMap(obj.Object)
		if err != nil {
			return nil, err
		}
		selected, err := resmap.NewFactory(nil).FromResource(&resource.Resource{RNode: *node}).Select(p.target)
		if err != nil {
			return nil, p.file.errorf(p.targetLine, "the target is invalid: %w", err)
		} else if len(selected) > 0 {
			targets = append(targets, obj)
		}
	}
	if len(targets) == 0 {
		return nil, p.file.errorf(p.targetLine, "the patch matches none of the manager's objects: %s", p.suggestTargets(objects))
	}
	return targets, nil
}

func (p patch) suggestTargets(objects []*unstructured.Unstructured) string {
	if p.target.Name == manifests.ConfigMap {
		return "change the configuration with --config or `tenderctl config set`"
	}
	var kinds, sameKind []string
	for _, obj := range objects {
		if kinds = append(kinds, obj.GetKind()); obj.GetKind() == p.target.Kind {
			sameKind = append(sameKind, obj.GetAPIVersion()+" "+refOf(obj).String())
		}
	}
	if len(sameKind) > 0 {
		return "of that kind, there is " + strings.Join(sameKind, ", ")
	}
	slices.Sort(kinds)
	return "their kinds are " + strings.Join(slices.Compact(kinds), ", ")
}

// apply returns a patched copy of an object.
func (p patch) apply(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	node, err := kyaml.FromMap(obj.Object)
	if err != nil {
		return nil, err
	}
	nodes := []*kyaml.RNode{node}
	if p.isJSONPatch() {
		// The operations are applied one at a time, so that an error has the line of the one that failed.
		for _, operation := range p.body.Content {
			if nodes, err = applyOperation(operation, nodes); err != nil {
				return nil, p.file.errorf(operation.Line, "the operation does not apply to %s: %w", refOf(obj), err)
			}
		}
	} else if nodes, err = p.mergeInto(node); err != nil {
		return nil, p.file.errorf(p.body.Line, "the patch does not apply to %s: %w", refOf(obj), err)
	}
	if len(nodes) == 0 || nodes[0].IsNilOrEmpty() {
		return nil, p.file.errorf(p.body.Line, "the patch deletes %s: a patch can only change an object's fields", refOf(obj))
	}
	text, err := nodes[0].MarshalJSON()
	if err != nil {
		return nil, p.file.errorf(p.body.Line, "the patch does not apply to %s: %w", refOf(obj), err)
	}
	patched := &unstructured.Unstructured{}
	if patched.UnmarshalJSON(text) != nil || refOf(patched) != refOf(obj) || patched.GetAPIVersion() != obj.GetAPIVersion() {
		return nil, blame([]patch{p}, fmt.Errorf("the patch renames %s: metadata.name, metadata.namespace, kind and apiVersion cannot change", refOf(obj)))
	}
	return patched, nil
}

func applyOperation(operation *yaml.Node, nodes []*kyaml.RNode) ([]*kyaml.RNode, error) {
	var fields map[string]any
	if err := operation.Decode(&fields); err != nil {
		return nil, err
	}
	text, err := json.Marshal([]map[string]any{fields})
	if err != nil {
		return nil, err
	}
	return patchjson6902.Filter{Patch: string(text)}.Filter(nodes)
}

func (p patch) mergeInto(node *kyaml.RNode) ([]*kyaml.RNode, error) {
	var fields map[string]any
	if err := p.body.Decode(&fields); err != nil {
		return nil, err
	}
	if path := findUnnamedItem("", fields); path != "" {
		return nil, fmt.Errorf("each item of %s needs a name", path)
	}
	// As in kustomize, these fields only identify the object, and are placeholders if the patch has a separate target.
	delete(fields, "apiVersion")
	delete(fields, "kind")
	unstructured.RemoveNestedField(fields, "metadata", "name")
	unstructured.RemoveNestedField(fields, "metadata", "namespace")
	body, err := kyaml.FromMap(fields)
	if err != nil {
		return nil, err
	}
	return patchstrategicmerge.Filter{Patch: body}.Filter([]*kyaml.RNode{node})
}

// findUnnamedItem returns the path of a list that is merged by name and has an item without one. The library would silently lose items.
func findUnnamedItem(path string, value any) string {
	if items, isList := value.([]any); isList {
		mergedByName := slices.Contains([]string{"containers", "initContainers", "env", "volumes", "imagePullSecrets", "webhooks"},
			path[strings.LastIndex(path, ".")+1:])
		for _, item := range items {
			if fields, _ := item.(map[string]any); mergedByName && fields["name"] == nil && fields["$patch"] == nil {
				return path
			} else if found := findUnnamedItem(path, fields); found != "" {
				return found
			}
		}
	}
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if found := findUnnamedItem(fieldPath(path, key), fields[key]); found != "" {
			return found
		}
	}
	return ""
}

var (
	// listItem matches the index or name of a list's item in a message, as in containers[0] or env[name="A"].
	listItem = regexp.MustCompile(`\b\[[^\]]*\]`)
	// pointerIndex matches a segment of a JSON pointer that refers to a list's item.
	pointerIndex = regexp.MustCompile(`/(\d+|-)(/|$)`)
)

// blame adds a file and a line to an error about a patched object. Decoders and the API server name only a field of the result,
// so this picks the line whose field has the longest path in the message. The value, and then the later patch, decide a tie.
func blame(patches []patch, cause error) error {
	if len(patches) == 0 {
		return cause
	}
	message := listItem.ReplaceAllString(cause.Error(), "")
	culprit, line, best := patches[0], patches[0].body.Line, 0
	for _, p := range patches {
		p.walk(func(path string, fieldLine int, value string) {
			score := 2 * len(path)
			if value != "" && strings.Contains(message, value) {
				score++
			}
			if strings.Contains(message, path) && score >= best {
				culprit, line, best = p, fieldLine, score
			}
		})
	}
	return culprit.file.errorf(line, "%w", cause)
}

// walk visits each field that the patch names. The path has no list indexes, as in spec.template.spec.containers.image.
func (p patch) walk(visit func(path string, line int, value string)) {
	var walkNode func(path string, node *yaml.Node)
	walkNode = func(path string, node *yaml.Node) {
		for n, child := range node.Content {
			if node.Kind == yaml.SequenceNode {
				walkNode(path, child)
			} else if n%2 == 1 {
				key := node.Content[n-1]
				childPath := strings.TrimPrefix(path+"."+key.Value, ".")
				visit(childPath, key.Line, child.Value)
				walkNode(childPath, child)
			}
		}
	}
	if !p.isJSONPatch() {
		walkNode("", p.body)
		return
	}
	for _, operation := range p.body.Content {
		path := ""
		for segment := range strings.SplitSeq(strings.Trim(pointerIndex.ReplaceAllString(nodeText(operation, "path"), "/"), "/"), "/") {
			path = strings.TrimPrefix(path+"."+segment, ".")
			visit(path, operation.Line, nodeText(operation, "value"))
		}
		if value := nodeField(operation, "value"); value != nil {
			walkNode(path, value)
		}
	}
}
