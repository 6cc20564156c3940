package fluentbit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// labelList handles a list such as "job=logs, city=Paris, $stream". It leaves out a label whose value is empty.
func labelList(escapeValue escapeFunc) escapeFunc {
	return func(t template) (template, error) {
		var escaped template
		for rest, more := t.asSyntaxIfWhole(), true; more; {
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

func escapeLabel(entry template, escapeValue escapeFunc) (template, error) {
	name, value, found := entry.cut("=")
	switch {
	case startsWithAccessor(entry):
		return accessorList(entry)
	case !found && !entry.isBlank() && !entry.has(fromEnvironment) && !entry.has(fromCluster), found && name.isBlank():
		return nil, fmt.Errorf("%.80q is not of the form name=value: a comma separates labels, "+
			"so give a value that has one through a variable, as in city=${cluster.values.city:-Paris, France}", entry)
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

// escapeUnnamedLabel handles an entry whose variables have to supply the name and the equals sign too.
func escapeUnnamedLabel(entry template, escapeValue escapeFunc) (template, error) {
	if !entry.has(fromCluster) {
		return entry, nil
	}
	if whole := entry.asSyntaxIfWhole(); !whole.has(fromCluster) {
		return labelList(escapeValue)(whole)
	}
	return nil, fmt.Errorf("%.80q is not of the form name=value: write the label's name and the equals sign outside the variables", entry)
}

// labelOrField escapes a label's value for an output that can also take it from a field of the record.
// Text that the output would split at a comma, or take for a field's name, travels in a field of its own.
func (b *outputBuilder) labelOrField(value template) (template, error) {
	if startsWithAccessor(value) {
		return accessorList(value)
	}
	if value[0].origin != fromEnvironment && strings.HasPrefix(value[0].text, "$") || strings.Contains(value.String(), ",") {
		name := fmt.Sprintf("tender_label_%d", len(b.fields)+1)
		field, err := twoWords(plainText(name), value)
		b.fields = append(b.fields, field.encode())
		return plainText("$" + name), err
	}
	return value, nil
}

var (
	// accessorStart is how a record accessor such as $kubernetes['pod_name'] starts. A $ before a digit names no field.
	// The second form takes the field's name from the environment.
	accessorStart = regexp.MustCompile(`^\$(?:[A-Za-z_]|\$\{)`)
	// unfinishedAccessor matches text whose last record accessor would take in what follows.
	unfinishedAccessor = regexp.MustCompile(`\$(?:[^ .,"']|'[^']*')*(?:'[^']*)?$`)
)

func startsWithAccessor(t template) bool {
	return len(t) > 0 && t[0].origin == fromAuthor && accessorStart.MatchString(t.String())
}

// accessorTemplate handles text in which each $ starts a record accessor.
func accessorTemplate(t template) (template, error) {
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

// accessorList is accessorTemplate within a list that commas separate.
func accessorList(t template) (template, error) {
	if _, err := withoutComma.check(t); err != nil {
		return nil, err
	}
	return accessorTemplate(t)
}
