package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenderfleet/tender/internal/kube/message"
)

// decoder decodes YAML nodes into values that already hold their defaults. It continues
// after an error, so that the user sees every error at once.
type decoder struct {
	*problemList
	root    reflect.Type
	lenient bool
}

func (f *problemList) decodeRoot(node *yaml.Node, target reflect.Value, lenient bool) {
	decoder{problemList: f, root: target.Type(), lenient: lenient}.decode(node, target, nil)
}

// checkNotTruncated refuses a text that ends right after a key, as a half-written
// file does. Anywhere else, a key with no value gets its default.
func (f *problemList) checkNotTruncated(node *yaml.Node) {
	var path *field.Path
	for len(node.Content) > 0 && node.Style&yaml.FlowStyle == 0 {
		last := len(node.Content) - 1
		if node.Kind == yaml.SequenceNode {
			path, node = path.Index(last), node.Content[last]
			continue
		}
		key := node.Content[last-1]
		if path, node = path.Child(key.Value), node.Content[last]; isNull(node) && node.Value == "" {
			f.record(Problem{Line: f.source.line(key.Line), Path: path.String(),
				Cause: "the file ends before this key's value, as if it were cut short: give the value, or remove the key"})
		}
	}
}

func (d decoder) decode(node *yaml.Node, target reflect.Value, path *field.Path) {
	t := target.Type()
	switch node = resolve(node); {
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		d.refuse(path, "YAML takes %s for a tag: put the value in quotes", shownAt(path, quote(node.Tag), "what starts with !"))
	case isNull(node):
	case t.Kind() == reflect.Pointer:
		if target.IsNil() {
			target.Set(newValue(t.Elem()).Addr())
		}
		d.decode(node, target.Elem(), path)
	case t == reflect.TypeFor[intstr.IntOrString]() && node.Kind == yaml.ScalarNode:
		target.Set(reflect.ValueOf(intstr.Parse(node.Value))) // The field's own validation explains a value that is neither.
	case hasOwnJSONForm(t) && !isDuration(t):
		value := reflect.New(t)
		if err := json.Unmarshal([]byte(jsonOf(node)), value.Interface()); err != nil {
			d.refuse(path, "%s is not valid: %s", describe(node), message.Shorten(err.Error(), 300))
			return
		}
		target.Set(value.Elem())
	case t.Kind() == reflect.Slice:
		d.decodeList(node, target, path)
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct && !isDuration(t):
		switch {
		case node.Kind != yaml.MappingNode:
			d.refuse(path, "must be keys and values, not %s%s", describeAt(path, node), mappingHint(node, t))
		case t.Kind() == reflect.Map:
			d.decodeMap(node, target, path)
		default:
			d.decodeStruct(node, target, path)
		}
	case node.Kind != yaml.ScalarNode:
		d.refuse(path, "must be a single value, not %s", describe(node))
	default:
		if err := parseScalar(node.Value, target); err != nil {
			d.refuse(path, "%s %v", quote(node.Value), err)
		}
	}
}

// shownAt returns a quotation for a message, or its stand-in inside a Fluent Bit output, where any value may be a credential.
func shownAt(path *field.Path, quotation, standIn string) string {
	if strings.HasPrefix(path.String(), outputsPath+"[") {
		return standIn
	}
	return quotation
}

func describeAt(path *field.Path, node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode {
		return describe(node)
	}
	return shownAt(path, describe(node), "a single value")
}

func mappingHint(node *yaml.Node, t reflect.Type) string {
	switch {
	case isSelector(t):
		return ": write it as {matchLabels: {key: value}}"
	case node.Kind == yaml.ScalarNode && strings.Contains(node.Value, ":"):
		return ": put a space after the colon"
	case t.Kind() == reflect.Struct && t.NumField() > 0:
		return ": its keys are " + strings.Join(keysOf(t), ", ")
	}
	return ""
}

func (d decoder) decodeStruct(node *yaml.Node, target reflect.Value, path *field.Path) {
	for _, e := range d.distinctEntries(node, func(key string) *field.Path { return path.Child(key) }) {
		at := path.Child(e.key.Value)
		if m, ok := structFieldByKey(target.Type(), e.key.Value); ok {
			d.rememberLine(at, e.key)
			d.decode(e.value, m.valueIn(target), at)
			continue
		}
		problem := Problem{Line: d.source.line(e.key.Line), Path: at.String()}
		switch {
		case d.full():
			d.record(problem)
		case path.String() == "plugins":
			// Unlike an unknown field, a plugin is never dropped: the manager on the hub may have been built with it.
			problem.Cause = explainUnknownPlugin(e.key.Value, keysOf(target.Type()))
			d.record(problem)
		case d.lenient:
			problem.Cause = "dropped: this version has no such field"
			if name, ok := closestChoice(e.key.Value, keysOf(target.Type())); ok {
				problem.Cause += fmt.Sprintf("; did you mean %q?", name)
			}
			d.warn(problem)
		default:
			problem.Cause = "unknown field: " + suggestField(e.key.Value, target.Type(), d.root)
			d.record(problem)
			d.unknown[problem.Path] = jsonOf(e.value)
		}
	}
}

