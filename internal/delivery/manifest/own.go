package manifest

import (
	"crypto/sha256"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// This file makes the objects that Tender itself adds to a release.

// NewOwn returns an object that has no text of the user's, and so needs no checks.
func NewOwn(content Fields) Object {
	metadata := MetadataOf(content)
	id := ID{Kind: content["kind"].(string), Name: metadata["name"].(string)}
	id.Group = schema.FromAPIVersionAndKind(content["apiVersion"].(string), id.Kind).Group
	id.Namespace, _ = metadata["namespace"].(string)
	object, _ := Object{ID: id, JSON: Encode(content)}.finish() // It has a name, and that is not reserved.
	return object
}

// NewNamespace returns a Namespace that is created if it is absent, and never changed or pruned.
func NewNamespace(name string) Object {
	namespace := NewOwn(Fields{"apiVersion": "v1", "kind": "Namespace", "metadata": Fields{"name": name}})
	namespace.Keep, namespace.CreateOnly = true, true
	return namespace
}

// IsOnEveryCluster reports whether a namespace needs no creating.
func IsOnEveryCluster(namespace string) bool {
	return slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, "kube-node-lease", flux.Namespace}, namespace)
}

// Define returns an object that has the user's text from one field of the spec. Its references are always filled in.
func Define(content Fields, field string) (Definition, error) {
	content, _ = decode(Encode(content)) // The checks know only the types that JSON decodes to.
	p := &parser{spec: &fleetv1.SyncedObjectSpec{Substitute: true}, scopes: scopes{}}
	if err := p.add(document{content: content, Place: Place{Field: field}}); err != nil {
		return Definition{}, err
	}
	return p.definitions[0], nil
}

// ValuesOf returns a chart's values. Its error is an *Error.
func ValuesOf(helm *fleetv1.HelmSpec) (Fields, error) {
	if helm.Values == nil {
		return nil, nil
	}
	values, err := decode(helm.Values.Raw)
	if err != nil {
		return nil, Errorf("spec.helm.values", "they are not a mapping of keys to values")
	}
	if err := checkExtent(values); err != nil {
		return nil, Errorf("spec.helm.values", "%v", err)
	}
	return values, nil
}

// WithJSON returns the object with another text, which must have the same ID and marks.
func (o Object) WithJSON(text []byte) Object {
	o.JSON, o.JSONHash = text, sha256.Sum256(text)
	return o
}

// IsLeftOut reports whether kustomize leaves the object out, so that a cluster does not get it. Only Tender's own objects can be.
func (o Object) IsLeftOut() bool {
	return o.Namespace == flux.Namespace && metadataEntry(o.Decode(), "annotations", flux.LocalConfigAnnotation) == "true"
}
