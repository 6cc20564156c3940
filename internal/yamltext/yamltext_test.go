package yamltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/yamltext"
)

func TestWhatPastingLeavesBehindIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb:\n\tc: 2\n":           "line 3: a tab is used for indentation",
		"```yaml\na: 1\n```\n":         "line 1: this is a Markdown fence",
		"a:\u00a01\nb: 2\n":            "line 1: a non-breaking space follows a colon",
		"a: 1\nb:\u00a02\nc: 3\n":      "line 2: a non-breaking space follows a colon",
		"// a\n{\n\"b\": 1\n}\n":       "line 1: neither JSON nor YAML has comments",
		"{\n  // a\n  \"b\": 1\n}\n":   "line 2: neither JSON nor YAML has comments",
		`{"a": "\/"}`:                  "line 1: not valid YAML: found unknown escape character: JSON is read as YAML",
		"a: 1\nb: *secret\nc: 2\n":     "line 2: a value starts with *, and is the alias of no anchor",
		"a: &a [*a]\n":                 "line 1: its aliases expand",
		"a: \"b:\u00a0c\"\n\n\nd: [\n": "line 4: not valid YAML",
	} {
		if _, err := yamltext.Documents(text, 1<<20); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestSeparatorsAreLimitedForEachDocument(t *testing.T) {
	document := func(commas int) string { return "---\na: '[" + strings.Repeat("1,", commas) + "'\n" }
	if documents, err := yamltext.Documents(strings.Repeat(document(390_000), 2), 8<<20); len(documents) != 2 {
		t.Errorf("got %d documents and %v", len(documents), err)
	}
	if _, err := yamltext.Documents("table.csv: |\n  "+strings.Repeat("1,", 1<<19), 8<<20); err != nil {
		t.Errorf("a CSV file that fills a ConfigMap: %v", err)
	}
	if _, err := yamltext.Documents(document(410_000), 8<<20); !strings.Contains(fmt.Sprint(err), "more than 400000") {
		t.Errorf("got %v", err)
	}
}

func TestAnEncodingThatCannotBeReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a\x00:\x00 \x00\xe9\x00\n\x00": "line 1: the text has NUL bytes, so it may be UTF-16 without a byte order mark",
		"\x00a\x00:\x00 \x001\x00\n":    "line 1: the text has NUL bytes",
		"a: 1\nb: caf\xe9\n":            "line 2: the text is not UTF-8",
		"\ufeffa: 1\nb: caf\xe9\n":      "line 2: the text is not UTF-8",
	} {
		if _, err := yamltext.Normalize([]byte(text)); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
