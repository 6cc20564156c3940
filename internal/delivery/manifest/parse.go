// Package manifest parses the objects of a SyncedObject, and refuses any that would not arrive on a cluster as they were written.
// It also finds the ${cluster...} references in them, and fills those in for one cluster.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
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

// Parse reads spec.objects, and spec.manifests or spec.archive. Its error is an *Error.
func Parse(spec *fleetv1.SyncedObjectSpec) ([]Definition, error) {
	p, err := parse(spec, nil)
	if err != nil {
		return nil, err
	}
	return p.definitions, checkDistinct(p.definitions)
}

// Objects reads a text that no SyncedObject has, such as the prediction of a chart's objects. namespace is the one for those that name none.
func Objects(text, namespace string) (objects []Object, err error) {
	p := &parser{spec: &fleetv1.SyncedObjectSpec{TargetNamespace: namespace}, scopes: scopes{}}
	err = split("the objects", text, MaxUnpackedSize, p.add)
	for _, definition := range p.definitions {
		objects = append(objects, definition.Object)
	}
	return objects, err
}

func parse(spec *fleetv1.SyncedObjectSpec, check func(Written) []Warning) (*parser, error) {
	if err := CheckSize(spec); err != nil {
		return nil, err
	}
	parsing.Lock()
	defer parsing.Unlock()
	field, text, err := TextOf(spec)
	if err != nil {
		return nil, err
	}
	p := &parser{spec: spec, scopes: scopes{}, check: check}
	if err = p.read(field, text); err == nil && p.crdCameLate {
		p = &parser{spec: spec, scopes: p.scopes, scopesAreFinal: true, check: check}
		err = p.read(field, text)
	}
	return p, err
}

// parsing has SyncedObjects take turns, so that the limits bound the memory of the process, however many are applied at once.
var parsing sync.Mutex

// parser turns documents into definitions as they come, so that only one is in memory as a tree.
type parser struct {
	spec        *fleetv1.SyncedObjectSpec
	definitions []Definition
	// size and references are the totals of definitions.
	size, references int

	// check, if set, is called for each object, and warnings has its results.
	check    func(Written) []Warning
	warnings []Warning

	scopes scopes
	// crdCameLate says that a CRD came after an object of its kind, which must then be read again, with scopesAreFinal.
	crdCameLate, scopesAreFinal bool
}

func (p *parser) read(field, text string) error {
	for i, object := range p.spec.Objects {
		if err := p.readInline(object, Place{Field: fmt.Sprintf("spec.objects[%d]", i)}); err != nil {
			return err
		}
	}
	return split(field, text, MaxReleaseSize(p.spec), p.add)
}

// readInline reads an item of spec.objects. The API server stores that as fields and not as text, so it has no lines.
func (p *parser) readInline(object runtime.RawExtension, place Place) error {
	raw, _ := object.MarshalJSON()
	content, err := decode(raw)
	if err != nil {
		return &Error{Place: place, Cause: notAnObject}
	}
	if err := checkExtent(content); err != nil {
		return &Error{Place: place, Cause: err.Error()}
	}
	first := len(p.definitions)
	if err := flatten(content, place, nil, p.add); err != nil {
		return err
	}
	// The hub generates an object for each cluster, which is in its final form already. Keeping it once saves as many copies.
	if added := p.definitions[first:]; len(added) == 1 && bytes.Equal(added[0].Object.JSON, raw) {
		added[0].Object.JSON = slices.Clip(raw)
	}
	return nil
}

func (p *parser) add(source document) error {
	if !p.scopesAreFinal {
		if kind, changed := p.scopes.learn(source.content); changed {
			p.crdCameLate = p.crdCameLate || slices.ContainsFunc(p.definitions, func(d Definition) bool { return d.Object.GroupKind() == kind })
		}
	}
	object, err := newObject(source.content, p.scopes, cmp.Or(p.spec.TargetNamespace, DefaultNamespace), p.spec.Substitute)
	if err != nil {
		return source.locate(err)
	}
	if err := p.checkTotals(object); err != nil {
		return err
	}
	definition := Definition{Object: object, Place: source.Place}
	if p.spec.Substitute {
		if definition.template, err = newTemplate(object, source, p.scopes); err != nil {
			return source.locate(err)
		}
	}
	p.definitions = append(p.definitions, definition)
	if p.check != nil {
		p.warnings = append(p.warnings, p.check(Written{Object: object, Content: source.content, source: source})...)
	}
	return nil
}

func checkDistinct(definitions []Definition) error {
	places := make(map[uint64]Place, len(definitions))
	for _, d := range definitions {
		if first, repeated := places[d.Object.KustomizeIDHash]; repeated {
			return &Error{Place: d.Place, Cause: d.Object.String() + " is defined twice: remove one of them", First: &first}
		}
		places[d.Object.KustomizeIDHash] = d.Place
	}
	return nil
}
