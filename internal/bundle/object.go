package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ID identifies an object on a cluster.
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

// reserved reports whether this is one of the objects that Tender itself manages on a cluster.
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
	// Keep means that the hub tells Flux never to prune it. Stays also covers an object that tells Flux so itself.
	Keep bool
	// CreateOnly means that it is left alone if it exists.
	CreateOnly bool
	// Ignored means that its own label or annotation tells Flux not to apply it. Flux can still prune a copy that it applied earlier.
	Ignored bool

	keptByFlux bool
	// slot is a hash of ID, and sum one of JSON, for the comparisons that are made for every cluster.
	slot uint64
	sum  [sha256.Size]byte
	// buildSlot is a hash of the ID as kustomize sees it, to which no namespace is the same as "default".
	buildSlot uint64
}

func (id ID) hash() uint64 {
	sum := sha256.Sum256([]byte(id.Group + "/" + id.Kind + "/" + id.Namespace + "/" + id.Name))
	return binary.BigEndian.Uint64(sum[:])
}

// finish checks the name of an object whose ID and JSON are final, and computes its hashes.
func (o Object) finish() (Object, error) {
	switch {
	case o.Name == "":
		return o, fmt.Errorf("the %s has no metadata.name", o.Kind)
	case o.reserved():
		return o, fmt.Errorf("%s is how Tender reaches the cluster, and cannot be delivered: give it another name", o.ID)
	}
	o.Keep = o.Keep || o.isNamespace() && o.Name == FluxNamespace
	o.slot, o.sum = o.hash(), sha256.Sum256(o.JSON)
	o.buildSlot = o.slot
	if o.Namespace == "" {
		o.buildSlot = ID{Group: o.Group, Kind: o.Kind, Namespace: defaultNamespace, Name: o.Name}.hash()
	}
	return o, nil
}

// tree is an object as JSON decodes it, with its numbers as written.
type tree = map[string]any

// newObject checks a decoded object, and gives it the namespace if it needs one. It modifies content.
// With substitute, the object's references are still to be filled in.
func newObject(content tree, scopes scopes, namespace string, substitute bool) (Object, error) {
	kind, err := cleanAndCheck(content, substitute)
	if err != nil {
		return Object{}, err
	}
	metadata := metadataOf(content)
	id := ID{Group: kind.Group, Kind: kind.Kind}
	id.Name, _ = metadata["name"].(string)
	id.Namespace, _ = metadata["namespace"].(string)
	switch namespaced, known := scopes.isNamespaced(kind.GroupKind()); {
	case known && !namespaced:
		id.Namespace = ""
	case known && id.Namespace == "" && metadata != nil:
		id.Namespace, metadata["namespace"] = namespace, namespace
	}

	object := Object{
		ID:         id,
		JSON:       encode(content),
		CreateOnly: id.isNamespace() && hasOnly(content, "apiVersion", "kind", "metadata") && hasOnly(metadata, "name"),
	}
	object.readMarks(content)
	return object.finish()
}

var kindPattern = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// cleanAndCheck brings an object into the form in which it is delivered, and refuses it if it would not arrive in that form.
func cleanAndCheck(content tree, substitute bool) (schema.GroupVersionKind, error) {
	apiVersion, _ := content["apiVersion"].(string)
	kindName, _ := content["kind"].(string)
	version, err := schema.ParseGroupVersion(apiVersion)
	kind := version.WithKind(kindName)
	switch {
	case kindName == "":
		return kind, errors.New("the object has no kind")
	case !kindPattern.MatchString(kindName) && (!substitute || !referencePattern.MatchString(kindName)): // newTemplate refuses a reference.
		return kind, fieldPath{"kind"}.errorf("%+.80q cannot be a kind: use ASCII letters and digits with no spaces, as in ConfigMap", kindName)
	case err != nil || version.Version == "":
		return kind, fieldPath{"apiVersion"}.errorf("the %s has no valid apiVersion, such as v1 or apps/v1", kindName)
	}
	if err := checkMetadata(kindName, metadataOf(content)); err != nil {
		return kind, err
	}
	dropServerFields(content)
	fillNullMetadata(content, kind.Group)
	return kind, checkSurvivesBuild(content, kind, substitute)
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

	// JSON needs no escape for these characters, but YAML refuses or changes them without one.
	unprintable := func(r rune) bool { return breaksBuild(r) || r == 0xfeff }
	escaped := make([]byte, 0, len(text))
	for at := bytes.IndexFunc(text, unprintable); at >= 0; at = bytes.IndexFunc(text, unprintable) {
		r, size := utf8.DecodeRune(text[at:])
		escaped = fmt.Appendf(append(escaped, text[:at]...), `\u%04x`, r)
		text = text[at+size:]
	}
	return append(escaped, text...)
}
