package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const referenceStart = "${cluster."

var referencePattern = regexp.MustCompile(`\$\{cluster\.(name|namespace|(labels|values)\.([^{}|:\s]+))(\|json)?(:-[^}]*?)?(\|json)?\}`)

// reference is one ${cluster...}.
type reference struct {
	// path is such as name or values.storeID; table and key are its halves, if it has two.
	path, table, key string
	fallback         *string
	// typed is |json: the value is a number or a boolean, not a string.
	typed bool
}

func (r reference) resolve(cluster *fleetv1.Cluster) (string, error) {
	value, found, field := cluster.Name, true, ""
	switch {
	case r.path == "namespace":
		value = cluster.Namespace
	case r.table == "labels":
		value, found = cluster.Labels[r.key]
		field = "metadata.labels"
	case r.table == "values":
		value, found = cluster.Spec.Values[r.key]
		field = "spec.values"
	}
	if value == "" && r.fallback != nil {
		value = *r.fallback
	} else if !found {
		return "", fmt.Errorf("the Cluster has no %s in %s: set it, or give a default, as in ${cluster.%s:-default}", r.key, field, r.path)
	}
	if r.typed && !numberOrBoolean.MatchString(value) {
		return "", fmt.Errorf("${cluster.%s|json} needs a number or a boolean, and the Cluster has %.40q", r.path, value)
	}
	return value, nil
}

var numberOrBoolean = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,2})?)$`)

// pattern is a string with references: literals[i] stands before references[i], and one more literal ends it.
type pattern struct {
	literals   []string
	references []reference
}

func parsePattern(text string) pattern {
	var p pattern
	end := 0
	for _, match := range referencePattern.FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(match[2*n], 0):max(match[2*n+1], 0)] }
		ref := reference{path: group(1), table: group(2), key: group(3), typed: group(4) != "" || group(6) != ""}
		if fallback, ok := strings.CutPrefix(group(5), ":-"); ok {
			ref.fallback = &fallback
		}
		p.literals, p.references, end = append(p.literals, text[end:match[0]]), append(p.references, ref), match[1]
	}
	p.literals = append(p.literals, text[end:])
	return p
}

// typed reports whether any reference is |json, and whole whether the pattern is one reference alone.
func (p pattern) typed() (typed, whole bool) {
	for _, ref := range p.references {
		typed = typed || ref.typed
	}
	return typed, len(p.references) == 1 && p.literals[0] == "" && p.literals[1] == ""
}

var errTooLarge = fmt.Errorf("with this cluster's values and Secrets the release is over the limit of %d MiB: split it", MaxExpandedSize>>20)

func (p pattern) expand(cluster *fleetv1.Cluster) (string, error) {
	var text strings.Builder
	for i, ref := range p.references {
		value, err := ref.resolve(cluster)
		if err != nil {
			return "", err
		}
		text.WriteString(p.literals[i])
		if text.WriteString(value); text.Len() > MaxExpandedSize {
			return "", errTooLarge
		}
	}
	text.WriteString(p.literals[len(p.references)])
	return text.String(), nil
}

// template is an object's JSON, cut at the strings that have references. Only
// those are encoded again for each cluster, so a value never adds structure.
type template struct {
	// between[i] stands before holes[i], and one more ends the object.
	between         [][]byte
	holes           []pattern
	name, namespace pattern
	// keys says that some hole is a key, whose value may collide with another.
	keys bool
}

// newTemplate returns nil for an object that is the same on every cluster.
func newTemplate(object Object) (*template, error) {
	if !bytes.Contains(object.JSON, []byte(referenceStart)) {
		return nil, nil
	}
	if referencePattern.MatchString(object.Group + object.Kind) {
		return nil, errors.New("apiVersion and kind cannot be substituted")
	}
	t := &template{name: parsePattern(object.Name), namespace: parsePattern(object.Namespace)}
	data, cut := object.JSON, 0
	for start, end := nextString(data, 0); start >= 0; start, end = nextString(data, end) {
		var text string
		if !bytes.Contains(data[start:end], []byte(referenceStart)) || json.Unmarshal(data[start:end], &text) != nil {
			continue
		}
		hole, isKey := parsePattern(text), data[end] == ':'
		if typed, whole := hole.typed(); typed && (!whole || isKey || text == object.Name || text == object.Namespace) {
			return nil, fmt.Errorf("in %.60q, |json gives a number or a boolean, so it must be a whole value, and not a key or a name", text)
		}
		if len(hole.references) > 0 {
			t.between, t.holes, cut = append(t.between, data[cut:start]), append(t.holes, hole), end
			t.keys = t.keys || isKey
		}
	}
	if len(t.holes) == 0 {
		return nil, nil
	}
	t.between = append(t.between, data[cut:])
	return t, nil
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
	data := make([]byte, 0, len(object.JSON)+64)
	for i, hole := range t.holes {
		value, err := hole.expand(cluster)
		if err != nil {
			return object, err
		}
		data = append(data, t.between[i]...)
		if hole.references[0].typed {
			data = append(data, value...)
		} else {
			data = append(data, encode(value)...)
		}
		if len(data) > MaxExpandedSize {
			return object, errTooLarge
		}
	}
	data = append(data, t.between[len(t.holes)]...)
	if t.keys {
		content, _ := decode(data)
		sorted := encode(content)
		if len(sorted) != len(data) {
			return object, fmt.Errorf("with this cluster's values, two keys of %s are the same", object.ID)
		}
		data = sorted
	}
	// These were among the holes, so they cannot fail now.
	object.Name, _ = t.name.expand(cluster)
	object.Namespace, _ = t.namespace.expand(cluster)
	object.JSON = data
	return object.seal()
}
