package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// template is an object's JSON, cut at the strings that have references. Only
// those are encoded again for each cluster, so a value never adds structure.
type template struct {
	// between[i] comes before holes[i], and one more ends the object. Both are nil if the object is packed.
	between         [][]byte
	holes           []Pattern
	name, namespace Pattern
	// needsNamespace says that the object's kind is known to be namespaced.
	needsNamespace bool
	// checkAgain says that a cluster's values can change how the object is treated, because a reference is in a key,
	// in apiVersion, or in a label or annotation that Tender, Flux or kustomize acts on.
	checkAgain bool

	// place is where the object is defined, and fields are the fields with a reference in their key or value, in the order of their paths.
	place  Place
	fields []templateField
}

type templateField struct {
	path  fieldPath
	place Place
}

// meaningfulMetadata are the labels and annotations whose values decide whether an object is delivered, or pruned.
var meaningfulMetadata = []string{flux.LocalConfigAnnotation, fleetv1.PruneAnnotation, helmResourcePolicy, flux.PruneAnnotation, fluxReconcile,
	flux.SSAAnnotation, fluxDecrypt}

// newTemplate returns nil for an object that is the same on every cluster.
func newTemplate(object Object, source document, scopes scopes) (*template, error) {
	if !bytes.Contains(object.JSON, []byte(referenceStart)) {
		return nil, nil
	}
	if referencePattern.MatchString(object.Group + object.Kind) {
		return nil, errors.New("apiVersion and kind cannot be substituted")
	}
	t := &template{name: ParsePattern(object.Name), namespace: ParsePattern(object.Namespace), place: source.Place}
	t.needsNamespace, _ = scopes.isNamespaced(object.GroupKind())
	if err := t.cut(object); err != nil || len(t.holes) == 0 {
		return nil, err
	}
	t.findFields(source)
	return t, nil
}

// cut sets between and holes.
func (t *template) cut(object Object) error {
	data, cut := object.JSON, 0
	for start, end := nextString(data, 0); start >= 0; start, end = nextString(data, end) {
		var text string
		if !bytes.Contains(data[start:end], []byte(referenceStart)) || json.Unmarshal(data[start:end], &text) != nil {
			continue
		}
		hole, isKey := ParsePattern(text), data[end] == ':'
		if typed, whole := hole.typed(); typed && (!whole || isKey || text == object.Name || text == object.Namespace) {
			return fmt.Errorf("in %.60q, |json gives a number or a boolean, so it must be a whole value, and not a key or a name",
				strings.Join(References(text), ""))
		}
		if len(hole.references) > 0 {
			t.between, t.holes, cut = append(t.between, data[cut:start]), append(t.holes, hole), end
		}
	}
	t.between = append(t.between, data[cut:])
	return nil
}

// findFields records which fields have references, and whether any of them calls for checking the filled object.
func (t *template) findFields(source document) {
	walk(source.content, nil, func(path fieldPath, value any) {
		key := path[len(path)-1]
		text, _ := value.(string)
		inKey := referencePattern.MatchString(key)
		if !inKey && !referencePattern.MatchString(text) {
			return
		}
		t.fields = append(t.fields, templateField{path: slices.Clone(path), place: source.placeOf(path)})
		// A number or a boolean is refused in places that take any string.
		typed, _ := ParsePattern(text).typed()
		needsString := path[0] == "metadata" || path[0] == "subjects"
		t.checkAgain = t.checkAgain || inKey || typed && needsString || path[0] == "apiVersion" || slices.Contains(meaningfulMetadata, key)
	})
	slices.SortFunc(t.fields, func(a, b templateField) int { return slices.Compare(a.path, b.path) })
}

// nextString finds the first string of a JSON text at or after from, quotes included. start is -1 if there is none.
func nextString(data []byte, from int) (start, end int) {
	offset := bytes.IndexByte(data[from:], '"')
	if offset < 0 {
		return -1, -1
	}
	start = from + offset
	for end = start + 1; data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	return start, end + 1
}

