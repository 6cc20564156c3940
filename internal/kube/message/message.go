// Package message makes text from clusters, users and errors fit for a status, an Event or a terminal.
package message

import (
	"strings"
	"unicode"
)

// MaxLength bounds, in bytes, a message in a status.
const MaxLength = 512

// Omission stands for the middle of a text that is too long.
const Omission = " [...] "

// Printable makes one line of at most MaxMessage bytes, with nothing that a terminal would act on.
func Printable(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return Shorten(strings.ToValidUTF8(strings.Join(words, " "), "?"), MaxLength)
}

// Shorten cuts the middle out of a text that is over limit bytes: an error names its subject
// first and its cause last. It cuts between characters, and the result shares no memory with text.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	half := (limit - len(Omission)) / 2
	return strings.ToValidUTF8(text[:half], "") + Omission + strings.ToValidUTF8(text[len(text)-half:], "")
}
