package manifest

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Warning is about something valid that is probably a mistake.
type Warning struct {
	Place
	// Message says what will happen and what to do.
	Message string
}

func (w Warning) String() string { return w.Place.String() + ": " + w.Message }

// Written is an object together with the text that it was read from. It is valid only during the call that it is passed to.
type Written struct {
	Object
	Content Fields

	source document
}

// Warnf returns a warning about the object, at the line of one of its fields. A step of path is a key, or a list's index in digits.
func (w Written) Warnf(path []string, format string, args ...any) Warning {
	return Warning{Place: w.source.placeOf(path), Message: w.String() + ": " + fmt.Sprintf(format, args...)}
}

// Annotation returns the value of one of the object's annotations, or "".
func (w Written) Annotation(key string) string { return metadataEntry(w.Content, "annotations", key) }

// HasFluxMark reports whether the object has one of Flux's marks, as a label or an annotation.
func (w Written) HasFluxMark(key, value string) bool { return hasFluxMark(w.Content, key, value) }

// IsMisread reports whether a field's unquoted value, such as !abc or &abc, was taken for a tag or an anchor, and so is empty.
func (w Written) IsMisread(path ...string) bool {
	node := w.source.node
	for _, step := range path {
		node, _ = childNode(node, step)
	}
	if node == nil || node.Kind != yaml.ScalarNode || node.Value != "" || node.Style&^yaml.TaggedStyle != 0 {
		return false
	}
	return node.Anchor != "" || !strings.HasPrefix(node.ShortTag(), "!!")
}

// EachReference calls visit for each key and each string that has the start of a ${cluster...} reference, in no fixed order.
// visit must not keep path.
func (w Written) EachReference(visit func(path []string, text string)) {
	walk(w.Content, nil, func(path fieldPath, value any) {
		text, _ := value.(string)
		for _, text := range []string{path[len(path)-1], text} {
			if strings.Contains(text, referenceStart) {
				visit(path, text)
			}
		}
	})
}

// Inspect calls check for each object of a spec, and returns the warnings. Its error is that of [Parse].
func Inspect(spec *fleetv1.SyncedObjectSpec, check func(Written) []Warning) ([]Warning, error) {
	p, err := parse(spec, check)
	if err != nil {
		return nil, err
	}
	return p.warnings, nil
}

// Decode returns an object's fields.
func (o Object) Decode() Fields {
	content, _ := decode(o.Text()) // The hub has encoded it.
	return content
}

// References returns the ${cluster...} references in a text, as they are written.
func References(text string) []string { return referencePattern.FindAllString(text, -1) }

// HasUnknownReference reports whether a text has the start of a reference that substitution does not know.
func HasUnknownReference(text string) bool {
	return strings.Contains(ReplaceReferences(text, ""), referenceStart)
}

// IsTypedReference reports whether a text is one reference that ends in |json, and so becomes a number or a boolean.
func IsTypedReference(text string) bool {
	typed, whole := ParsePattern(text).typed()
	return typed && whole
}

// IsKnownKind reports whether the hub knows if a kind is namespaced, without a CRD beside its objects.
func IsKnownKind(id ID) bool {
	_, known := scopes{}.isNamespaced(id.GroupKind())
	return known
}
