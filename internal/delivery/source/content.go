package source

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// chartIn returns the chart at a path, which is its folder, the folder above that, or its archive.
func chartIn(files tree, at string) ([]byte, error) {
	folder := path.Join("/", at)
	content := helm.Files(files.below(folder))
	if len(content) > 0 {
		first, _, _ := strings.Cut(slices.Min(slices.Collect(maps.Keys(content))), "/")
		if inside := files.below(path.Join(folder, first)); len(inside) == len(content) {
			content = inside // The artifact is a chart's archive.
		}
	}
	var err error
	if archive, isFile := files[folder]; isFile {
		content, err = helm.Unpack(archive)
	} else if content[helm.MetadataFile] == nil {
		return nil, unusablef("it has no %s: set spec.sourceRef.path to the chart's folder", path.Join(at, helm.MetadataFile))
	}
	if err != nil {
		return nil, Unusable(err.Error())
	}
	chart, err := content.Pack()
	if err != nil {
		return nil, Unusable(err.Error())
	}
	return chart.Archive, nil
}

// remoteBase matches what kustomize says when it cannot fetch something.
var remoteBase = regexp.MustCompile(`no 'git' program|` + errRemote.Error())

// manifestsIn builds a folder as Flux would, and returns the result as spec.archive has it.
func manifestsIn(artifact tree, at string) ([]byte, error) {
	folder, files := path.Join("/", at), filesys.MakeFsInMemory()
	var refused []string // The file system refuses names with unusual characters. A kustomization that needs such a file says that it is missing.
	for name, content := range artifact {
		if files.WriteFile(name, content) != nil && isManifest(name) && strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/") {
			refused = append(refused, name[1:])
		}
		delete(artifact, name) // It has made a copy.
	}
	switch {
	case !files.IsDir(folder):
		return nil, unusablef("it has no folder %s: correct spec.sourceRef.path", at)
	case hasKustomization(files, folder):
	case files.Exists(path.Join(folder, helm.MetadataFile)):
		return nil, unusablef("%s is a chart: add spec.helm, which may be {}", path.Clean(at))
	case refused != nil:
		return nil, unusablef("the name of the file %.100q cannot be used: keep to letters, digits, dots, - and _", slices.Min(refused))
	default:
		if err := addKustomization(files, folder); err != nil {
			return nil, err
		}
	}
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	built, err := krusty.MakeKustomizer(options).Run(files, folder)
	var text []byte
	if err == nil {
		text, err = built.AsYaml()
	}
	switch {
	case err != nil && remoteBase.MatchString(err.Error()):
		return nil, unusablef("the kustomization in %s names a remote resource, and %v: commit a copy, or use the GitRepository's spec.include",
			path.Clean(at), errRemote)
	case err != nil:
		return nil, unusablef("kustomize cannot build %s: %v", path.Clean(at), yamltext.WithoutKustomizeInput(err))
	case built.Size() == 0: // That is more often a mistake than a wish to prune them all.
		return nil, unusablef("%s has no objects: to remove everything, delete the SyncedObject under deletionPolicy Delete", path.Clean(at))
	case len(text) > manifest.MaxUnpackedSize:
		return nil, unusablef("its manifests are over the limit of %d MiB: split them over several SyncedObjects", manifest.MaxUnpackedSize>>20)
	}
	return manifest.Compress(string(text)), nil
}

func hasKustomization(files filesys.FileSystem, folder string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return files.Exists(path.Join(folder, name)) })
}

func isManifest(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// addKustomization lists the YAML files below a folder, and the folders there that have a kustomization of their own.
func addKustomization(files filesys.FileSystem, folder string) error {
	resources := []string{}
	err := files.Walk(folder, func(name string, info fs.FileInfo, err error) error {
		isBase := err == nil && info.IsDir() && hasKustomization(files, name)
		if isBase || err == nil && !info.IsDir() && isManifest(name) {
			resources = append(resources, "./"+strings.TrimLeft(strings.TrimPrefix(name, folder), "/"))
		}
		if isBase {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return err
	}
	kustomization := manifest.Fields{"apiVersion": types.KustomizationVersion, "kind": types.KustomizationKind, "resources": resources}
	return files.WriteFile(path.Join(folder, konfig.DefaultKustomizationFileName()), manifest.Encode(kustomization))
}