// fill returns the object as one cluster gets it.
func (t *template) fill(object Object, cluster *fleetv1.Cluster) (Object, error) {
	if object.JSON == nil {
		return t.fillPacked(object, cluster)
	}
	data, checkAgain := make([]byte, 0, len(object.JSON)+64), t.checkAgain
	for i, hole := range t.holes {
		value, err := hole.Expand(cluster)
		if err != nil {
			return object, err
		}
		checkAgain = checkAgain || strings.ContainsFunc(value, breaksBuild) || endsWithSeparator(value)
		data = append(data, t.between[i]...)
		if hole.references[0].typed {
			data = append(data, value...)
		} else {
			data = append(data, Encode(value)...)
		}
		if len(data) > MaxExpandedSize {
			return object, TooLargeError(MaxExpandedSize)
		}
	}
	data = append(data, t.between[len(t.holes)]...)
	object.JSON = data
	// These were among the holes, so they cannot fail now.
	object.Name, _ = t.name.Expand(cluster)
	object.Namespace, _ = t.namespace.Expand(cluster)

	var err error
	if t.needsNamespace && object.Namespace == "" {
		err = fieldPath{"metadata", "namespace"}.errorf("the namespace of %s is empty: set the value, or give the reference a default", object.ID)
	} else if checkAgain {
		err = checkFilled(&object)
	}
	if err == nil {
		object, err = object.finish()
	}
	if err != nil {
		return object, &Error{Place: t.placeOf(err, cluster), Cause: "with this cluster's values, " + err.Error()}
	}
	return object, nil
}

// checkFilled treats a filled object as if it had been written that way.
func checkFilled(object *Object) error {
	content, _ := decode(object.JSON)
	// Decoding keeps one of two equal keys, which makes the object shorter.
	if len(Encode(content)) != len(object.JSON) {
		var parsed yaml.Node
		if err := yaml.Unmarshal(object.JSON, &parsed); err != nil {
			return cmp.Or(checkStrings(content), err) // Only a key that is too long keeps this JSON from being YAML.
		}
		if path := conflictingKey(parsed.Content[0], nil); path != nil {
			return path.errorf("two keys of %s are both %s, with different values: rename one of them", object.ID, path)
		}
	}
	if _, err := cleanAndCheck(content, false); err != nil {
		return err
	}
	object.JSON = Encode(content)
	object.readMarks(content)
	return nil
}

// conflictingKey returns the path of a key that has two different values in one mapping, or nil if there is none.
func conflictingKey(node *yaml.Node, path fieldPath) fieldPath {
	values := map[string]any{}
	for i, child := range node.Content {
		step := strconv.Itoa(i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			step = node.Content[i-1].Value
		}
		value, fault := convert(child)
		if fault != nil {
			return conflictingKey(child, path.child(step))
		}
		if earlier, repeated := values[step]; repeated && !reflect.DeepEqual(earlier, value) {
			return path.child(step)
		}
		values[step] = value
	}
	return nil
}

// expandedPath returns a field's path in the object that a cluster gets.
func (f templateField) expandedPath(cluster *fleetv1.Cluster) fieldPath {
	path := make(fieldPath, len(f.path))
	for i, step := range f.path {
		path[i], _ = ParsePattern(step).Expand(cluster) // fill has already expanded every key.
	}
	return path
}

// placeOf returns the place of the field with a reference that is nearest to a problem, or else the object's.
func (t *template) placeOf(err error, cluster *fleetv1.Cluster) Place {
	place, longest := t.place, 0
	fault, ok := errors.AsType[*fieldError](err)
	for i := 0; ok && i < len(t.fields); i++ {
		path := t.fields[i].expandedPath(cluster)
		if len(path) > longest && len(path) <= len(fault.path) && slices.Equal(path, fault.path[:len(path)]) {
			place, longest = t.fields[i].place, len(path)
		}
	}
	return place
}
