package feedback

import (
	"strings"
	"unicode"
)

// MaxMessage bounds, in bytes, a message in a status.
const MaxMessage = 512

const ellipsis = "..."

// Printable makes one line of at most MaxMessage bytes, with nothing that a terminal would act on.
func Printable(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return Shorten(strings.ToValidUTF8(strings.Join(words, " "), "?"), MaxMessage)
}

// Shorten cuts a text to at most limit bytes, between characters, and holds on to no more memory than that.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
