// Package simulated stands in for a cluster with Flux, in tests that need thousands of clusters or a random sequence of changes.
// It makes the requests that Flux makes, and prunes by Flux's rules. What real Flux does is tested in test/e2e.
package simulated

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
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
}

// Object is an object on the cluster.
type Object struct {
	ID, Release, JSON string
	keep              bool
}

// IndexEntry is a Kustomization with its OCIRepository.
type IndexEntry struct {
	// Digest is what it is pinned to, and Applied what it last applied.
	Digest, Applied   string
	suspended, orphan bool
	inventory         []string
}

// Pull returns the layer of the artifact with that digest.
type Pull func(digest string) ([]byte, error)

// entry is an object of an index, or of a release, with the fields that Flux acts on.
type entry struct {
	Kind     string
	Metadata struct {
		Namespace, Name string
		Annotations     map[string]string
	}
	Spec struct {
		Ref            struct{ Digest string }
		Suspend        bool
		DeletionPolicy string `yaml:"deletionPolicy"`
	} `json:"-"`
	StringData struct{ Token string } `json:"-" yaml:"stringData"`
}

func (e *entry) createOnly() bool {
	return e.Metadata.Annotations["kustomize.toolkit.fluxcd.io/ssa"] == "IfNotPresent"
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
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var e entry
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("reading the index: %w", err)
		}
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
	f.Index = digest
	return nil
}

// Due returns the releases that are pinned to a digest which they have not applied.
func (f *Flux) Due() []string {
	return slices.DeleteFunc(f.Active(), func(name string) bool { return f.Releases[name].Digest == f.Releases[name].Applied })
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
	for document := range strings.SplitSeq(string(text), "---\n") {
		if document == "" {
			continue
		}
		var e entry
		if err := json.Unmarshal([]byte(document), &e); err != nil {
			return fmt.Errorf("reading the release %s: %w", name, err)
		}
		id := manifest.ID{Kind: e.Kind, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}.String()
		inventory = append(inventory, id)
		if _, exists := f.Objects[id]; !exists || !e.createOnly() {
			f.Objects[id] = Object{ID: id, Release: name, JSON: document, keep: e.Metadata.Annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"}
		}
	}
	f.prune(name, slices.DeleteFunc(release.inventory, func(id string) bool { return slices.Contains(inventory, id) }))
	release.Applied, release.inventory = release.Digest, inventory
	return nil
}

// prune deletes objects, except those that are marked not to be pruned and those that another release has applied since.
func (f *Flux) prune(release string, ids []string) {
	for _, id := range ids {
		if object, exists := f.Objects[id]; exists && object.Release == release && !object.keep {
			f.Pruned = append(f.Pruned, object)
			delete(f.Objects, id)
		}
	}
}

// objectsOf returns the files of a layer that have objects, one after the other. An empty release has none.
func objectsOf(layer []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err == nil && path.Base(header.Name) != "kustomization.yaml" {
			_, err = text.ReadFrom(archive)
		}
		if errors.Is(err, io.EOF) {
			return text.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
	}
}
