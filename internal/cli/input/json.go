package input

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// onlyInJSON matches what a string may have in JSON and not in YAML: \/ and surrogate pairs.
// It matches \\ too, so that its second half starts no escape.
var onlyInJSON = regexp.MustCompile(`\\[\\/]|(\\u[dD][89a-fA-F]..)+`)

// jsonAsYAML makes YAML documents of one or more JSON objects, as jq prints them, and keeps them on their lines.
// It returns any other text as it is.
func jsonAsYAML(text string) string {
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
		documents.WriteString(strings.Repeat("\n", lineEnds) + separator + onlyInJSON.ReplaceAllStringFunc(string(object), escapeForYAML))
		end, separator = int(decoder.InputOffset()), "--- "
	}
	return documents.String() + text[end:]
}

func escapeForYAML(escaped string) string {
	var plain string
	_ = json.Unmarshal([]byte(`"`+escaped+`"`), &plain) // It is a part of a valid string.
	return strings.Trim(strconv.QuoteToASCII(plain), `"`)
}
