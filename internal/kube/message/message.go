// Package message shortens and sanitizes text from clusters, users and errors, for use in a status, an Event or a terminal.
package message

import (
	"strings"
	"unicode"
)

// MaxLength is the most bytes that a message in a status may have.
const MaxLength = 512

// Omission replaces the middle of a text that is too long.
const Omission = " [...] "

// Printable returns the text as one line of at most MaxLength bytes, without control characters.
func Printable(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return Shorten(strings.ToValidUTF8(strings.Join(words, " "), "?"), MaxLength)
}

// Shorten cuts the middle out of a text that is over limit bytes, because an error names its subject
// first and its cause last. It cuts between characters, and the result shares no memory with text.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	half := (limit - len(Omission)) / 2
	return strings.ToValidUTF8(text[:half], "") + Omission + strings.ToValidUTF8(text[len(text)-half:], "")
}
