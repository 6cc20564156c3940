package yamltext

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var (
	// onlyInJSON matches what a string may have in JSON and not in YAML: \/, surrogate pairs and some unprintable characters.
	// It matches \\ too, so that its second half starts no escape.
	onlyInJSON = regexp.MustCompile(`\\[\\/]|(\\u[dD][89a-fA-F]..)+|[\x7f-\x84\x86-\x9f\x{feff}\x{fffe}\x{ffff}]`)
	// lateColon matches a colon that is not on its key's line, where YAML needs it.
	lateColon = regexp.MustCompile(`(\n\s*):`)
)

// FromJSON makes YAML documents of one or more JSON objects, as jq prints them, and keeps every key and value on its line.
// It returns any other text as it is.
func FromJSON(text string) string {
	var documents strings.Builder
	decoder, end, separator := json.NewDecoder(strings.NewReader(text)), 0, ""
	for decoder.More() {
		var object json.RawMessage
		if decoder.Decode(&object) != nil || object[0] != '{' {
			return text
		}
		lineEnds := strings.Count(text[end:int(decoder.InputOffset())-len(object)], "\n")
		if separator != "" {
			lineEnds = max(lineEnds, 1)
		}
		escaped := onlyInJSON.ReplaceAllStringFunc(string(object), escapeForYAML)
		documents.WriteString(strings.Repeat("\n", lineEnds) + separator + lateColon.ReplaceAllString(escaped, ":$1"))
		end, separator = int(decoder.InputOffset()), "--- "
	}
	return documents.String() + strings.ReplaceAll(text[end:], "\t", " ") // YAML refuses a line that starts with a tab.
}

func escapeForYAML(escaped string) string {
	var plain string
	_ = json.Unmarshal([]byte(`"`+escaped+`"`), &plain) // It is a part of a valid string.
	return strings.Trim(strconv.QuoteToASCII(plain), `"`)
}
