package fluentbit

import (
	"fmt"
	"regexp"
)

// rule restricts a Cluster's values in a place where Fluent Bit has no way to escape them.
type rule struct {
	allowed *regexp.Regexp
	// why continues the sentence "The value is x, but ...".
	why string
}

func newRule(allowed, why string) rule { return rule{regexp.MustCompile(`^(?:` + allowed + `)$`), why} }

var (
	withoutComma    = newRule(`[^,]*`, "Fluent Bit splits this property at every comma")
	withoutDollar   = newRule(`[^$]*`, "Fluent Bit takes a $ in this property for the start of a field's name")
	withoutWildcard = newRule(`[^*]*`, "Fluent Bit takes a * in this property for a wildcard")
	hostName        = newRule(`[-\w.:\[\]%]*`, "a host name has only letters, digits, dots and dashes")
	plainName       = newRule(`[-\w.]*`, "this name may have only letters, digits, dots, dashes and underscores")
	pathName        = newRule(`[-\w./]*`, "this path may have only letters, digits and the characters -_./")
	labelName       = newRule(`[-\w./]*`, "a label's name may have only letters, digits and the characters -_./")
	fieldName       = newRule(`[-\w./]*`, "a field's name may have only letters, digits and the characters -_./")
	firstWord       = newRule(`[-\w.]*`, "the first word of this property may have only letters, digits, dots, dashes and underscores")
	indexName       = newRule(`[^\p{Lu}\p{Cc} \\/*?"<>|,#:$%]*`, `an index name cannot have capitals, spaces or any of \/*?"<>|,#:$%`)

	portNumber  = newRule(`[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]`, "a port is a number from 1 to 65535")
	wholeNumber = newRule(`\d+`, "it must be a whole number")
	boolean     = newRule(`(?i)on|off|true|false|yes|no`, "it must be on or off")
	logLevel    = newRule(`(?i)off|error|warn|warning|info|debug|trace`, "it must be off, error, warn, info, debug or trace")
	retryLimit  = newRule(`(?i)[1-9]\d*|no_limits|no_retries|off|false`, "it must be a positive number, no_limits or no_retries")
	byteSize    = newRule(`(?i)\d+(\.\d+)?([kmg]b?)?|off|false|no`, "it must be a size such as 500M")
)

// check applies the rule to each value of the Cluster. White space around the property is dropped first, as Fluent Bit does.
func (r rule) check(t template) (template, error) {
	t = t.trimSpace()
	for _, p := range t {
		if err := r.checkPart(p); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (r rule) checkPart(p part) error {
	if p.origin == fromCluster && !r.allowed.MatchString(p.text) {
		return fmt.Errorf("%s is %.80q, but %s: change that value, or use another one here", p.variable, p.text, r.why)
	}
	return nil
}

// checkWhole applies the rule to the whole property, if the Cluster has a share in it and none of it comes from Fluent Bit's environment.
func (r rule) checkWhole(t template) (template, error) {
	t = t.trimSpace()
	if t.has(fromCluster) && !t.has(fromEnvironment) && !r.allowed.MatchString(t.String()) {
		return nil, fmt.Errorf("it is %.80q for this Cluster, but %s: change the label or value that it uses", t, r.why)
	}
	return t, nil
}
