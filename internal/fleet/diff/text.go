package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	linediff "github.com/rogpeppe/go-internal/diff"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// mask stands for a value that is secret.
const mask = "***"

// configHash matches what spec.restartOnChange adds. tenderctl does not have the hub's key, so its own hash is not the one that a cluster gets.
var configHash = regexp.MustCompile(`("` + regexp.QuoteMeta(fleetv1.ConfigHashAnnotation) + `":")[0-9a-f]+`)

// MaskedYAML returns an object as YAML, without the values of a Secret. If other is another
// version of that Secret as JSON, the mask of each value that differs from it ends with mark.
func MaskedYAML(object manifest.Object, other []byte, mark string) (string, error) {
	hashMask := "${1}" + mask
	if otherHash := configHash.Find(other); otherHash != nil && !bytes.Equal(otherHash, configHash.Find(object.JSON)) {
		hashMask += mark
	}
	content := configHash.ReplaceAll(object.JSON, []byte(hashMask))
	if isSecret(object.ID) {
		var err error
		if content, err = maskSecret(content, other, mark); err != nil {
			return "", fmt.Errorf("masking %s: %w", object.ID, err)
		}
	}
	text, err := yaml.JSONToYAML(content)
	if err != nil {
		return "", fmt.Errorf("printing %s: %w", object.ID, err)
	}
	return string(text), nil
}

// isSecret also takes a mistyped kind or group, which is only a warning, and must not give the values away.
func isSecret(id manifest.ID) bool {
	return strings.EqualFold(id.Kind, "Secret") && !strings.Contains(id.Group, ".")
}

// The fields of a Secret, and of its metadata, that are not masked.
var (
	shownFields   = []string{"apiVersion", "kind", "metadata", "type", "immutable"}
	shownMetadata = []string{"name", "namespace", "labels", "annotations", "finalizers"}
)

func isShownOfSecret(path []string) bool {
	if path[0] == "metadata" && len(path) > 1 {
		return slices.Contains(shownMetadata, path[1])
	}
	return slices.Contains(shownFields, path[0])
}

// maskSecret keeps a Secret's keys and hides their values, also where kubectl has left a copy of them.
func maskSecret(content, otherContent []byte, mark string) ([]byte, error) {
	var secret, other unstructured.Unstructured
	if err := secret.UnmarshalJSON(content); err != nil {
		return nil, err
	}
	if otherContent != nil {
		if err := other.UnmarshalJSON(otherContent); err != nil {
			return nil, err
		}
	}
	metadata, _ := secret.Object["metadata"].(manifest.Fields)
	paths := slices.Concat([][]string{{"metadata", "annotations", corev1.LastAppliedConfigAnnotation}},
		pathsBeside(secret.Object, nil, shownFields...),
		pathsBeside(metadata, []string{"metadata"}, shownMetadata...))
	for _, path := range paths {
		value, found, _ := unstructured.NestedFieldNoCopy(secret.Object, path...)
		if !found {
			continue
		}
		shown := mask
		if otherValue, inOther, _ := unstructured.NestedFieldNoCopy(other.Object, path...); inOther && !reflect.DeepEqual(value, otherValue) {
			shown += mark
		}
		if err := unstructured.SetNestedField(secret.Object, shown, path...); err != nil {
			return nil, err
		}
	}
	return json.Marshal(&secret)
}

// pathsBeside returns the paths of the values in all but some fields, so that it also finds those under a misspelt or misplaced stringData.
func pathsBeside(fields manifest.Fields, parent []string, except ...string) (paths [][]string) {
	for field, value := range fields {
		if value == nil || slices.Contains(except, field) {
			continue
		}
		entries, isMap := value.(manifest.Fields)
		for key := range entries {
			paths = append(paths, slices.Concat(parent, []string{field, key}))
		}
		if !isMap {
			paths = append(paths, slices.Concat(parent, []string{field}))
		}
	}
	return paths
}

// oneLineRange matches the length of a hunk's range if that is 1, which git leaves out.
var oneLineRange = regexp.MustCompile(`,1\b`)

// Unified returns the change to a file as git prints it, or nothing if there is none.
func Unified(name, before, after string) string {
	var text strings.Builder
	for line := range strings.Lines(string(linediff.Diff("a/"+name, []byte(before), "b/"+name, []byte(after)))) {
		switch {
		case strings.HasPrefix(line, "@@"):
			text.WriteString(oneLineRange.ReplaceAllString(line, ""))
		case !strings.HasPrefix(line, "diff "):
			text.WriteString(line)
		}
	}
	return text.String()
}
