package input

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// buildKustomization returns what `kustomize build` prints for a folder.
func buildKustomization(dir string) ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // This gives the order, and so the line numbers, of `kustomize build`.
	disk := &measuredDisk{FileSystem: filesys.MakeFsOnDisk(), dataFiles: sets.New[string]()}
	built, err := krusty.MakeKustomizer(options).Run(disk, dir)
	var text []byte
	if err == nil {
		text, err = built.AsYaml()
	}
	switch {
	case disk.refusal != nil:
		return nil, disk.refusal
	case err != nil && disk.fault != nil:
		return nil, fmt.Errorf("kustomize cannot build %s: %w", dir, disk.fault)
	case err != nil:
		return nil, fmt.Errorf("kustomize cannot build %s; if it needs plugins or flags, pipe `kustomize build` to -f - instead: %w",
			dir, yamltext.WithoutKustomizeInput(err))
	case built.Size() == 0:
		return nil, errNoObjects(dir)
	}
	return text, nil
}

// maxDocumentsRead leaves room for a kustomization and a patch beside each object.
const maxDocumentsRead = 3 * manifest.MaxObjects

// measuredDisk holds what kustomize reads to limits, because kustomize has none, and writes out every alias.
// A base counts each time that it is included.
type measuredDisk struct {
	filesys.FileSystem
	// dataFiles are those that a kustomization names as something other than objects, such as the content of a ConfigMap.
	dataFiles sets.Set[string]

	bytes, documents, repeated int
	// refusal is the limit that was passed. Kustomize takes some files that it cannot read to be absent.
	refusal error
	// fault is the first mistake in a file's YAML, which explains a build that fails.
	fault error
}

// ReadFile is how kustomize reads every local file.
func (d *measuredDisk) ReadFile(path string) ([]byte, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	data, err := command.ReadFile(path)
	if errors.Is(err, command.ErrFileTooLarge) {
		d.refusal = err
	}
	if err != nil {
		return nil, err
	}
	if err := d.add(path, data); err != nil {
		d.refusal = InFileNamed(path, err)
		return nil, d.refusal
	}
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		d.noteDataFiles(filepath.Dir(path), data)
	}
	return data, nil
}

func (d *measuredDisk) add(path string, data []byte) error {
	if d.dataFiles.Has(path) {
		d.bytes += len(data)
		return d.checkTotals()
	}
	text, _ := yamltext.Normalize(data) // FindYAMLFault reports a text that cannot be read.
	if err := d.addText(text); err != nil {
		return err
	}
	if d.fault == nil {
		d.fault = FindYAMLFault(path, data)
	}
	return nil
}

// addText returns an error only for a text that is over a limit.
func (d *measuredDisk) addText(text string) error {
	for document, err := range yamltext.Stream(text, maxExpandedText) {
		if fault, failed := errors.AsType[*yamltext.Error](err); failed && fault.OverLimit {
			return fault
		} else if failed {
			return nil
		}
		d.documents++
		d.bytes += document.Bytes
		d.repeated += document.Repeated
		if err := d.checkTotals(); err != nil {
			return err
		}
		if fault := d.addInlineTexts(document.Root); fault != nil {
			fault.Document = document.Number
			return fault
		}
	}
	return nil
}

// addInlineTexts measures the strings that may have aliases of their own, as an inline patch may.
func (d *measuredDisk) addInlineTexts(node *yaml.Node) *yamltext.Error {
	if node.Kind == yaml.ScalarNode && node.Style != 0 && strings.Contains(node.Value, "&") && strings.Contains(node.Value, "*") {
		for document, err := range yamltext.Stream(node.Value, maxExpandedText) {
			if fault, failed := errors.AsType[*yamltext.Error](err); failed && fault.OverLimit {
				return &yamltext.Error{Line: node.Line, Cause: fault.Cause}
			}
			d.repeated += document.Repeated
		}
	}
	for _, child := range node.Content {
		if fault := d.addInlineTexts(child); fault != nil {
			return fault
		}
	}
	return nil
}

func (d *measuredDisk) checkTotals() error {
	const advice = "split the kustomization"
	switch {
	case d.bytes > command.MaxFileSize:
		return fmt.Errorf("with this file, the build reads more than the limit of %d MiB: %s", command.MaxFileSize>>20, advice)
	case d.documents > maxDocumentsRead:
		return fmt.Errorf("with this file, the build reads more than the limit of %d documents: %s", maxDocumentsRead, advice)
	case d.repeated > yamltext.MaxValues:
		return fmt.Errorf("with this file, aliases repeat more than the limit of %d keys and values: use fewer, or %s", yamltext.MaxValues, advice)
	}
	return nil
}

func (d *measuredDisk) noteDataFiles(dir string, data []byte) {
	var kustomization types.Kustomization
	if kustomization.Unmarshal(data) != nil {
		return // Kustomize reports that.
	}
	kustomization.FixKustomization()
	names := []string{kustomization.OpenAPI["path"]}
	for _, generator := range kustomization.ConfigMapGenerator {
		names = slices.Concat(names, generator.FileSources, generator.EnvSources)
	}
	for _, generator := range kustomization.SecretGenerator {
		names = slices.Concat(names, generator.FileSources, generator.EnvSources)
	}
	for _, name := range names {
		name = name[strings.IndexByte(name, '=')+1:] // A file may have its key before it.
		if path, err := filepath.EvalSymlinks(filepath.Join(dir, name)); err == nil {
			d.dataFiles.Insert(path)
		}
	}
}
