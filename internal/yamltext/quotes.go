package yamltext

import (
	"errors"
	"regexp"
)

const unknownAlias = "a value starts with *, and is the alias of no anchor: put it in quotes"

// The messages of the YAML libraries that quote a value. They have no other form than text, and some come from other programs.
var (
	quotedAlias  = regexp.MustCompile(`unknown anchor '([^']*)' referenced`)
	quotedScalar = regexp.MustCompile("(?s)(cannot (?:decode|unmarshal) \\S+) `.*?` (as a|into) ")
	quotedKey    = regexp.MustCompile(`(invalid|unsupported) map key.*`)
)

// WithoutValues returns an error of a YAML library, or of a tool that uses one, without the values that it quotes. Any of them may be a Secret's.
func WithoutValues(err error) error {
	if err == nil {
		return nil
	}
	text := quotedAlias.ReplaceAllLiteralString(err.Error(), unknownAlias)
	text = quotedScalar.ReplaceAllString(text, "$1 $2 ")
	return errors.New(quotedKey.ReplaceAllLiteralString(text, "a key is not a string: put a value that starts with {{ in quotes"))
}

// Kustomize's errors quote whole generators, patches and objects.
var (
	quotedConfiguration = regexp.MustCompile("(?s) with config: `.*?(\n|\\\\n)`")
	quotedInput         = regexp.MustCompile(`(?s)(literal sources|invalid utf8 bytes|\[patch:|node contents:|\b(stringData|data)\\*"?:|path\\*"?: *\\*"?/).*`)
)

// WithoutKustomizeInput is WithoutValues for an error of kustomize.
func WithoutKustomizeInput(err error) error {
	text := quotedConfiguration.ReplaceAllLiteralString(WithoutValues(err).Error(), "")
	return errors.New(quotedInput.ReplaceAllString(text, "$1 ... (the rest may be secret, and `kustomize build` shows it)"))
}
