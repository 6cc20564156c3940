package helm

import "regexp"

// These match where Helm quotes a value that a chart's schema refuses, and where it quotes a whole object that the API server refuses.
var (
	quotedValue  = regexp.MustCompile(`(at '[^']*': )'(?:\\.|[^'\\])*' (?:(does not match pattern)|(is not valid '?[\w-]+'?).*)`)
	quotedObject = regexp.MustCompile(`(Invalid value): "(?:\{|map\[)(?:\\.|[^"\\])*"?`)
)

// WithoutValues returns a message of Helm without the values that it quotes, which may be from a Secret.
func WithoutValues(message string) string {
	return quotedObject.ReplaceAllString(quotedValue.ReplaceAllString(message, "${1}the value $2$3"), "$1")
}
