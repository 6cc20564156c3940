// Package simulated stands in for a cluster with Flux, in tests that need thousands of clusters or a random sequence of changes.
// It makes the requests that Flux makes, sends the same events, treats connections alike, and prunes by Flux's rules.
// test/e2e/flux holds it to that.
//
// It has no clock: each call stands for one of Flux's intervals. So it retries nothing by itself, does not hold back a
// repeated event, and does not wait for dependsOn. It does not report a failed poll, which its caller gets as an error.
package simulated

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// Flux models the objects on a cluster, and how applying an index changes them.
type Flux struct {
	// Index is the digest that it last applied.
	Index string
	// Objects are keyed by "Kind namespace/name".
	Objects map[string]Object
	// Releases are its Kustomizations, by release.
	Releases map[string]*IndexEntry
	// Pruned lists the objects that it has deleted.
	Pruned []Object
	// Token is the last token that an index carried.
	Token string
	// Suspended names a release that someone has run `flux suspend` for.
	Suspended string

	// indexObjects are the objects that indexes have created, by the names in Flux's messages.
	indexObjects map[string]indexObject
	indexChanges changes
	alerts       []*alert
	// heartbeatDue says that the heartbeat's spec has changed since it last ran.
	heartbeatDue bool
	// machine and resourceVersion stand for the cluster's API server, which gives Flux's objects their UIDs and versions.
	machine         types.UID
	resourceVersion int
}

type indexObject struct {
	checksum uint32
	*entry
}

// Object is an object on the cluster.
type Object struct {
	ID, Release, JSON string
	keep              bool
}

// inMessage returns the name that Flux's messages have for the object with an ID.
func inMessage(id string) string { return strings.Replace(id, " ", "/", 1) }

// IndexEntry is a Kustomization with its OCIRepository.
type IndexEntry struct {
	// Digest is what it is pinned to, and Applied what it last applied.
	Digest, Applied string
	// Mark is the annotation that Flux copies into each event about the Kustomization.
	Mark string
	// Question is another that Flux copies. Asked says that it has yet to act on request, which is the last request to reconcile.
	Question, request string
	Asked             bool
	suspended, orphan bool
	inventory         []string
	// wait says that it has a health check, and healthy that the last one passed.
	wait, healthy bool
	pulled        pulled
	changes       changes
}

// pulled is an artifact that has yet to be applied.
type pulled struct {
	digest string
	layer  []byte
}

// Pull returns the layer of the artifact with that digest.
type Pull func(digest string) ([]byte, error)

// entry is an object of an index, or of a release, with the fields that Flux acts on.
type entry struct {
	Kind     string
	Metadata struct {
		Namespace, Name string
		Annotations     map[string]string
		Labels          map[string]flux.Role `json:"-"`
	}
	Spec struct {
		Ref            struct{ Digest string }
		Suspend, Wait  bool
		DeletionPolicy string `yaml:"deletionPolicy"`
		Interval       time.Duration
		HealthChecks   []reference `yaml:"healthChecks"`
		Alert          alert       `yaml:",inline"`
	} `json:"-"`
	StringData struct{ Token string } `json:"-" yaml:"stringData"`
}

type reference struct{ Name string }

func (e *entry) role() flux.Role { return e.Metadata.Labels[flux.RoleLabel] }

func (e *entry) createOnly() bool {
	return e.Metadata.Annotations["kustomize.toolkit.fluxcd.io/ssa"] == "IfNotPresent"
}

func (e *entry) keep() bool {
	return e.Metadata.Annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
}

func (e *entry) id() string {
	return manifest.ID{Kind: e.Kind, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}.String()
}

