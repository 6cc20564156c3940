package fluentbit

import (
	"fmt"
	"regexp"
)

// valueRule says which of a Cluster's values are allowed in a place where Fluent Bit has no way to escape them.
type valueRule struct {
	allowed *regexp.Regexp
	// explanation completes the error message "the value is x, but ...".
	explanation string
}

func newRule(allowed, explanation string) valueRule {
	return valueRule{regexp.MustCompile(`^(?:` + allowed + `)$`), explanation}
}

var (
	withoutComma    = newRule(`[^,]*`, "Fluent Bit splits this property at every comma")
	withoutDollar   = newRule(`[^$]*`, "Fluent Bit reads a $ in this property as the start of a field's name")
	withoutWildcard = newRule(`[^*]*`, "Fluent Bit reads a * in this property as a wildcard")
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

// check applies the rule to each of the Cluster's values in a property. It first trims the property, as Fluent Bit does.
func (r valueRule) check(t template) (template, error) {
	t = t.trimSpace()
	for _, p := range t {
		if err := r.checkPart(p); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (r valueRule) checkPart(p part) error {
	if p.origin == fromCluster && !r.allowed.MatchString(p.text) {
		return fmt.Errorf("%s is %.80q, but %s: change that value, or use another one here", p.variable, p.text, r.explanation)
	}
	return nil
}

// checkWhole applies the rule to the complete text of a property that uses a value of the Cluster.
// A property that also uses an environment variable is not checked, because the hub does not know its final text.
func (r valueRule) checkWhole(t template) (template, error) {
	t = t.trimSpace()
	if t.has(fromCluster) && !t.has(fromEnvironment) && !r.allowed.MatchString(t.String()) {
		return nil, fmt.Errorf("it is %.80q for this Cluster, but %s: change the label or value that it uses", t, r.explanation)
	}
	return t, nil
}
