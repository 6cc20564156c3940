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

// template is the text of a property, split into parts that each record where they came from.
// Only the text from the hub's configuration counts as syntax. A comma in a Cluster's value, for example, is not a separator.
type template []part

type part struct {
	origin origin
	text   string
	// variable is the ${cluster...} reference that the text replaced, for error messages.
	variable string
}

type origin int

const (
	// fromConfig is literal text in the hub's configuration.
	fromConfig origin = iota
	// fromCluster is a Cluster's name, namespace, label or value, or the default that stands in for one.
	fromCluster
	// fromEnvironment is a ${NAME} that is left for Fluent Bit to expand.
	fromEnvironment
)

var anyVariable = regexp.MustCompile(configv1.FluentBitVariable + `|\$\{[^${}]+\}`)

func plainText(text string) template { return template{{text: text}} }

// parseTemplate splits the text of a property into parts, and replaces each ${cluster...} with the Cluster's value.
func parseTemplate(cluster *fleetv1.Cluster, text string) (template, error) {
	var t template
	literals := anyVariable.Split(text, -1)
	for i, groups := range anyVariable.FindAllStringSubmatch(text, -1) {
		written, name, fallback := groups[0], groups[1], groups[2]
		variable := part{origin: fromEnvironment, text: written}
		if name != "" {
			value := clusterValue(cluster, name)
			if value == "" && fallback == "" {
				return nil, fmt.Errorf("it uses %s, which this Cluster lacks: set it, or give a default as in ${cluster.%s:-none}", written, name)
			}
			variable = part{origin: fromCluster, text: cmp.Or(value, strings.TrimPrefix(fallback, ":-")), variable: written}
		}
		t = append(t, part{text: literals[i]}, variable)
	}
	t = append(t, part{text: literals[len(literals)-1]})
	return slices.DeleteFunc(t, func(p part) bool { return p == part{} }), nil
}

// clusterValue resolves a name such as labels.region. It returns "" if the Cluster has no such label or value.
func clusterValue(cluster *fleetv1.Cluster, name string) string {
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

// treatSoleValueAsSyntax handles a property that consists of a single value of the Cluster, as in "labels: ${cluster.values.labels}".
// Such a value is meant to use the property's syntax, so it is treated as if it were written in the hub's configuration.
// A value that contains ${ is excluded, because some outputs expand variables a second time and would reveal a token.
func (t template) treatSoleValueAsSyntax() template {
	if len(t) == 1 && t[0].origin == fromCluster && !strings.Contains(t[0].text, "${") {
		return plainText(t[0].text)
	}
	return t
}

// cut works like strings.Cut, but only finds a separator that is in the hub's configuration.
func (t template) cut(separator string) (before, after template, found bool) {
	for i, p := range t {
		if left, right, found := strings.Cut(p.text, separator); found && p.origin == fromConfig {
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

// replace returns a copy in which edit has been applied to the parts with one of the given origins.
func (t template) replace(edit func(string) string, origins ...origin) template {
	t = slices.Clone(t)
	for i, p := range t {
		if slices.Contains(origins, p.origin) {
			t[i].text = edit(p.text)
		}
	}
	return t
}

// Fluent Bit has no escape for ${NAME}. However, it does not expand the result of a variable again,
// so a literal $ or } can be written as a variable that has this character as its value.
const (
	dollarVariable = "TENDER_DOLLAR"
	braceVariable  = "TENDER_BRACE"
)

// escapeVariables defines those variables, for the env section of the file.
func escapeVariables() section {
	return section{scalar(dollarVariable, "$"), scalar(braceVariable, "}")}
}

// variableEscaper also replaces each }, because Fluent Bit stops expanding if it finds one before the next ${.
var variableEscaper = strings.NewReplacer("${", "${"+dollarVariable+"}{", "}", "${"+braceVariable+"}")

// encode returns the text to write to the file. Fluent Bit will expand only the ${NAME} variables that are in the hub's configuration.
func (t template) encode() string {
	t = t.replace(func(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }, fromConfig, fromCluster)
	if !strings.Contains(t.String(), "${") {
		return t.String()
	}
	// Adjacent parts are escaped together, because one may end with $ while the next starts with {.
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
