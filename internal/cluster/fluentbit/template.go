package fluentbit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// template is the text of a property, in parts that remember where they came from.
// Only what the configuration's author wrote counts as syntax: a comma in a Cluster's value separates nothing.
type template []part

type part struct {
	origin origin
	text   string
	// variable is the ${cluster...} that the text replaced.
	variable string
}

type origin int

const (
	fromAuthor origin = iota
	fromCluster
	// fromEnvironment is a ${NAME} that is left for Fluent Bit to expand.
	fromEnvironment
)

var anyVariable = regexp.MustCompile(configv1.FluentBitVariable + `|\$\{[^${}]+\}`)

func plainText(text string) template { return template{{text: text}} }

// parseTemplate fills in each ${cluster...}.
func parseTemplate(cluster *fleetv1.Cluster, text string) (template, error) {
	var t template
	for i, written := range splitAroundVariables(text) {
		groups := anyVariable.FindStringSubmatch(written)
		switch {
		case written == "":
		case i%2 == 0:
			t = append(t, part{text: written})
		case groups[1] == "":
			t = append(t, part{origin: fromEnvironment, text: written})
		default:
			value := lookUp(cluster, groups[1])
			if value == "" && groups[2] == "" {
				return nil, fmt.Errorf("it uses %s, which this Cluster lacks: set it, or give a default as in ${cluster.%s:-none}", written, groups[1])
			}
			t = append(t, part{origin: fromCluster, text: cmp.Or(value, strings.TrimPrefix(groups[2], ":-")), variable: written})
		}
	}
	return t, nil
}

// splitAroundVariables returns the variables at odd indexes, and the text around them at even ones.
func splitAroundVariables(text string) (pieces []string) {
	end := 0
	for _, match := range anyVariable.FindAllStringIndex(text, -1) {
		pieces = append(pieces, text[end:match[0]], text[match[0]:match[1]])
		end = match[1]
	}
	return append(pieces, text[end:])
}

func lookUp(cluster *fleetv1.Cluster, name string) string {
	switch field, key, _ := strings.Cut(name, "."); field {
	case "name":
		return cluster.Name
	case "namespace":
		return cluster.Namespace
	case "labels":
		return cluster.Labels[key]
	default:
		return cluster.Spec.Values[key]
	}
}

// String returns the text with nothing escaped.
func (t template) String() string {
	var text strings.Builder
	for _, p := range t {
		text.WriteString(p.text)
	}
	return text.String()
}

func (t template) isBlank() bool { return strings.TrimSpace(t.String()) == "" }

func (t template) has(origin origin) bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.origin == origin })
}

// asSyntaxIfWhole lets a Cluster's value that is the whole property supply that property's syntax, such as a list of labels.
// It never supplies a ${NAME}, which some outputs expand a second time.
func (t template) asSyntaxIfWhole() template {
	if len(t) == 1 && t[0].origin == fromCluster && !strings.Contains(t[0].text, "${") {
		return plainText(t[0].text)
	}
	return t
}

// cut is strings.Cut for a separator that the author wrote.
func (t template) cut(separator string) (before, after template, found bool) {
	for i, p := range t {
		if left, right, found := strings.Cut(p.text, separator); found && p.origin == fromAuthor {
			return slices.Concat(t[:i], plainText(left)), slices.Concat(plainText(right), t[i+1:]), true
		}
	}
	return t, nil, false
}

// trimSpace drops the white space at both ends, and every part that is empty.
func (t template) trimSpace() template {
	t = slices.Clone(t)
	for i := range t {
		if t[i].text = strings.TrimLeftFunc(t[i].text, unicode.IsSpace); t[i].text != "" {
			break
		}
	}
	for i := range slices.Backward(t) {
		if t[i].text = strings.TrimRightFunc(t[i].text, unicode.IsSpace); t[i].text != "" {
			break
		}
	}
	return slices.DeleteFunc(t, func(p part) bool { return p.text == "" })
}

// replace edits the parts that have one of the given origins.
func (t template) replace(edit func(string) string, origins ...origin) template {
	t = slices.Clone(t)
	for i, p := range t {
		if slices.Contains(origins, p.origin) {
			t[i].text = edit(p.text)
		}
	}
	return t
}

// Fluent Bit has no escape for ${NAME}, but it expands a property only once, so what a variable yields stays text.
const (
	dollarVariable = "TENDER_DOLLAR"
	braceVariable  = "TENDER_BRACE"
)

func escapeVariables() section {
	return section{scalar(dollarVariable, "$"), scalar(braceVariable, "}")}
}

// Closing braces are hidden too, because Fluent Bit ends a variable at the first one, even if that comes before the variable's start.
var variableEscaper = strings.NewReplacer("${", "${"+dollarVariable+"}{", "}", "${"+braceVariable+"}")

// encode returns the text for the file, in which Fluent Bit expands the author's ${NAME} and nothing else.
func (t template) encode() string {
	t = t.replace(func(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }, fromAuthor, fromCluster)
	if !strings.Contains(t.String(), "${") {
		return t.String()
	}
	// Neighbours are escaped together, since one may end in $ and the next start with {.
	var encoded strings.Builder
	start := 0
	for i, p := range t {
		if p.origin == fromEnvironment {
			encoded.WriteString(variableEscaper.Replace(t[start:i].String()) + p.text)
			start = i + 1
		}
	}
	return encoded.String() + variableEscaper.Replace(t[start:].String())
}
