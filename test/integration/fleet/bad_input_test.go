package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

// folderWith returns a folder with some files, which are given as a name and a text in turn.
func folderWith(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		harness.WriteFile(t, dir, files[i], []byte(files[i+1]))
	}
	return dir
}

func TestNoErrorQuotesASecretsValue(t *testing.T) {
	f := newFleet(t)
	const (
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: "
		chart  = "{apiVersion: v2, name: till, version: 1.0.0}"
	)
	check := func(out harness.Output, want string) {
		t.Helper()
		if out.Code == 0 || !strings.Contains(out.Stderr, want) || strings.Contains(out.Stderr, "hunter2") {
			t.Errorf("want an error with %q, and got the exit code %d:\n%s", want, out.Code, out.Stderr)
		}
	}
	for _, value := range []string{"*hunter2", "!!int hunter2", "{{hunter2}}"} {
		text := secret + value + "\n"
		check(f.run(text, "sync pos --all -f -"), "line 5")
		check(f.run(text, "diff -f -"), "line 5")
		check(f.run(inGit("pos", "allClusters: true", text), "diff -f -"), "line 12")
		check(f.run("", "sync pos --all -k", folderWith(t, "kustomization.yaml", "resources: [a.yaml]", "a.yaml", text)), "a.yaml, document 1, line 5")
		check(f.withHelm(text, "sync pos --all --values - --chart", harness.SampleChart()), "line 5")
	}
	for kustomization, want := range map[string]string{
		"secretGenerator: [{name: a, literals: [user=hunter2, hunter2]}]":      "literal",
		"secretGenerator: [{name: a, envs: [latin1.env]}]":                     "latin1.env",
		"secretGenerator: [{name: a, literals: [*hunter2]}]":                   "kustomization.yaml, document 1, line 1",
		"resources: [login.yaml]\npatches: [{path: list.yaml}]":                "wrong node kind",
		fmt.Sprintf("patches: [{patch: %q}]", secret+"*hunter2"):               "patch",
		fmt.Sprintf("patches: [{patch: %q}]", "stringData: {a: hunter2}"):      "patch",
		fmt.Sprintf("patchesStrategicMerge: [%q]", secret+"*hunter2"):          "PatchStrategicMerge",
		fmt.Sprintf("transformers: [%q]", "stringData:\n  password: *hunter2"): "kustomize cannot build",
	} {
		check(f.run("", "sync pos --all -k", folderWith(t, "kustomization.yaml", kustomization,
			"latin1.env", "password=hunter2\xe9\n", "login.yaml", secret+"hunter2\n", "list.yaml", secret+"[hunter2]\n")), want)
	}
	for _, folder := range []string{"templates", "crds"} {
		dir := folderWith(t, "Chart.yaml", chart)
		harness.Must(t, os.Mkdir(filepath.Join(dir, folder), 0o700))
		harness.WriteFile(t, filepath.Join(dir, folder), "login.yaml", []byte(secret+"*hunter2\n"))
		check(f.withHelm("", "sync pos --all --render --chart", dir), "login.yaml")
	}
}

func TestEndlessInputIsRefused(t *testing.T) {
	f := newFleet(t)
	f.cluster("a", "")
	for _, line := range []string{
		"sync pos --all -f", "diff -f", "cluster import", "cluster join a --hub-ca", "init --dry-run --patch",
		"sync pos --all --chart " + harness.SampleChart() + " --values",
	} {
		mustHave(t, f.withHelm("", line, "/dev/zero").Stderr, "/dev/zero is over the limit of 64 MiB")
	}
	file := harness.WriteFile(t, t.TempDir(), "large.yaml", []byte(note("a", strings.Repeat("x", 6<<20))))
	f.refuses("", "sync pos --all"+strings.Repeat(" -f "+file, 1000), "over the limit of 16 MiB")
}

func TestAKustomizationIsHeldToTheLimitsBeforeItIsBuilt(t *testing.T) {
	f := newFleet(t)
	nested := func(name string, levels int) string {
		text := "apiVersion: example.com/v1\nkind: Till\nmetadata: {name: " + name + "}\nl0: &l0 x\n"
		for i := range levels {
			text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 10))
		}
		return text
	}
	for kustomization, want := range map[string]string{
		"resources: [nested.yaml]":                            "nested.yaml, document 1",
		"patches: [{path: nested.yaml}]":                      "nested.yaml, document 1",
		fmt.Sprintf("patches: [{patch: %q}]", nested("a", 9)): "kustomization.yaml, document 1",
		"resources: [many.yaml]":                              "many.yaml",
		"configMapGenerator: [{name: a, files: [large]}]":     "large",
	} {
		dir := folderWith(t, "kustomization.yaml", kustomization, "nested.yaml", nested("a", 9),
			"many.yaml", strings.Repeat("---\n"+nested("a", 4), 100), "large", "")
		harness.Must(t, os.Truncate(filepath.Join(dir, "large"), 1<<40))
		f.refuses("", "sync pos --all -k "+dir, want, "the limit of")
	}
	// What a generator reads is not YAML, whatever it looks like.
	f.ok("", "sync pos --all -k", folderWith(t, "a.yaml", nested("a", 2), "data.yaml", nested("a", 9), "template.yaml", "a: *{{",
		"kustomization.yaml", "resources: [a.yaml]\nconfigMapGenerator: [{name: a, files: [key=data.yaml, template.yaml]}]"))
}

func TestAnImportNamesEachCauseOnce(t *testing.T) {
	f := newFleet(t)
	var file strings.Builder
	file.WriteString("name,timeZone\nlast,CEST\n")
	for i := range 25_600 {
		fmt.Fprintf(&file, "Shop %d,\n", i)
	}
	out := f.refuses(file.String(), "cluster import -", "25601 problems", `row 2, column B (timeZone): "CEST"`,
		`row 3, column A (name): "Shop 0"`, "also in rows 4, 5, 6, 7 and 25595 more")
	if lines := strings.Count(out.Stderr, "\n"); lines != 3 {
		t.Errorf("the error has %d lines", lines)
	}
}

func TestARepeatedKeyGetsAWarningIfServerSideApplyRefusesIt(t *testing.T) {
	f := newFleet(t)
	pod := func(container string) string {
		return "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: c, image: i, " + container + "}]}}}"
	}
	for text, repeated := range map[string]bool{
		pod("env: [{name: A, value: a}, {name: B}, {name: A, value: b}]"):                      true,
		pod("ports: [{containerPort: 53}, {containerPort: 53, protocol: TCP}]"):                true,
		pod("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"):                false,
		pod("args: [-v, -v], envFrom: [{secretRef: {name: a}}, {secretRef: {name: a}}]"):       false,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.io/b, a.io/b]}}": true,
	} {
		applied := f.Kubectl(t, text, "apply", "--server-side", "--dry-run=server", "-n", f.namespace, "-f", "-")
		synced := f.run(text, "sync pos --all -f - --strict --dry-run")
		if strings.Contains(applied.Stderr, "duplicate entries") != repeated || strings.Contains(synced.Stderr, " repeats ") != repeated {
			t.Errorf("%s\nkubectl: %s\ntenderctl: %s", text, applied.Stderr, synced.Stderr)
		}
	}
}
