package fluentbit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// escapeLabelList escapes a list such as "job=logs, city=Paris, $stream". It leaves out a label whose value is empty.
func escapeLabelList(escapeValue escapeFunc) escapeFunc {
	return func(t template) (template, error) {
		var escaped template
		for rest, more := t.treatSoleValueAsSyntax(), true; more; {
			var entry template
			entry, rest, more = rest.cut(",")
			label, err := escapeLabel(entry.trimSpace(), escapeValue)
			if err != nil {
				return nil, err
			}
			if label.isBlank() {
				continue
			}
			if len(escaped) > 0 && strings.HasPrefix(entry.String(), " ") {
				escaped = append(escaped, part{text: ", "})
			} else if len(escaped) > 0 {
				escaped = append(escaped, part{text: ","})
			}
			escaped = append(escaped, label...)
		}
		return escaped, nil
	}
}

// escapeLabel escapes one entry of a label list, which is either name=value or a record accessor.
func escapeLabel(entry template, escapeValue escapeFunc) (template, error) {
	name, value, found := entry.cut("=")
	switch {
	case startsWithAccessor(entry):
		return checkAccessorList(entry)
	case !found && !entry.isBlank() && !entry.has(fromEnvironment) && !entry.has(fromCluster), found && name.isBlank():
		return nil, fmt.Errorf("%.80q is not of the form name=value: commas separate labels, "+
			"so pass a value that contains a comma through a variable, as in city=${cluster.values.city:-Paris, France}", entry)
	case !found:
		return escapeUnnamedLabel(entry, escapeValue)
	}
	name, err := labelName.check(name)
	if value = value.trimSpace(); err != nil || value.isBlank() {
		return nil, err
	}
	value, err = escapeValue(value)
	return slices.Concat(name, plainText("="), value), err
}

// escapeUnnamedLabel escapes an entry that has no equals sign of its own, so that a variable has to provide the whole name=value.
func escapeUnnamedLabel(entry template, escapeValue escapeFunc) (template, error) {
	if !entry.has(fromCluster) {
		return entry, nil
	}
	if whole := entry.treatSoleValueAsSyntax(); !whole.has(fromCluster) {
		return escapeLabelList(escapeValue)(whole)
	}
	return nil, fmt.Errorf("%.80q is not of the form name=value: write the label's name and the equals sign outside the variables", entry)
}

// escapeLabelValue escapes a label's value for an output that can read labels from the fields of a record.
// The output would split a value at a comma, and would read a leading $ as the name of a field.
// Such a value is therefore added to each record as a field, and the label refers to that field.
func (b *outputBuilder) escapeLabelValue(value template) (template, error) {
	if startsWithAccessor(value) {
		return checkAccessorList(value)
	}
	if value[0].origin != fromEnvironment && strings.HasPrefix(value[0].text, "$") || strings.Contains(value.String(), ",") {
		name := fmt.Sprintf("tender_label_%d", len(b.labelFields)+1)
		field, err := joinTwoWords(plainText(name), value)
		b.labelFields = append(b.labelFields, field.encode())
		return plainText("$" + name), err
	}
	return value, nil
}

var (
	// accessorStart matches the start of a record accessor, which is Fluent Bit's reference to a field: $kubernetes['pod_name'],
	// or $${NAME} with the field's name in an environment variable. A $ followed by a digit does not name a field.
	accessorStart = regexp.MustCompile(`^\$(?:[A-Za-z_]|\$\{)`)
	// unfinishedAccessor matches text that ends inside a record accessor, so that whatever follows becomes part of the accessor.
	unfinishedAccessor = regexp.MustCompile(`\$(?:[^ .,"']|'[^']*')*(?:'[^']*)?$`)
)

func startsWithAccessor(t template) bool {
	return len(t) > 0 && t[0].origin == fromConfig && accessorStart.MatchString(t.String())
}

// checkAccessorTemplate checks the Cluster's values in a property where each $ starts a record accessor.
func checkAccessorTemplate(t template) (template, error) {
	t = t.trimSpace()
	for i, p := range t {
		rule := withoutDollar
		if before := t[:i].replace(func(string) string { return "x" }, fromEnvironment); unfinishedAccessor.MatchString(before.String()) {
			rule = fieldName
		}
		if err := rule.checkPart(p); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// checkAccessorList does the same for a comma-separated list.
func checkAccessorList(t template) (template, error) {
	if _, err := withoutComma.check(t); err != nil {
		return nil, err
	}
	return checkAccessorTemplate(t)
}
