package feedback

import (
	"regexp"
	"strings"
	"unicode"
)

// MaxMessage bounds, in bytes, a message in a status.
const MaxMessage = 512

// omission stands for the middle of a text that is too long.
const omission = " [...] "

// immutableField matches the ways in which the API server says that a field cannot be changed.
var immutableField = regexp.MustCompile(`is immutable|immutable field|cannot change roleRef|may not change|updates to .* are forbidden`)

const immutableFieldAdvice = "; rename the object, or have Flux delete and re-create it with the annotation kustomize.toolkit.fluxcd.io/force: enabled"

// Printable makes one line of at most MaxMessage bytes, with nothing that a terminal would act on.
func Printable(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return Shorten(strings.ToValidUTF8(strings.Join(words, " "), "?"), MaxMessage)
}

// Shorten cuts the middle out of a text that is over limit bytes: an error names its subject
// first and its cause last. It cuts between characters, and the result shares no memory with text.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	half := (limit - len(omission)) / 2
	return strings.ToValidUTF8(text[:half], "") + omission + strings.ToValidUTF8(text[len(text)-half:], "")
}

// explainFailure is the message of a failed apply, with the way out where no retry can help.
func explainFailure(message string) string {
	if immutableField.MatchString(message) {
		message = strings.TrimSpace(message) + immutableFieldAdvice
	}
	return Printable(message)
}

// sameButForNumbers reports whether two messages tell of one failure, which only took a little longer this time.
func sameButForNumbers(a, b string) bool {
	dropDigits := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	startA, endA, shortenedA := strings.Cut(strings.Map(dropDigits, a), omission)
	startB, endB, shortenedB := strings.Cut(strings.Map(dropDigits, b), omission)
	if !shortenedA || !shortenedB {
		return shortenedA == shortenedB && startA == startB
	}
	// A number with more digits moves the cuts.
	start, end := min(len(startA), len(startB)), min(len(endA), len(endB))
	return startA[:start] == startB[:start] && endA[len(endA)-end:] == endB[len(endB)-end:]
}