// ApplyIndex applies an index. Due then returns the releases that it changed.
func (f *Flux) ApplyIndex(digest string, layer []byte) error {
	text, err := objectsOf(layer)
	if err != nil {
		return err
	}
	if f.Releases == nil {
		f.Releases, f.Objects = map[string]*IndexEntry{}, map[string]Object{}
	}
	existed, listed := maps.Clone(f.Releases), map[string]bool{}
	before := f.indexObjects
	parsed := make(map[uint32]*entry, len(before)) // Most of an index stays the same, and parsing is most of what a simulated fleet costs.
	for _, object := range before {
		parsed[object.checksum] = object.entry
	}
	f.indexObjects, f.indexChanges, f.alerts = map[string]indexObject{}, changes{}, nil
	for _, document := range bytes.Split(text, []byte("---\n"))[1:] {
		checksum := crc32.ChecksumIEEE(document)
		e := parsed[checksum]
		if e == nil {
			if err := yaml.Unmarshal(document, &e); err != nil {
				return fmt.Errorf("reading the index: %w", err)
			}
		}
		f.applyIndexObject(indexObject{checksum, e}, before)
		name, isRelease := strings.CutPrefix(e.Metadata.Name, flux.ReleasePrefix)
		if e.StringData.Token != "" {
			f.Token = e.StringData.Token
		}
		if !isRelease || e.Kind == "Secret" {
			continue
		}
		if listed[name] = true; existed[name] != nil && e.createOnly() {
			continue
		}
		if f.Releases[name] == nil {
			f.Releases[name] = &IndexEntry{}
		}
		if release := f.Releases[name]; e.Kind == "OCIRepository" {
			release.Digest = e.Spec.Ref.Digest
		} else {
			release.suspended, release.orphan = e.Spec.Suspend, e.Spec.DeletionPolicy == "Orphan"
			release.wait, release.Mark = e.Spec.Wait, e.Metadata.Annotations[flux.MarkAnnotation]
			requested := e.Metadata.Annotations[flux.RequestedAtAnnotation]
			release.Asked = release.Asked || requested != "" && requested != release.request
			release.Question, release.request = e.Metadata.Annotations[flux.QuestionAnnotation], requested
		}
	}
	for name, release := range existed {
		if !listed[name] {
			if !release.orphan && !release.suspended {
				f.prune(name, release.inventory)
			}
			delete(f.Releases, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, stays := f.indexObjects[name]; !stays {
			f.indexChanges.prune(name, before[name].keep())
		}
	}
	f.Index = digest
	return nil
}

// applyIndexObject notes one object of an index, and whether it differs from what the cluster had before.
func (f *Flux) applyIndexObject(next indexObject, before map[string]indexObject) {
	name := inMessage(next.id())
	object, existed := before[name]
	if next.Kind == "Kustomization" && next.Metadata.Name == flux.HeartbeatName {
		f.heartbeatDue = f.heartbeatDue || !existed || !reflect.DeepEqual(object.Spec, next.Spec)
	}
	if !existed || object.checksum != next.checksum && !next.createOnly() {
		// What the index merges fields into was created by the join.
		f.indexChanges.write(name, existed || next.Metadata.Annotations[flux.SSAAnnotation] == "Merge")
		object = next
	}
	f.indexObjects[name] = object
	if object.Kind == "Alert" {
		f.alerts = append(f.alerts, &object.Spec.Alert)
	}
}

// Due returns the releases that are pinned to a digest which they have not applied, or that are asked to reconcile.
func (f *Flux) Due() []string {
	return slices.DeleteFunc(f.Active(), func(name string) bool {
		release := f.Releases[name]
		return release.Digest == release.Applied && !release.Asked
	})
}

// Active returns the releases that are not suspended, by name.
func (f *Flux) Active() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Releases)), func(name string) bool { return f.Releases[name].suspended || name == f.Suspended })
}

// ApplyRelease applies a release at its pinned digest, and prunes what it no longer has.
func (f *Flux) ApplyRelease(name string, pull Pull) error {
	release := f.Releases[name]
	layer, err := pull(release.Digest)
	if err != nil {
		return err
	}
	text, err := objectsOf(layer)
	if err != nil {
		return err
	}
	var inventory []string
	release.changes = changes{}
	for document := range strings.SplitSeq(string(text), "---\n") {
		if document == "" {
			continue
		}
		var e entry
		if err := json.Unmarshal([]byte(document), &e); err != nil {
			return fmt.Errorf("reading the release %s: %w", name, err)
		}
		id := e.id()
		inventory = append(inventory, id)
		object := Object{ID: id, Release: name, JSON: document, keep: e.keep()}
		if old, exists := f.Objects[id]; !exists || old != object && !e.createOnly() {
			f.Objects[id] = object
			release.changes.write(inMessage(id), exists)
		}
	}
	f.prune(name, slices.DeleteFunc(release.inventory, func(id string) bool { return slices.Contains(inventory, id) }))
	release.Applied, release.inventory = release.Digest, inventory
	return nil
}

// prune deletes objects, except those that are marked not to be pruned and those that another release has applied since.
func (f *Flux) prune(release string, ids []string) {
	for _, id := range ids {
		object, exists := f.Objects[id]
		kept := exists && (object.Release != release || object.keep)
		f.Releases[release].changes.prune(inMessage(id), kept)
		if exists && !kept {
			f.Pruned = append(f.Pruned, object)
			delete(f.Objects, id)
		}
	}
}

// objectsOf returns the files at the top of a layer that have objects, one after the other. An empty release has none.
func objectsOf(layer []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err == nil && path.Dir(header.Name) == "." && header.Name != "kustomization.yaml" {
			_, err = text.ReadFrom(archive)
		}
		if errors.Is(err, io.EOF) {
			return text.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
	}
}

// Marked gives an event about a release's Kustomization the annotations that Flux copies from there.
func (f *Flux) Marked(event *state.Event) *state.Event {
	name, ofRelease := strings.CutPrefix(event.InvolvedObject.Name, flux.ReleasePrefix)
	if release := f.Releases[name]; ofRelease && release != nil && event.InvolvedObject.Kind == "Kustomization" && event.Metadata.Mark == "" {
		event.Metadata.Mark, event.Metadata.Question = release.Mark, release.Question
	}
	return event
}