// suggestField guesses what an unknown key was meant to be: a field of the same struct
// with a similar name, or a field of that name elsewhere in the file.
func suggestField(key string, t, root reflect.Type) string {
	if _, ok := closestChoice(key, keysOf(t)); !ok {
		var places []string
		for _, f := range withElements(fieldsIn(reflect.Zero(root), "", "")) {
			if strings.HasSuffix("."+f.Path, "."+key) {
				places = append(places, f.Path)
			}
		}
		if len(places) == 1 {
			return fmt.Sprintf("did you mean %s? Check the indentation", places[0])
		}
	}
	return suggestChoice(key, keysOf(t))
}

func (d decoder) decodeMap(node *yaml.Node, target reflect.Value, path *field.Path) {
	target.Set(reflect.MakeMap(target.Type()))
	for _, e := range d.distinctEntries(node, path.Key) {
		at, key := path.Key(e.key.Value), reflect.New(target.Type().Key()).Elem()
		d.rememberLine(at, e.key)
		if err := parseScalar(e.key.Value, key); err != nil {
			d.refuse(at, "the key %v", err)
			continue
		}
		target.SetMapIndex(key, d.element(e.value, target.Type().Elem(), at))
	}
}

func (d decoder) decodeList(node *yaml.Node, target reflect.Value, path *field.Path) {
	if node.Kind != yaml.SequenceNode {
		d.refuse(path, `must be a list, not %s: put it in [ ], or start each item with "- "`, describeAt(path, node))
		return
	}
	target.SetZero()
	for i, item := range node.Content {
		d.rememberLine(path.Index(i), item)
		target.Set(reflect.Append(target, d.element(item, target.Type().Elem(), path.Index(i))))
	}
}

func (d decoder) element(node *yaml.Node, t reflect.Type, path *field.Path) reflect.Value {
	value := newValue(t)
	if isNull(resolve(node)) {
		d.refuse(path, "has no value: give one, or remove it")
	}
	d.decode(node, value, path)
	return value
}

func (d decoder) rememberLine(path *field.Path, node *yaml.Node) {
	if node.Line > 0 {
		d.lines[canonicalPath(path.String())] = d.source.line(node.Line)
	}
}

// distinctEntries returns a mapping's entries, and reports each key that is defined twice.
func (d decoder) distinctEntries(node *yaml.Node, pathOf func(key string) *field.Path) []entry {
	var entries []entry
	positions := map[string]int{}
	for _, e := range entriesOf(node) {
		line := d.source.line(e.key.Line)
		position, repeated := positions[e.key.Value]
		switch {
		case e.key.Kind != yaml.ScalarNode:
			d.record(Problem{Line: line, Cause: "a key must be a word: if this is a template's {{ }}, it was not filled in"})
		case !repeated:
			positions[e.key.Value], entries = len(entries), append(entries, e)
		case d.lenient:
			first := d.source.line(entries[position].key.Line)
			d.warn(Problem{Line: first, Path: pathOf(e.key.Value).String(), Cause: fmt.Sprintf("dropped: line %d sets it again", line)})
			entries[position] = e
		default:
			first := d.source.line(entries[position].key.Line)
			d.record(Problem{Line: line, Path: pathOf(e.key.Value).String(), Cause: fmt.Sprintf("already set on line %d: keep one", first)})
			entries = append(entries, e) // Errors in the second value are reported too.
		}
	}
	return entries
}

// parseScalar reads text as the target's type, whether or not it had quotes. The
// error is the rest of a sentence that starts with the text, such as "is not a number".
func parseScalar(text string, target reflect.Value) error {
	switch {
	case isDuration(target.Type()):
		duration, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("is not a duration: write a number with the unit ms, s, m or h, such as 90s or 10h")
		}
		target.Set(reflect.ValueOf(metav1.Duration{Duration: duration}))
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		value, ok := parseBool(text)
		if !ok {
			return errors.New("is neither true nor false")
		}
		target.SetBool(value)
	case target.CanInt():
		value, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return numberError(err, "a whole number")
		}
		target.SetInt(value)
	case target.CanUint():
		value, err := strconv.ParseUint(text, 10, target.Type().Bits())
		if err != nil {
			return numberError(err, "a whole number from 0 up")
		}
		target.SetUint(value)
	case target.CanFloat():
		value, err := strconv.ParseFloat(text, target.Type().Bits())
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return numberError(err, "a number")
		}
		target.SetFloat(value)
	default:
		return fmt.Errorf("cannot be read as %s", target.Type())
	}
	return nil
}

func numberError(err error, want string) error {
	if errors.Is(err, strconv.ErrRange) {
		return errors.New("is out of range")
	}
	return errors.New("is not " + want)
}

// parseBool also accepts YAML 1.1's yes, no, on and off, as Kubernetes does.
func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}
