package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// Workload is an object whose pod template refers to ConfigMaps or Secrets.
type Workload struct {
	// Uses are those ConfigMaps and Secrets, sorted.
	Uses []ID

	object Object
	// before and after are the object's JSON on each side of the annotation's value.
	before, after []byte
}

// WorkloadOf returns nil for an object that is no Workload, or whose pod template cannot be changed.
func WorkloadOf(object Object) *Workload {
	if object.Kind == "CustomResourceDefinition" {
		return nil
	}
	text := object.Text()
	if !bytes.Contains(text, []byte(`"containers":[`)) {
		return nil
	}
	content, _ := decode(text)
	template := changeableTemplate(object.ID, content)
	w := &Workload{object: object, Uses: configurationOf(template["spec"], object.Namespace)}
	if len(w.Uses) == 0 {
		return nil
	}
	// No object contains its own hash, so that marks the place.
	mark, metadata := hex.EncodeToString(object.JSONHash[:]), childFields(template, "metadata")
	childFields(metadata, "annotations")[fleetv1.ConfigHashAnnotation] = mark
	w.before, w.after, _ = bytes.Cut(Encode(content), []byte(mark))
	return w
}

// childFields returns the mapping under a key, which it adds if there is none.
func childFields(parent Fields, key string) Fields {
	child, ok := parent[key].(Fields)
	if !ok {
		child = Fields{}
		parent[key] = child
	}
	return child
}

// changeableTemplate returns an object's pod template, or nil.
func changeableTemplate(id ID, content Fields) Fields {
	path := []string{"spec", "template"}
	if id.Group == "batch" && id.Kind == "CronJob" {
		path = []string{"spec", "jobTemplate", "spec", "template"}
	}
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	template, _ := value.(Fields)
	_, builtIn := scopes{}.isNamespaced(id.GroupKind())
	switch {
	case id.Group == "batch" && id.Kind == "Job" && !hasFluxMark(content, flux.ForceAnnotation, "enabled"):
		return nil // Its template is immutable.
	case !builtIn && MetadataOf(template) == nil:
		return nil // Its schema may have no place for an annotation.
	}
	return template
}

// configurationOf returns the ConfigMaps and Secrets that the containers of a pod's spec read.
func configurationOf(podSpec any, namespace string) (ids []ID) {
	walk(podSpec, nil, func(path fieldPath, value any) {
		reference, _ := value.(Fields)
		name, _ := reference["name"].(string)
		secretName, _ := reference["secretName"].(string)
		id := ID{Namespace: cmp.Or(namespace, DefaultNamespace), Name: cmp.Or(name, secretName)}
		switch path[len(path)-1] {
		case "configMap", "configMapRef", "configMapKeyRef":
			id.Kind = "ConfigMap"
		case "secret", "secretRef", "secretKeyRef":
			id.Kind = "Secret"
		}
		if id.Kind != "" && id.Name != "" {
			ids = append(ids, id)
		}
	})
	slices.SortFunc(ids, func(a, b ID) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return slices.Compact(ids)
}

// WithHash returns the object with a hash, in hexadecimal digits, on its pod template.
func (w *Workload) WithHash(hash string) Object {
	object := w.object
	object.JSON = slices.Concat(w.before, []byte(hash), w.after)
	object.JSONHash = sha256.Sum256(object.JSON)
	return object
}

// IsConfiguration reports whether the object is a ConfigMap or a Secret.
func (id ID) IsConfiguration() bool { return id.IsSecret() || id.Group == "" && id.Kind == "ConfigMap" }

// DataHash is a hash of what a pod sees of a ConfigMap or a Secret. A new label, such as a chart's version, leaves it as it is.
func (o Object) DataHash() [sha256.Size]byte {
	var content struct{ Data, BinaryData, StringData json.RawMessage }
	_ = json.Unmarshal(o.Text(), &content) // The hub has encoded it.
	return sha256.Sum256(bytes.Join([][]byte{content.Data, content.BinaryData, content.StringData}, []byte("\n")))
}
