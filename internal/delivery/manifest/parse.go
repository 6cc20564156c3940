// Package manifest parses the objects of a SyncedObject, and refuses any that would not arrive on a cluster as they were written.
// It also finds the ${cluster...} references in them, and fills those in for one cluster.
package manifest

import (
	"cmp"
	"fmt"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// The limits on a SyncedObject.
const (
	// MaxSize bounds a SyncedObject's objects and manifests as the API server stores
	// them. It leaves room for the status below etcd's 1.5 MiB.
	MaxSize = 1280 << 10
	// MaxExpandedSize bounds a release once aliases, values and Secrets are written out.
	MaxExpandedSize = 8 << 20
	// MaxObjects bounds the objects of a SyncedObject.
	MaxObjects = 2000
)

// DefaultNamespace is the namespace of an object for which neither it nor its SyncedObject names one.
const DefaultNamespace = "default"

// Definition is an object as a SyncedObject defines it: with its namespace, and with its references not yet filled in.
type Definition struct {
	Object Object
	Place  Place

	// template is nil if the object is the same on every cluster.
	template *template
}

// HasReferences reports whether the object can differ from one cluster to the next.
func (d *Definition) HasReferences() bool { return d.template != nil }

// For returns the object as one cluster gets it.
func (d *Definition) For(cluster *fleetv1.Cluster) (Object, error) {
	if d.template == nil {
		return d.Object, nil
	}
	return d.template.fill(d.Object, cluster)
}

// Parse reads spec.objects and spec.manifests. Its error is an *Error.
func Parse(spec *fleetv1.SyncedObjectSpec) ([]Definition, error) {
	if err := checkSize(spec); err != nil {
		return nil, err
	}
	documents, err := documentsOf(spec)
	if err != nil {
		return nil, err
	}
	if len(documents) > MaxObjects {
		return nil, Errorf("spec", "there are %d objects, and the limit is %d: split them over several SyncedObjects", len(documents), MaxObjects)
	}

	definitions, scopes, places := make([]Definition, len(documents)), scopesOf(documents), map[uint64]Place{}
	for i, document := range documents {
		object, err := newObject(document.content, scopes, cmp.Or(spec.TargetNamespace, DefaultNamespace), spec.Substitute)
		var t *template
		if err == nil && spec.Substitute {
			t, err = newTemplate(object, document, scopes)
		}
		if err != nil {
			return nil, document.locate(err)
		}
		if first, repeated := places[object.KustomizeIDHash]; repeated {
			return nil, &Error{Place: document.Place, Cause: object.String() + " is defined twice: remove one of them", First: &first}
		}
		places[object.KustomizeIDHash] = document.Place
		definitions[i] = Definition{Object: object, Place: document.Place, template: t}
	}
	return definitions, nil
}

func documentsOf(spec *fleetv1.SyncedObjectSpec) ([]document, error) {
	var documents []document
	for i, object := range spec.Objects {
		raw, _ := object.MarshalJSON()
		inline, err := splitJSON(raw, Place{Field: fmt.Sprintf("spec.objects[%d]", i)})
		if err != nil {
			return nil, err
		}
		documents = append(documents, inline...)
	}
	text, err := split(spec.Manifests)
	return append(documents, text...), err
}

func checkSize(spec *fleetv1.SyncedObjectSpec) error {
	size := len(spec.Manifests)
	if size <= MaxSize {
		size = storedSize(spec.Manifests)
	}
	for _, object := range spec.Objects {
		size += len(object.Raw)
	}
	if size > MaxSize {
		return Errorf("spec", "the objects take %d KiB, and the limit is %d KiB: split them over several SyncedObjects, ordered by dependsOn",
			size>>10, MaxSize>>10)
	}
	return nil
}

// storedSize is the length of a text as the API server encodes it.
func storedSize(text string) int {
	size := len(text)
	for _, b := range []byte(text) {
		switch b {
		case '"', '\\', '\n', '\r', '\t':
			size++
		case '<', '>', '&':
			size += len(`u003c`)
		}
	}
	return size
}
