package fluentbit

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var (
	// endsInHost matches the beginning of a URL that stops before the path.
	endsInHost = regexp.MustCompile(`^[a-z]+://[^/?]*$`)
	// unsafeInURI matches each character that is not allowed in a URI. It also matches %XX, so that escapeUnsafe can leave that alone.
	unsafeInURI = regexp.MustCompile(`%[[:xdigit:]]{2}|[^-\w.~:/?@!$&'()*+,;=\[\]]`)
)

// escapeURI percent-encodes a path or a whole URL, because Fluent Bit copies it into its requests unchanged.
// A Cluster's value is encoded as one path segment or one query value. If the property starts with it, it keeps its / and ?.
func escapeURI(t template) (template, error) {
	t = t.trimSpace()
	for i, p := range t {
		switch before := t[:i].String(); {
		case p.origin == fromEnvironment:
		case p.origin == fromConfig || i == 0:
			t[i].text = unsafeInURI.ReplaceAllStringFunc(p.text, escapeUnsafe)
		case endsInHost.MatchString(before):
			if err := hostName.checkPart(p); err != nil {
				return nil, err
			}
		case strings.Contains(before, "?"):
			t[i].text = escapeQuery(p.text)
		case p.text == "." || p.text == "..":
			return nil, fmt.Errorf("%s is %q, which a server would resolve to a different path: change that value", p.variable, p.text)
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
