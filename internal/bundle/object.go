package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime/schema"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// ID says which object of a cluster is meant.
type ID struct {
	Group, Kind, Namespace, Name string
}

func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// IsSecret reports whether the object is a Secret.
func (id ID) IsSecret() bool { return id.Group == "" && id.Kind == "Secret" }

func (id ID) isNamespace() bool { return id.Group == "" && id.Kind == "Namespace" }

// reserved reports whether Tender itself keeps this object on a cluster.
func (id ID) reserved() bool {
	if id.Namespace != FluxNamespace {
		return false
	}
	if id.IsSecret() {
		return slices.Contains([]string{pullSecret, eventsSecret, pullCASecret, eventsCASecret}, id.Name)
	}
	switch id.Kind + "." + id.Group {
	case "OCIRepository.source.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io":
		return id.Name == RootName || strings.HasPrefix(id.Name, ReleasePrefix)
	case "Provider.notification.toolkit.fluxcd.io", "Alert.notification.toolkit.fluxcd.io":
		return id.Name == RootName
	}
	return false
}

// Object is one object as a cluster gets it.
type Object struct {
	ID
	// JSON is the object with sorted keys. Flux's annotations for Keep and CreateOnly are added on packing.
	JSON []byte
	// Keep means that it is never pruned.
	Keep bool
	// CreateOnly means that it is left alone if it exists.
	CreateOnly bool

	// slot stands for ID, and sum for JSON, where every cluster compares them.
	slot uint64
	sum  [sha256.Size]byte
}

// seal finishes an object whose ID and JSON are final.
func (o Object) seal() (Object, error) {
	switch {
	case o.Name == "":
		return o, fmt.Errorf("the %s has no metadata.name", o.Kind)
	case o.reserved():
		return o, fmt.Errorf("%s is how Tender reaches the cluster, and cannot be delivered: give it another name", o.ID)
	}
	o.Keep = o.Keep || o.isNamespace() && o.Name == FluxNamespace
	slot := sha256.Sum256([]byte(o.Group + "/" + o.Kind + "/" + o.Namespace + "/" + o.Name))
	o.slot, o.sum = binary.BigEndian.Uint64(slot[:]), sha256.Sum256(o.JSON)
	return o, nil
}

// tree is an object as JSON decodes it, with its numbers as written.
type tree = map[string]any

// newObject checks a decoded object, and gives it the namespace if it needs one.
func newObject(content tree, scopes scopes, namespace string) (Object, error) {
	apiVersion, _ := content["apiVersion"].(string)
	kind, _ := content["kind"].(string)
	version, err := schema.ParseGroupVersion(apiVersion)
	switch {
	case kind == "":
		return Object{}, errors.New("the object has no kind")
	case err != nil || version.Version == "":
		return Object{}, fmt.Errorf("the %s has no valid apiVersion, such as v1 or apps/v1", kind)
	case version.Group == "kustomize.config.k8s.io":
		return Object{}, errors.New("this is an input for kustomize, not an object: deliver the output of `kustomize build`")
	}
	metadata := metadataOf(content)
	if err := checkMetadata(metadata); err != nil {
		return Object{}, fmt.Errorf("the %s's %w", kind, err)
	}
	id := ID{Group: version.Group, Kind: kind}
	id.Name, _ = metadata["name"].(string)
	id.Namespace, _ = metadata["namespace"].(string)
	switch namespaced, known := scopes.of(schema.GroupKind{Group: id.Group, Kind: kind}); {
	case known && !namespaced:
		id.Namespace = ""
	case known && id.Namespace == "" && metadata != nil:
		id.Namespace, metadata["namespace"] = namespace, namespace
	}

	annotations, _ := metadata["annotations"].(tree)
	return Object{
		ID:         id,
		JSON:       encode(content),
		Keep:       holdsData(id) && annotations[fleetv1.PruneAnnotation] != "true",
		CreateOnly: id.isNamespace() && hasOnly(content, "apiVersion", "kind", "metadata") && hasOnly(metadata, "name"),
	}.seal()
}

// holdsData reports whether deleting the object takes others, or their data, with it.
func holdsData(id ID) bool {
	return id.isNamespace() || id.Group == "" && id.Kind == "PersistentVolumeClaim" ||
		id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}

// checkMetadata refuses what Flux cannot decode, which would fail the whole release on every cluster.
func checkMetadata(metadata tree) error {
	isText := func(value any) bool { _, ok := value.(string); return ok || value == nil }
	for _, field := range []string{"name", "namespace"} {
		if !isText(metadata[field]) {
			return fmt.Errorf("metadata.%s is %v, which is not a string: put it in quotes", field, metadata[field])
		}
	}
	for _, field := range []string{"labels", "annotations"} {
		entries, ok := metadata[field].(tree)
		if !ok && metadata[field] != nil {
			return fmt.Errorf("metadata.%s is not a mapping of keys to strings", field)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !isText(entries[key]) {
				return fmt.Errorf("metadata.%s.%s is %v, which is not a string: put it in quotes", field, key, entries[key])
			}
		}
	}
	return nil
}

// hasOnly reports whether every other key is null or empty, as kubectl's generators leave them.
func hasOnly(content tree, keys ...string) bool {
	for key, value := range content {
		inner, isTree := value.(tree)
		if empty := value == nil || isTree && len(inner) == 0; !empty && !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// packed is the object's JSON with the annotations that tell Flux of Keep and CreateOnly.
func (o Object) packed() []byte {
	if !o.Keep && !o.CreateOnly {
		return o.JSON
	}
	content, _ := decode(o.JSON)
	metadata := metadataOf(content)
	annotations := tree{fluxPrune: "disabled"}
	if own, ok := metadata["annotations"].(tree); ok {
		own[fluxPrune], annotations = "disabled", own
	}
	if o.CreateOnly {
		annotations[fluxSSA] = "IfNotPresent"
	}
	metadata["annotations"] = annotations
	return encode(content)
}

func decode(data []byte) (tree, error) {
	var content tree
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return content, decoder.Decode(&content)
}

// encode writes JSON that is also YAML, in which no string can be taken for another type.
func encode[T tree | string](value T) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Decoded values always encode.
	text := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))

	// JSON lets these stand bare, and YAML refuses or folds them.
	unprintable := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	escaped := make([]byte, 0, len(text))
	for at := bytes.IndexFunc(text, unprintable); at >= 0; at = bytes.IndexFunc(text, unprintable) {
		r, size := utf8.DecodeRune(text[at:])
		escaped = fmt.Appendf(append(escaped, text[:at]...), `\u%04x`, r)
		text = text[at+size:]
	}
	return append(escaped, text...)
}
