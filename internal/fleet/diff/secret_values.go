package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// SecretValues knows which of the Clusters' values fill a Secret. They are as secret as it is, wherever else they appear.
// The zero SecretValues knows none.
type SecretValues struct {
	keys sets.Set[string]
	// uses are the strings in other objects that one of those values is filled into.
	uses []manifest.Pattern
}

// SecretValuesOf finds the values that the SyncedObjects of one namespace fill into Secrets.
// Every value that an invalid one refers to counts, because its Secrets cannot be told from its other objects.
func SecretValuesOf(objects []fleetv1.SyncedObject) SecretValues {
	s, elsewhere := SecretValues{keys: sets.New[string]()}, sets.New[string]()
	for i := range objects {
		spec := objects[i].Resolved()
		if spec.Helm != nil {
			values, _ := manifest.ValuesOf(spec.Helm) // Values that are invalid fill nothing.
			eachValue("", values, func(path string, value any) {
				for _, key := range manifest.ParsePattern(fmt.Sprint(value)).ValueKeys() {
					if byName(path, value) || byName("."+key, value) {
						s.keys.Insert(key)
					}
					elsewhere.Insert(fmt.Sprint(value))
				}
			})
		}
		if !spec.Substitute {
			continue
		}
		_, err := manifest.Inspect(spec, func(object manifest.Written) []manifest.Warning {
			object.EachReference(func(path []string, text string) {
				if isSecret(object.ID) && !isShownOfSecret(path) {
					s.keys.Insert(manifest.ParsePattern(text).ValueKeys()...)
				} else {
					elsewhere.Insert(text)
				}
			})
			return nil
		})
		if err != nil {
			_, text, _ := manifest.TextOf(spec)
			inline, _ := json.Marshal(spec.Objects) // What was decoded can be encoded.
			s.keys.Insert(manifest.ParsePattern(text + string(inline)).ValueKeys()...)
		}
	}
	for text := range elsewhere {
		if pattern := manifest.ParsePattern(text); s.keys.HasAny(pattern.ValueKeys()...) {
			s.uses = append(s.uses, pattern)
		}
	}
	return s
}

// Has reports whether the value of that key fills a Secret.
func (s SecretValues) Has(key string) bool { return s.keys.Has(key) }

// Masked returns a Cluster to show, which shares memory with the one given. If other is another version of it,
// the mask of each value that differs from it ends with mark. Either may be nil.
func (s SecretValues) Masked(cluster, other *fleetv1.Cluster, mark string) *fleetv1.Cluster {
	if cluster == nil {
		return nil
	}
	masked := *cluster
	masked.Spec.Values = maps.Clone(cluster.Spec.Values)
	for key := range cluster.Spec.Values {
		if s.Has(key) {
			masked.Spec.Values[key] = maskOf(key, cluster, other, mark)
		}
	}
	return &masked
}

func maskOf(key string, cluster, other *fleetv1.Cluster, mark string) string {
	if other != nil {
		if value, has := other.Spec.Values[key]; has && value != cluster.Spec.Values[key] {
			return mask + mark
		}
	}
	return mask
}

// MaskedYAML returns an object that a cluster gets as YAML, without the values of a Secret or those of the cluster that fill one.
func (s SecretValues) MaskedYAML(object manifest.Object, cluster *fleetv1.Cluster) (string, error) {
	if object.Kind == "HelmRelease" {
		content := object.Decode()
		if values := valuesOf(content); values != nil {
			content["spec"].(manifest.Fields)["values"] = maskValues("", values, nil, byName, "")
			object.JSON = manifest.Encode(content)
		}
	}
	return MaskedYAML(s.hide(object, cluster, nil, ""), nil, "")
}

// hide returns an object without a cluster's secret values. The other arguments are those of Masked.
func (s SecretValues) hide(object manifest.Object, cluster, other *fleetv1.Cluster, mark string) manifest.Object {
	if cluster == nil || len(s.keys) == 0 || object.JSON == nil || isSecret(object.ID) {
		return object
	}
	h := hider{masks: map[string]string{}, filled: sets.New[string]()}
	for _, key := range sets.List(s.keys) {
		if value := cluster.Spec.Values[key]; value != "" {
			h.masks[value] = maskOf(key, cluster, other, mark)
		}
	}
	// One value may be a part of another.
	h.values = slices.SortedFunc(maps.Keys(h.masks), func(a, b string) int { return len(b) - len(a) })
	for _, use := range s.uses {
		if text, err := use.Expand(cluster); err == nil {
			h.filled.Insert(text)
		}
	}
	content := object.Decode()
	hidden := h.value(content).(manifest.Fields)
	// What names the object is printed beside it anyway.
	if metadata := manifest.MetadataOf(hidden); metadata != nil {
		hidden["apiVersion"], hidden["kind"], metadata["name"] = content["apiVersion"], content["kind"], object.Name
	}
	object.JSON = manifest.Encode(hidden)
	return object
}

// hider masks one cluster's secret values: anywhere in a string that one was filled into, and as a whole word in any other.
// The latter finds the copies that generated releases make, and spares the text in which a short value appears by chance.
type hider struct {
	masks  map[string]string
	values []string
	filled sets.Set[string]
}

func (h hider) value(value any) any {
	switch typed := value.(type) {
	case manifest.Fields:
		hidden := manifest.Fields{}
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			shown := key
			if h.filled.Has(key) {
				shown = h.text(key)
			}
			hidden[shown] = h.value(typed[key])
		}
		return hidden
	case []any:
		hidden := make([]any, len(typed))
		for i, item := range typed {
			hidden[i] = h.value(item)
		}
		return hidden
	case string:
		return h.text(typed)
	}
	if text := fmt.Sprint(value); h.filled.Has(text) && h.masks[text] != "" { // It comes from a reference that ends in |json.
		return h.masks[text]
	}
	return value
}

func (h hider) text(text string) string {
	anywhere := h.filled.Has(text)
	for _, value := range h.values {
		parts := strings.Split(text, value)
		var hidden strings.Builder
		for i, part := range parts[:len(parts)-1] {
			before, _ := utf8.DecodeLastRuneInString(part)
			after, _ := utf8.DecodeRuneInString(parts[i+1])
			hidden.WriteString(part)
			if anywhere || !inWord(before) && !inWord(after) {
				hidden.WriteString(h.masks[value])
			} else {
				hidden.WriteString(value)
			}
		}
		text = hidden.String() + parts[len(parts)-1]
	}
	return text
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
