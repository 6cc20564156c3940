package manifest_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
)

// fields is an object of any kind, or a mapping inside one.
type fields = map[string]any

// buildArtifact returns the objects that Flux would apply for an artifact.
func buildArtifact(artifact *artifact.Artifact) ([]fields, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(artifact.Layer()))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return buildFiles(files)
		} else if err != nil {
			return nil, err
		}
		if files[header.Name], err = io.ReadAll(archive); err != nil {
			return nil, err
		}
	}
}

// buildUnchecked returns what Flux would apply if the hub passed these objects on without looking at them.
func buildUnchecked(objects []fields) ([]fields, error) {
	return buildFiles(map[string][]byte{
		"kustomization.yaml": []byte("resources: [objects.yaml]\n"),
		"objects.yaml":       []byte(asManifests(objects)),
	})
}

// buildFiles takes the steps of Flux's kustomize-controller, with its libraries: build, print as YAML, and read that back.
func buildFiles(files map[string][]byte) (objects []fields, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Flux turns kustomize's panics into errors too.
			err = fmt.Errorf("kustomize panicked: %v", cause)
		}
	}()
	folder := filesys.MakeFsInMemory()
	for name, content := range files {
		if err := folder.WriteFile("/"+name, content); err != nil {
			return nil, err
		}
	}
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	resources, err := krusty.MakeKustomizer(options).Run(folder, "/")
	if err != nil {
		return nil, err
	}
	text, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	read, err := ssautils.ReadObjects(bytes.NewReader(text))
	for _, object := range read {
		objects = append(objects, object.Object)
	}
	return objects, err
}

// asManifests writes each object as one line of JSON in which nothing outside printable ASCII is left for YAML to interpret.
func asManifests(objects []fields) string {
	var text []byte
	for _, object := range objects {
		line, _ := json.Marshal(object)
		text = append(text, "---\n"...)
		for _, r := range string(line) {
			if r >= 0x7f && r <= 0xffff {
				text = fmt.Appendf(text, `\u%04x`, r)
			} else {
				text = append(text, string(r)...)
			}
		}
		text = append(text, '\n')
	}
	return string(text)
}

// asApplied returns objects in a form that is equal if an API server would store the same for them.
func asApplied(objects []fields) []fields {
	var copies []fields
	for _, object := range objects {
		data, _ := json.Marshal(object)
		var applied unstructured.Unstructured
		if err := applied.UnmarshalJSON(data); err != nil {
			panic(err)
		}
		for field, entries := range map[string]map[string]string{"labels": applied.GetLabels(), "annotations": applied.GetAnnotations()} {
			unstructured.RemoveNestedField(applied.Object, "metadata", field)
			if len(entries) > 0 {
				_ = unstructured.SetNestedStringMap(applied.Object, entries, "metadata", field)
			}
		}
		copies = append(copies, applied.Object)
	}
	return copies
}
