package diff

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// A chart can put any of its values in a Secret. So a value is masked if a prediction shows that it does, or if its name suggests it.

// secretValue reports whether the string, number or boolean at a path of a chart's values is to be masked. The path has dots between its keys.
type secretValue func(path string, value any) bool

// secretName matches the paths of values that are usually secret. The name of an existing Secret is not.
var (
	secretName = regexp.MustCompile(`(?i)(passw(or)?d|passphrase|secret|token|credential|dsn|connection_?string|[a-z_.-]key$|\.pass$)`)
	namesOnly  = regexp.MustCompile(`(?i)(existing\w*|secret(name|ref|keyref|key\.name)\w*|pullsecrets|topologykey|\.(name|enabled))($|\.)`)
	// withPassword matches a URL that has one.
	withPassword = regexp.MustCompile(`://[^/@\s]*:[^/\s]+@`)
	// reformatted matches what a template may change when it indents or escapes a text.
	reformatted = regexp.MustCompile(`\s*[\n"'\\<>&]\s*`)
)

func byName(path string, value any) bool {
	_, isSwitch := value.(bool)
	return !isSwitch && secretName.MatchString(path) && !namesOnly.MatchString(path) || withPassword.MatchString(asType[string](value))
}

// everyString is for values of which nothing is known.
func everyString(path string, value any) bool {
	_, isString := value.(string)
	return isString || byName(path, value)
}

// valuesInSecrets tells the values of some sides that appear in a Secret among their predicted objects. It goes by their paths,
// so that it holds for the clusters that have other values there.
func valuesInSecrets(sides [2]Side, predicted [2][]manifest.Object) secretValue {
	paths := sets.New[string]()
	for i, side := range sides {
		if side.Helm == nil {
			continue
		}
		texts := secretTexts(predicted[i])
		eachValue("", valuesOf(side.Objects[side.Helm.At].Decode()), func(path string, value any) {
			text := fmt.Sprint(value)
			_, isString := value.(string)
			longestPart := slices.MaxFunc(reformatted.Split(text, -1), func(a, b string) int { return len(a) - len(b) })
			encoded := base64.StdEncoding.EncodeToString([]byte(text))
			if text != "" && slices.ContainsFunc(texts, func(secret string) bool {
				return secret == text || isString && (strings.Contains(secret, longestPart) || strings.Contains(secret, encoded))
			}) {
				paths.Insert(path)
			}
		})
	}
	return func(path string, value any) bool { return paths.Has(path) || byName(path, value) }
}

// secretTexts returns the values of the Secrets among some objects, as they are written and decoded.
func secretTexts(objects []manifest.Object) (texts []string) {
	for _, object := range objects {
		if !isSecret(object.ID) {
			continue
		}
		content := object.Decode()
		eachValue("", []any{content["data"], content["stringData"]}, func(_ string, value any) {
			decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value))
			texts = append(texts, fmt.Sprint(value), string(decoded))
		})
	}
	return texts
}

// valuesOf returns the values of a HelmRelease, or nil.
func valuesOf(helmRelease manifest.Fields) any {
	spec, _ := helmRelease["spec"].(manifest.Fields)
	return spec["values"]
}

// eachValue visits the strings, numbers and booleans in a value. The items of a list have the path of the list.
func eachValue(path string, value any, visit func(path string, value any)) {
	maskValues(path, value, nil, func(path string, value any) bool {
		visit(path, value)
		return false
	}, "")
}

// maskValues returns a copy of a value without its secret parts. The mask of a part that differs in other ends with mark.
func maskValues(path string, value, other any, secret secretValue, mark string) any {
	switch typed := value.(type) {
	case nil:
		return nil
	case manifest.Fields:
		masked, others := manifest.Fields{}, asType[manifest.Fields](other)
		for key, child := range typed {
			// A list of environment variables has the telling name beside the value.
			name, _ := typed["name"].(string)
			if key != "value" {
				name = key
			}
			masked[key] = maskValues(path+"."+name, child, others[key], secret, mark)
		}
		return masked
	case []any:
		masked, others := make([]any, len(typed)), slices.Concat(asType[[]any](other), make([]any, len(typed)))
		for i, child := range typed {
			masked[i] = maskValues(path, child, others[i], secret, mark)
		}
		return masked
	}
	switch text, _ := value.(string); {
	case !secret(path, value), text != "" && manifest.ReplaceReferences(text, "") == "" && !strings.Contains(text, ":-"):
		return value
	case other != nil && !reflect.DeepEqual(value, other):
		return mask + mark
	}
	return mask
}

func asType[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
