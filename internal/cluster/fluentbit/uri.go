package fluentbit

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var (
	// endsInHost matches the start of a URL whose path has not begun.
	endsInHost = regexp.MustCompile(`^[a-z]+://[^/?]*$`)
	// unsafeInURI finds each character that a request line cannot carry. It also finds %XX, so that this is not encoded twice.
	unsafeInURI = regexp.MustCompile(`%[[:xdigit:]]{2}|[^-\w.~:/?@!$&'()*+,;=\[\]]`)
)

// escapeURI percent-encodes a path or a whole URL, which Fluent Bit copies into its requests as it is.
// A Cluster's value is one segment of the path or one value of the query, unless the property starts with it.
func escapeURI(t template) (template, error) {
	t = t.trimSpace()
	for i, p := range t {
		switch before := t[:i].String(); {
		case p.origin == fromEnvironment:
		case p.origin == fromAuthor || i == 0:
			t[i].text = unsafeInURI.ReplaceAllStringFunc(p.text, escapeUnsafe)
		case endsInHost.MatchString(before):
			if err := hostName.checkPart(p); err != nil {
				return nil, err
			}
		case strings.Contains(before, "?"):
			t[i].text = escapeQuery(p.text)
		case p.text == "." || p.text == "..":
			return nil, fmt.Errorf("%s is %q, which a server would take for another path: change that value", p.variable, p.text)
		default:
			t[i].text = url.PathEscape(p.text)
		}
	}
	return t, nil
}

func escapeUnsafe(match string) string {
	if len(match) == len("%XX") && match[0] == '%' {
		return match
	}
	return escapeQuery(match)
}

// escapeQuery writes a space as %20, which every server understands.
func escapeQuery(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
