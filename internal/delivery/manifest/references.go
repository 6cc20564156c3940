package manifest

import (
	"fmt"
	"regexp"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const referenceStart = "${cluster."

var referencePattern = regexp.MustCompile(`\$\{cluster\.(name|namespace|(labels|values)\.([^{}|:\s]+))(\|json)?(:-[^}]*?)?(\|json)?\}`)

// reference is one ${cluster...}.
type reference struct {
	// path is what follows "cluster.", such as name or values.storeID. table and key are its two parts, if it has two.
	path, table, key string
	fallback         *string
	// typed is true for a reference that ends in |json. Its value is a number or a boolean, not a string.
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
		return "", fmt.Errorf("${cluster.%s|json} needs a number or a boolean, and the Cluster's value is neither", r.path)
	}
	return value, nil
}

var numberOrBoolean = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,2})?)$`)

// Pattern is a string with references: literals[i] comes before references[i], and one more literal ends it.
type Pattern struct {
	literals   []string
	references []reference
}

// ParsePattern finds the references in a text.
func ParsePattern(text string) Pattern {
	var p Pattern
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
func (p Pattern) typed() (typed, whole bool) {
	for _, ref := range p.references {
		typed = typed || ref.typed
	}
	return typed, len(p.references) == 1 && p.literals[0] == "" && p.literals[1] == ""
}

// ValueKeys returns the keys of the Cluster's values that the pattern refers to.
func (p Pattern) ValueKeys() (keys []string) {
	for _, ref := range p.references {
		if ref.table == "values" {
			keys = append(keys, ref.key)
		}
	}
	return keys
}

// Expand returns the text with a cluster's values in place of the references.
func (p Pattern) Expand(cluster *fleetv1.Cluster) (string, error) {
	if len(p.references) == 0 {
		return p.literals[0], nil
	}
	var text strings.Builder
	for i, ref := range p.references {
		value, err := ref.resolve(cluster)
		if err != nil {
			return "", err
		}
		text.WriteString(p.literals[i])
		if text.WriteString(value); text.Len() > MaxExpandedSize {
			return "", TooLargeError(MaxExpandedSize)
		}
	}
	text.WriteString(p.literals[len(p.references)])
	return text.String(), nil
}

// MayExpandTo reports whether some cluster's values could turn the pattern into this text.
func (p Pattern) MayExpandTo(text string) bool {
	if len(p.references) == 0 {
		return text == p.literals[0]
	}
	return strings.HasPrefix(text, p.literals[0]) && strings.HasSuffix(text, p.literals[len(p.literals)-1])
}

// ReplaceReferences returns a text with the same value in place of each reference.
func ReplaceReferences(text, value string) string {
	return referencePattern.ReplaceAllLiteralString(text, value)
}
