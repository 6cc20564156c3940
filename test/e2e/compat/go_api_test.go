package compat_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/tenderfleet/tender/test/harness"
)

func TestTheGoAPIIsCompatible(t *testing.T) {
	reportBreaks(t, goAPIBreaks(loadGoAPI(t, harness.Baseline.Source(t)), loadGoAPI(t, harness.Root())))
}

// loadGoAPI type-checks the promised packages of the module in a folder.
func loadGoAPI(t *testing.T, dir string) *apidiff.Module {
	t.Helper()
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}
	loaded, err := packages.Load(config, "./apis/...", "./cmd/...", "./manifests/...")
	harness.Must(t, err)
	if packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		t.Fatalf("the packages under apis/, cmd/ and manifests/ of %s do not load", dir)
	}
	module := &apidiff.Module{Path: loaded[0].Module.Path}
	for _, pkg := range loaded {
		if pkg.Name != "main" {
			module.Packages = append(module.Packages, pkg.Types)
		}
	}
	return module
}

func goAPIBreaks(before, after *apidiff.Module) (findings []string) {
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			findings = append(findings, change.Message)
		}
	}
	return findings
}

func TestTheGoAPICheckCatchesBreaks(t *testing.T) {
	const source = `package fleet

const Label = "example.com/cluster"

type Status struct{ Count int32 }

func (Status) Ready() bool { return true }

func SecretName(cluster string) string { return cluster }
`
	load := func(t *testing.T, folder, source string) *apidiff.Module {
		dir := t.TempDir()
		harness.WriteFile(t, dir, "go.mod", []byte("module example.com/sample\n\ngo 1.26\n"))
		for path, text := range map[string]string{folder: source, "manifests": "package manifests\n", "cmd/app": "package app\n"} {
			harness.Must(t, os.MkdirAll(filepath.Join(dir, path), 0o755))
			harness.WriteFile(t, filepath.Join(dir, path), "source.go", []byte(text))
		}
		return loadGoAPI(t, dir)
	}
	before := load(t, "apis/fleet", source)

	for name, test := range map[string]struct{ from, to, want string }{
		"a new field":            {"Count int32", "Count, Total int32", ""},
		"a renamed function":     {"func SecretName", "func NameOfSecret", "SecretName: removed"},
		"a new parameter":        {"cluster string", "namespace, cluster string", "SecretName: changed"},
		"a field's type":         {"int32", "int64", "Status.Count: changed"},
		"a constant's value":     {"example.com/cluster", "example.com/name", "Label: value changed"},
		"a removed method":       {"Ready()", "ready()", "Ready: removed"},
		"== no longer compiling": {"Count int32", "Count int32; Names []string", "old is comparable, new is not"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFinding(t, goAPIBreaks(before, load(t, "apis/fleet", replaceOnce(t, source, test.from, test.to))), test.want)
		})
	}
	t.Run("a moved package", func(t *testing.T) {
		wantFinding(t, goAPIBreaks(before, load(t, "apis/clusters", source)), "apis/fleet: removed")
	})
}
