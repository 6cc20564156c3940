package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenderfleet/tender/internal/delivery/flux"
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

// GroupKind returns the object's kind.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// IsSecret reports whether the object is a Secret.
func (id ID) IsSecret() bool { return id.Group == "" && id.Kind == "Secret" }

func (id ID) isNamespace() bool { return id.Group == "" && id.Kind == "Namespace" }

// reserved reports whether this is one of the objects that Tender itself manages on a cluster.
func (id ID) reserved() bool {
	if id.Namespace != flux.Namespace {
		return false
	}
	if id.IsSecret() {
		return slices.Contains([]string{flux.PullSecret, flux.EventsSecret, flux.PullCASecret, flux.EventsCASecret}, id.Name)
	}
	switch id.Kind + "." + id.Group {
	case "OCIRepository.source.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io":
		return slices.Contains([]string{flux.RootName, flux.HeartbeatName, flux.LongPollName}, id.Name) || strings.HasPrefix(id.Name, flux.ReleasePrefix)
	case "Provider.notification.toolkit.fluxcd.io", "Alert.notification.toolkit.fluxcd.io":
		return id.Name == flux.RootName
	}
	return false
}

// Object is one object as a cluster gets it.
type Object struct {
	ID
	// JSON is the object with sorted keys. Flux's annotations for Keep and CreateOnly are added on packing.
	// It is nil after [Pack], so code that the manager runs on a release's objects must use Text or Size.
	JSON []byte
	// Keep means that the hub tells Flux never to prune it. Stays also covers an object that tells Flux so itself.
	Keep bool
	// CreateOnly means that it is left alone if it exists.
	CreateOnly bool
	// Ignored means that its own label or annotation tells Flux not to apply it. Flux can still prune a copy that it applied earlier.
	Ignored bool

	keptByFlux bool
	packed     *packedText

	// IDHash and JSONHash are hashes of ID and of JSON, for the comparisons that are made for every cluster.
	IDHash   uint64
	JSONHash [sha256.Size]byte
	// KustomizeIDHash is a hash of the ID as kustomize sees it, to which no namespace is the same as "default".
	KustomizeIDHash uint64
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
	o.Keep = o.Keep || o.isNamespace() && o.Name == flux.Namespace
	o.IDHash, o.JSONHash = o.hash(), sha256.Sum256(o.JSON)
	o.KustomizeIDHash = o.IDHash
	if o.Namespace == "" {
		o.KustomizeIDHash = ID{Group: o.Group, Kind: o.Kind, Namespace: DefaultNamespace, Name: o.Name}.hash()
	}
	return o, nil
}

// Fields is an object as JSON decodes it, with its numbers as written.
type Fields = map[string]any

// MetadataOf returns an object's metadata, or nil.
func MetadataOf(object Fields) Fields {
	metadata, _ := object["metadata"].(Fields)
	return metadata
}

// newObject checks a decoded object, and gives it the namespace if it needs one. It modifies content.
// With substitute, the object's references are still to be filled in.
func newObject(content Fields, scopes scopes, namespace string, substitute bool) (Object, error) {
	kind, err := cleanAndCheck(content, substitute)
	if err != nil {
		return Object{}, err
	}
	metadata := MetadataOf(content)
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
		JSON:       Encode(content),
		CreateOnly: id.isNamespace() && hasOnly(content, "apiVersion", "kind", "metadata") && hasOnly(metadata, "name"),
	}
	object.readMarks(content)
	return object.finish()
}

// NewSecret returns a Secret with the given ID, and with the type and data of another.
func NewSecret(id ID, secret *corev1.Secret) (Object, error) {
	data := Fields{}
	for key, value := range secret.Data {
		data[key] = append([]byte{}, value...) // Never nil, which would encode as null.
	}
	metadata, secretType := Fields{"namespace": id.Namespace, "name": id.Name}, cmp.Or(secret.Type, corev1.SecretTypeOpaque)
	// A Secret's type is immutable. Flux replaces one if its old or its new form has this mark, and only one of two types can be Opaque.
	if secretType != corev1.SecretTypeOpaque {
		metadata["annotations"] = Fields{flux.ForceAnnotation: "enabled"}
	}
	return Object{ID: id, JSON: Encode(Fields{
		"apiVersion": "v1", "kind": id.Kind, "metadata": metadata, "type": secretType, "data": data,
	})}.finish()
}

var kindPattern = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// cleanAndCheck brings an object into the form in which it is delivered, and refuses it if it would not arrive in that form.
func cleanAndCheck(content Fields, substitute bool) (schema.GroupVersionKind, error) {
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
	if err := checkMetadata(kindName, MetadataOf(content)); err != nil {
		return kind, err
	}
	dropServerFields(content)
	fillNullMetadata(content, kind.Group)
	return kind, checkSurvivesBuild(content, kind, substitute)
}

// hasOnly reports whether every other key is null or empty, as kubectl's generators leave them.
func hasOnly(content Fields, keys ...string) bool {
	for key, value := range content {
		inner, isTree := value.(Fields)
		if empty := value == nil || isTree && len(inner) == 0; !empty && !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

// AnnotatedJSON returns the object's JSON with the annotations that tell Flux about Keep and CreateOnly.
func (o Object) AnnotatedJSON() []byte {
	if !o.Keep && !o.CreateOnly {
		return o.Text()
	}
	content, _ := decode(o.Text())
	metadata := MetadataOf(content)
	annotations := Fields{flux.PruneAnnotation: "disabled"}
	if own, ok := metadata["annotations"].(Fields); ok {
		own[flux.PruneAnnotation], annotations = "disabled", own
	}
	if o.CreateOnly {
		annotations[flux.SSAAnnotation] = "IfNotPresent"
	}
	metadata["annotations"] = annotations
	return Encode(content)
}

func decode(data []byte) (Fields, error) {
	var content Fields
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return content, decoder.Decode(&content)
}

// Encode writes JSON that is also YAML, in which no string can be taken for another type.
func Encode[T Fields | string](value T) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Decoded values always encode.
	text := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))

	// JSON needs no escape for these characters, but YAML refuses or changes them without one.
	unprintable := func(r rune) bool { return breaksBuild(r) || r == 0xfeff }
	if !bytes.ContainsFunc(text, unprintable) {
		return slices.Clip(text)
	}
	escaped := make([]byte, 0, len(text))
	for at := bytes.IndexFunc(text, unprintable); at >= 0; at = bytes.IndexFunc(text, unprintable) {
		r, size := utf8.DecodeRune(text[at:])
		escaped = fmt.Appendf(append(escaped, text[:at]...), `\u%04x`, r)
		text = text[at+size:]
	}
	return append(escaped, text...)
}
