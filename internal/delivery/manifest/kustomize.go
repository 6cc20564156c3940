package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// On a cluster, Flux passes every artifact through kustomize, prints the result as YAML and reads it again. Some objects
// do not survive that: they are dropped, and so pruned, or they lose a field, or they fail their whole release.
// This file refuses them on the hub. Its tests compare each rule with a real build, so that it refuses no more than it must.

// buildAnnotations are kustomize's own records. It acts on some of them, even renaming the object, and removes them all.
var buildAnnotations = []string{
	"alpha.config.kubernetes.io/transformations",
	"config.k8s.io/id",
	"config.kubernetes.io/index",
	"config.kubernetes.io/origin",
	"config.kubernetes.io/path",
	"internal.config.kubernetes.io/allowKindChange",
	"internal.config.kubernetes.io/allowNameChange",
	"internal.config.kubernetes.io/annotations-migration-resource-id",
	"internal.config.kubernetes.io/generatorBehavior",
	"internal.config.kubernetes.io/helm-generated",
	"internal.config.kubernetes.io/id",
	"internal.config.kubernetes.io/index",
	"internal.config.kubernetes.io/needsHashSuffix",
	"internal.config.kubernetes.io/path",
	"internal.config.kubernetes.io/prefixes",
	"internal.config.kubernetes.io/previousKinds",
	"internal.config.kubernetes.io/previousNames",
	"internal.config.kubernetes.io/previousNamespaces",
	"internal.config.kubernetes.io/refBy",
	"internal.config.kubernetes.io/seqindent",
	"internal.config.kubernetes.io/suffixes",
}

// checkSurvivesBuild refuses an object that Flux's build would drop, alter or fail on.
// With substitute, a value that has references is left to be checked once they are filled in.
func checkSurvivesBuild(content Fields, kind schema.GroupVersionKind, substitute bool) error {
	if err := checkIsOneObject(content, kind); err != nil {
		return err
	}
	if err := checkAnnotations(content, substitute); err != nil {
		return err
	}
	if _, encrypted := content["sops"]; encrypted && kind.GroupVersion().String() == "v1" && kind.Kind == "Secret" {
		if !strings.EqualFold(metadataEntry(content, "annotations", fluxDecrypt), "disabled") {
			return fieldPath{"sops"}.errorf("the Secret is encrypted with SOPS, and clusters do not decrypt it: " +
				"create it decrypted on the hub, and deliver it with secretRefs")
		}
	}
	if err := checkNameReferences(content, kind); err != nil {
		return err
	}
	return checkStrings(content)
}

// checkIsOneObject refuses what the build would take for its own input, or for a list of objects. Real lists are already flattened.
func checkIsOneObject(content Fields, kind schema.GroupVersionKind) error {
	items, hasItems := content["items"]
	_, itemsAreList := items.([]any)
	_, hasFunctionConfig := content["functionConfig"]
	switch {
	case kind.Group == "kustomize.config.k8s.io":
		return fieldPath{"apiVersion"}.errorf("this is an input for kustomize, not an object: deliver the output of `kustomize build`")
	case kind.Kind == "ResourceList" && hasFunctionConfig:
		return fieldPath{"functionConfig"}.errorf("this is an input for a kustomize function, not an object: deliver the function's output")
	case itemsAreList, hasItems && strings.HasSuffix(kind.Kind, "List"):
		return fieldPath{"items"}.errorf("Flux would take the %s for a list because it has items, and would not apply it: "+
			"remove that field, or write kind: List for a list of objects", kind.Kind)
	}
	return nil
}

func checkAnnotations(content Fields, substitute bool) error {
	annotations, _ := MetadataOf(content)["annotations"].(Fields)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		path := fieldPath{"metadata", "annotations", key}
		value, _ := annotations[key].(string)
		unfilled := substitute && referencePattern.MatchString(value)
		switch {
		case key == flux.LocalConfigAnnotation && value != "false" && !unfilled:
			return path.errorf("the annotation %s makes kustomize on the cluster leave the object out, and delete it if it is there: "+
				"remove the annotation to deliver the object, or take the object out", key)
		case slices.Contains(buildAnnotations, key):
			return path.errorf("kustomize on the cluster would remove the annotation %s, which it uses itself: take it out, "+
				"or turn off what adds it, such as buildMetadata in a kustomization", key)
		case (&yaml.Node{Kind: yaml.ScalarNode, Value: key}).ShortTag() != "!!str": // kustomize writes annotation keys without their quotes.
			return path.errorf("kustomize on the cluster would not read the annotation key %.80q as a string: "+
				"give it a prefix, such as example.com/", key)
		}
	}
	return nil
}

// checkStrings refuses the keys and values that the build cannot carry. Of several, it always names the same one.
func checkStrings(content Fields) error {
	var first error
	var firstPath, separatorPath fieldPath
	walk(content, nil, func(path fieldPath, value any) {
		text, _ := value.(string)
		if err := checkEntry(path, text); err != nil && (first == nil || slices.Compare(path, firstPath) < 0) {
			firstPath = slices.Clone(path)
			first = &fieldError{path: firstPath, cause: err.Error()}
		}
		if endsWithSeparator(text) && slices.Compare(path, separatorPath) > 0 {
			separatorPath = slices.Clone(path)
		}
	})
	if first != nil || separatorPath == nil {
		return first
	}
	// If the printed object ends with the separator, the --- after it does not start a line, and Flux silently loses the next object.
	if printed, _ := sigsyaml.JSONToYAML(Encode(content)); !bytes.HasSuffix(printed, []byte("\n")) {
		return separatorPath.errorf("%s ends with a Unicode line or paragraph separator, after which Flux would lose the next object: "+
			"remove that character, or add a newline after it", separatorPath)
	}
	return nil
}

// endsWithSeparator reports whether a text ends with a character that is a line break to YAML, and not to Flux's splitting of documents.
func endsWithSeparator(text string) bool {
	return strings.HasSuffix(text, "\u2028") || strings.HasSuffix(text, "\u2029")
}

func checkEntry(path fieldPath, value string) error {
	key := path[len(path)-1]
	if key == "<<" {
		return path.errorf(`kustomize on the cluster would take the key "<<" for a YAML merge, even in quotes: give it another name`)
	}
	if keyTooLong(key) {
		return path.errorf("the key %.40q... is too long for kustomize on the cluster, which reads %d characters with quotes and escapes: shorten it",
			key, maxKeyLength)
	}
	for _, text := range []string{key, value} {
		if at := strings.IndexFunc(text, breaksBuild); at >= 0 {
			character, _ := utf8.DecodeRuneInString(text[at:])
			return path.errorf("%s has the character %U, which kustomize on the cluster would refuse or replace: "+
				"remove it, or give the value in base64, as in a ConfigMap's binaryData", path, character)
		}
	}
	return nil
}

// breaksBuild reports whether JSON writes a character without an escape, while YAML then refuses it or reads it as a space.
// kustomize prints an object by reading its JSON as YAML.
func breaksBuild(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff }

// maxKeyLength is how far a YAML parser looks ahead for the colon after a key.
const maxKeyLength = 1024

func keyTooLong(key string) bool {
	if len(key)*len(`\u0000`)+len(`""`) <= maxKeyLength {
		return false
	}
	asKustomizeWritesIt, _ := json.Marshal(key) // A string always encodes.
	return max(utf8.RuneCount(asKustomizeWritesIt), utf8.RuneCount(Encode(key))) > maxKeyLength
}
