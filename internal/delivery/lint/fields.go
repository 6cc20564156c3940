package lint

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenderfleet/tender/internal/delivery/kinds"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// checkFields compares an object of a built-in kind with that kind's Go type. A strict decoder would stop at the first value of
// a wrong type, would not say in which item of a list it is, and would refuse placeholders.
func checkFields(object manifest.Written, substitute bool) []manifest.Warning {
	kind := kinds.Of(object.Content)
	goType, known := kinds.Scheme().AllKnownTypes()[kind]
	if !known {
		return checkKind(object, kind)
	}
	c := &fieldCheck{object: object, substitute: substitute}
	c.value(nil, object.Content, goType)
	return c.warnings
}

// checkKind warns of a kind that does not exist in one of Kubernetes' own API groups.
func checkKind(object manifest.Written, kind schema.GroupVersionKind) []manifest.Warning {
	if !kinds.Scheme().IsGroupRegistered(kind.Group) || strings.Contains(kind.Version, "${") {
		return nil
	}
	advice := "check its spelling and its apiVersion, which Kubernetes may have removed"
	versionOf := map[string]string{}
	for known := range kinds.Scheme().AllKnownTypes() {
		if known.Version == "v1" && (known.Group == kind.Group || versionOf[known.Kind] == "") {
			versionOf[known.Kind] = known.GroupVersion().String()
		}
	}
	if meant := nearest(kind.Kind, slices.Sorted(maps.Keys(versionOf))); meant != "" {
		advice = "did you mean " + meant + " in " + versionOf[meant] + "?"
	}
	return []manifest.Warning{object.Warnf([]string{"kind"},
		"%.60s has no kind %.60s, so the clusters would refuse it: %s", kind.GroupVersion(), kind.Kind, advice)}
}

// nearest returns the candidate that a word is probably a misspelling of, or "".
func nearest(word string, candidates []string) (best string) {
	const longestWord = 100
	distance := 3
	for i := 0; i < len(candidates) && len(word) <= longestWord; i++ {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidates[i])); d < distance {
			best, distance = candidates[i], d
		}
	}
	return best
}

type fieldCheck struct {
	object     manifest.Written
	substitute bool
	warnings   []manifest.Warning
}

// refuse adds a warning. None quotes a value, which may be a Secret's.
func (c *fieldCheck) refuse(path []string, problem, advice string) {
	c.warnings = append(c.warnings, c.object.Warnf(path, "%s %s, so the clusters would refuse it: %s", dotted(path), problem, advice))
}

func (c *fieldCheck) value(path []string, value any, want reflect.Type) {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	text, isText := value.(string)
	filledIn := c.substitute && isText && len(manifest.References(text)) > 0
	custom, isCustom := reflect.New(want).Interface().(json.Unmarshaler)
	switch {
	case value == nil || len(c.warnings) >= maxForOneObject:
	case isCustom: // Such as a quantity, or a port that may be a name or a number.
		if encoded, _ := json.Marshal(value); !filledIn && custom.UnmarshalJSON(encoded) != nil {
			c.refuse(path, "is not a valid "+want.Name(), "correct its value")
		}
	case filledIn:
		c.placeholder(path, text, want)
	case describeType(want) != describeValue(value):
		c.refuse(path, "is "+describeValue(value)+" and must be "+describeType(want), typeAdvice(value, want))
	case isText && want.Kind() == reflect.Slice:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			c.refuse(path, "is not base64", "encode it, or put plain text under a Secret's stringData or a ConfigMap's data")
		}
	default:
		c.children(path, value, want)
	}
}

func (c *fieldCheck) placeholder(path []string, text string, want reflect.Type) {
	switch wanted, typed := describeType(want), manifest.IsTypedReference(text); {
	case wanted == aString && typed:
		c.refuse(path, "must be a string", "remove |json from the placeholder")
	case wanted != aString && !typed:
		c.refuse(path, "must be "+wanted+", and a placeholder gives a string", "for a number or a boolean, end it in |json, as in ${cluster.values.KEY|json}")
	}
}

func (c *fieldCheck) children(path []string, value any, want reflect.Type) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			c.value(append(path, strconv.Itoa(i)), item, want.Elem())
		}
	case manifest.Fields:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if want.Kind() == reflect.Map {
				c.value(append(path, key), value[key], want.Elem())
			} else if field, known := kinds.FieldsOf(want)[key]; known {
				c.value(append(path, key), value[key], field)
			} else if len(c.warnings) < maxForOneObject {
				c.unknownField(append(path, key), want)
			}
		}
	}
}

func (c *fieldCheck) unknownField(path []string, parent reflect.Type) {
	advice := "check its spelling and its indentation"
	if meant := nearest(path[len(path)-1], slices.Sorted(maps.Keys(kinds.FieldsOf(parent)))); meant != "" {
		advice = "did you mean " + meant + "?"
	}
	c.warnings = append(c.warnings, c.object.Warnf(path, "%s is an unknown field, so it would have no effect: %s", dotted(path), advice))
}

// The types of JSON, as messages name them.
const aString, aNumber, aBoolean, aList, aMapping = "a string", "a number", "a boolean", "a list", "a mapping"

func describeType(goType reflect.Type) string {
	switch kind := goType.Kind(); {
	case kind == reflect.String || kind == reflect.Slice && goType.Elem().Kind() == reflect.Uint8:
		return aString
	case kind == reflect.Bool:
		return aBoolean
	case kind == reflect.Slice:
		return aList
	case kind == reflect.Struct || kind == reflect.Map:
		return aMapping
	}
	return aNumber
}

func describeValue(value any) string {
	if _, isNumber := value.(json.Number); isNumber {
		return aNumber
	}
	return describeType(reflect.TypeOf(value))
}

func typeAdvice(value any, want reflect.Type) string {
	switch have, wanted := describeValue(value), describeType(want); {
	case wanted == aList:
		return "start each item with a dash"
	case wanted == aMapping || have == aMapping || have == aList:
		return "check the indentation and the dashes"
	case wanted == aString:
		return "put it in quotes"
	}
	return "write " + describeType(want) + ", without quotes"
}
