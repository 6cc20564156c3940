package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

const outputsPath = "controllers.cluster.fluentBit.outputs"

var (
	// credentialName matches the settings that hold a credential. Most of Fluent Bit's *_key name a field of a record, and do not.
	credentialName = regexp.MustCompile(`(?i)(passw(or)?d|passphrase|pwd|(client|[-_.])secret|token|authorization|cloud_auth|^webhook|^api|` +
		`connection.?string|key\.pem|(jaas|oauthbearer)\.config|` +
		`(api|app|access|account|auth|ingestion|license|private|secret|shared).?key)$`)
	// credentialHeader matches an HTTP header that carries one. Its group is the header's value.
	credentialHeader = regexp.MustCompile(`(?is)^[\s"]*[-\w]*(?:auth|key|token|secret|cookie|passw|signature)[-\w]*"?:?\s+(.*)`)
	// userInfo and parameter find a password in an address, and a name=value in an address or a connection string.
	userInfo  = regexp.MustCompile(`(?:^|//)[^/@:\s]*:([^/\s]+)@`)
	parameter = regexp.MustCompile(`([?&]?)([-\w.]+)=([^&;,\s]+)`)

	clusterVariable     = regexp.MustCompile(configv1.FluentBitVariable)
	environmentVariable = regexp.MustCompile(`\$\{[^${}]+\}`)
	// onlyFraming matches what may stand around variables without being secret: an authentication scheme, and punctuation.
	onlyFraming = regexp.MustCompile(`(?i)^(\W*[-a-z]+ )?\W*$`)
)

// holdsCredential reports whether the value of a setting with that name spells out a password, a token or a key.
func holdsCredential(name, value string) bool {
	if credentialName.MatchString(name) {
		return isLiteral(value)
	}
	if header := credentialHeader.FindStringSubmatch(value); header != nil && strings.HasSuffix(strings.ToLower(name), "header") {
		return isLiteral(header[1])
	}
	value = withoutVariables(value)
	if address := userInfo.FindStringSubmatch(value); address != nil {
		return true
	}
	return slices.ContainsFunc(parameter.FindAllStringSubmatch(value, -1), func(p []string) bool {
		inQuery, name, value := p[1] != "", strings.ToLower(p[2]), p[3]
		isCredential := credentialName.MatchString(name) || inQuery && slices.Contains([]string{"key", "secret", "sig"}, name)
		return isCredential && !strings.HasPrefix(value, "$") // In Loki's labels, a $ names a field of the record.
	})
}

// isLiteral reports whether a credential is written out, rather than taken from variables.
func isLiteral(value string) bool {
	rest := withoutVariables(value)
	if rest == value {
		return strings.TrimSpace(value) != ""
	}
	return !onlyFraming.MatchString(rest)
}

// withoutVariables drops each variable. The default of a Cluster's variable is written out, so it stays.
func withoutVariables(value string) string {
	value = clusterVariable.ReplaceAllStringFunc(value, func(variable string) string {
		return strings.TrimPrefix(clusterVariable.FindStringSubmatch(variable)[2], ":-")
	})
	return environmentVariable.ReplaceAllString(value, "")
}

// warnOfCredentials warns of each credential that is written out in a Fluent Bit output.
func (f *problemList) warnOfCredentials(outputs []configv1.FluentBitOutput) {
	check := func(path, name string, values ...string) {
		if slices.ContainsFunc(values, func(value string) bool { return holdsCredential(name, value) }) {
			f.warn(f.problemAt(fmt.Sprintf("%s[%s]", path, name), "whoever can read ConfigMaps here or on a cluster can read this credential: "+
				"write ${NAME} in its place, and deliver NAME in the Secret logging/fluent-bit-env"))
		}
	}
	for i, output := range outputs {
		for _, name := range slices.Sorted(maps.Keys(output.Properties)) {
			check(fmt.Sprintf("%s[%d].properties", outputsPath, i), name, output.Properties[name])
		}
		for _, name := range slices.Sorted(maps.Keys(output.Lists)) {
			check(fmt.Sprintf("%s[%d].lists", outputsPath, i), name, output.Lists[name]...)
		}
	}
}
