package fluentbit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// escapeNameAndRest escapes a property such as header. Fluent Bit reads its first word as a name, and all the rest as the value.
func escapeNameAndRest(escapeRest escapeFunc) escapeFunc {
	return func(t template) (template, error) {
		if t.has(fromEnvironment) && !t.has(fromCluster) {
			return escapeRest(t) // The environment variable may contain both the name and the value.
		}
		name, rest, err := splitFirstWord(t)
		if err != nil || rest.isBlank() {
			return nil, err
		}
		return escapeRest(slices.Concat(name, plainText(" "), rest).trimSpace())
	}
}

// escapeWordPair escapes a property that Fluent Bit splits into exactly two words. A word that contains spaces has to be in quotes.
func escapeWordPair(escapeSecond escapeFunc) escapeFunc {
	return func(t template) (template, error) {
		if t.has(fromEnvironment) && !t.has(fromCluster) {
			return t, nil // The environment variable may contain both the name and the value.
		}
		first, second, err := splitFirstWord(t)
		if err != nil {
			return nil, err
		}
		if second, err = escapeSecond(unquote(second.trimSpace())); err != nil || second.isBlank() {
			return nil, err
		}
		return joinTwoWords(unquote(first), second)
	}
}

// splitFirstWord splits a property at the first space that is in the hub's configuration and outside quotes.
func splitFirstWord(t template) (first, rest template, err error) {
	t = t.treatSoleValueAsSyntax().trimSpace()
	if strings.HasPrefix(t.String(), `"`) {
		first, rest, _ = t.cut(`" `)
		first = append(first, part{text: `"`})
	} else {
		first, rest, _ = t.cut(" ")
	}
	first, err = firstWord.check(first)
	return first, rest, err
}

// checkHeaderText refuses control characters, which would end the header or make the HTTP request invalid.
func checkHeaderText(t template) (template, error) {
	t = t.trimSpace()
	for _, p := range t {
		if strings.ContainsFunc(p.text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			// The text is not quoted, because it is often a token.
			return nil, fmt.Errorf("%s has a line break or another control character, which an HTTP header cannot carry: remove it", cmp.Or(p.variable, "it"))
		}
	}
	return t, nil
}

// unquote removes the quotes that the hub's configuration has around a word.
func unquote(t template) template {
	last := len(t) - 1
	if text := t.String(); len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' || t[0].origin != fromConfig || t[last].origin != fromConfig {
		return t
	}
	t = slices.Clone(t)
	t[0].text = strings.TrimPrefix(t[0].text, `"`)
	t[last].text = strings.TrimSuffix(t[last].text, `"`)
	return t.replace(strings.NewReplacer(`\"`, `"`).Replace, fromConfig)
}

// joinTwoWords joins two words for a property that Fluent Bit splits at spaces, and quotes them where necessary.
func joinTwoWords(first, second template) (template, error) {
	first, err := quote(first, false)
	if err != nil {
		return nil, err
	}
	second, err = quote(second, true)
	return slices.Concat(first, plainText(" "), second), err
}

// quote returns a word in a form that Fluent Bit reads back unchanged. isLast says that nothing follows it in the property.
func quote(word template, isLast bool) (template, error) {
	text := word.String()
	switch {
	case !strings.HasSuffix(text, `\`) && (strings.ContainsAny(text, " \"\t\r\n") || word.has(fromEnvironment)):
		escaped := word.replace(strings.NewReplacer(`"`, `\"`).Replace, fromConfig, fromCluster)
		return slices.Concat(plainText(`"`), escaped, plainText(`"`)), nil
	case !strings.Contains(text, " ") && !strings.HasPrefix(text, `"`):
		return word, nil
	case isLast && !strings.Contains(text, `"`):
		// The word ends with a backslash, which would escape a closing quote and cannot be escaped itself.
		// The closing quote is left out instead: Fluent Bit then reads the word up to the end of the property.
		return slices.Concat(plainText(`"`), word), nil
	}
	return nil, fmt.Errorf("%.80q needs quotes and ends in a backslash, which Fluent Bit cannot read: remove the backslash", text)
}
