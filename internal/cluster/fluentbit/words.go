package fluentbit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// nameAndRest handles a property such as header, whose first word is a name and whose remaining text is taken as it is.
func nameAndRest(escapeRest escapeFunc) escapeFunc {
	return func(t template) (template, error) {
		if t.has(fromEnvironment) && !t.has(fromCluster) {
			return escapeRest(t) // The variable may supply both words.
		}
		name, rest, err := splitFirstWord(t)
		if err != nil || rest.isBlank() {
			return nil, err
		}
		return escapeRest(slices.Concat(name, plainText(" "), rest).trimSpace())
	}
}

// wordPair handles a property of exactly two words, of which the second may be in quotes.
func wordPair(escapeSecond escapeFunc) escapeFunc {
	return func(t template) (template, error) {
		if t.has(fromEnvironment) && !t.has(fromCluster) {
			return t, nil // The variable may supply both words.
		}
		first, second, err := splitFirstWord(t)
		if err != nil {
			return nil, err
		}
		if second, err = escapeSecond(unquote(second.trimSpace())); err != nil || second.isBlank() {
			return nil, err
		}
		return twoWords(unquote(first), second)
	}
}

// splitFirstWord cuts at the first space that the author wrote outside quotes.
func splitFirstWord(t template) (first, rest template, err error) {
	t = t.asSyntaxIfWhole().trimSpace()
	if strings.HasPrefix(t.String(), `"`) {
		first, rest, _ = t.cut(`" `)
		first = append(first, part{text: `"`})
	} else {
		first, rest, _ = t.cut(" ")
	}
	first, err = firstWord.check(first)
	return first, rest, err
}

// headerText refuses what would end a line of an HTTP request.
func headerText(t template) (template, error) {
	t = t.trimSpace()
	for _, p := range t {
		if strings.ContainsFunc(p.text, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			return nil, fmt.Errorf("%.80q has a line break or another control character, which an HTTP header cannot carry: remove it", p.text)
		}
	}
	return t, nil
}

// unquote removes the quotes that the author put around a word.
func unquote(t template) template {
	last := len(t) - 1
	if text := t.String(); len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' || t[0].origin != fromAuthor || t[last].origin != fromAuthor {
		return t
	}
	t = slices.Clone(t)
	t[0].text = strings.TrimPrefix(t[0].text, `"`)
	t[last].text = strings.TrimSuffix(t[last].text, `"`)
	return t.replace(strings.NewReplacer(`\"`, `"`).Replace, fromAuthor)
}

// twoWords writes a property that Fluent Bit splits at spaces.
func twoWords(first, second template) (template, error) {
	first, err := quote(first, false)
	if err != nil {
		return nil, err
	}
	second, err = quote(second, true)
	return slices.Concat(first, plainText(" "), second), err
}

func quote(word template, isLast bool) (template, error) {
	text := word.String()
	switch {
	case !strings.HasSuffix(text, `\`) && (strings.ContainsAny(text, " \"\t\r\n") || word.has(fromEnvironment)):
		escaped := word.replace(strings.NewReplacer(`"`, `\"`).Replace, fromAuthor, fromCluster)
		return slices.Concat(plainText(`"`), escaped, plainText(`"`)), nil
	case !strings.Contains(text, " ") && !strings.HasPrefix(text, `"`):
		return word, nil
	case isLast && !strings.Contains(text, `"`):
		// Nothing escapes a backslash, and this one would escape the closing quote. Without that quote, the word ends with the text.
		return slices.Concat(plainText(`"`), word), nil
	}
	return nil, fmt.Errorf("%.80q needs quotes and ends in a backslash, which Fluent Bit cannot read: remove the backslash", text)
}
