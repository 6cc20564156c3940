package install_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
)

const (
	deploymentHead = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: tender}\n"
	containersHead = deploymentHead + "spec:\n  template:\n    spec:\n      containers:\n"
	entryHead      = "target: {kind: Deployment}\npatch: |\n"
)

// renderPatched returns the YAML of the Deployment that init would install with a patch file.
func renderPatched(text string, options install.Options) (deployment string, warnings []string, err error) {
	file, err := install.NewPatchFile("dir/p.yaml", []byte(text))
	if err != nil {
		return "", nil, err
	}
	options.Image, options.Patches = "registry.example.com/tender:test", []install.PatchFile{file}
	objects, warnings, err := install.Embedded(config.Loader{}).Render(manifests.Namespace, options)
	for _, obj := range objects {
		if obj.GetKind() == "Deployment" {
			obj.SetAnnotations(nil)
			data, err := yaml.Marshal(obj.Object)
			return string(data), warnings, err
		}
	}
	return "", nil, err
}

func TestEveryFormOfPatchGivesTheSameResult(t *testing.T) {
	const merge = deploymentHead + "spec: {template: {spec: {nodeSelector: {since: 2026-01-02}, affinity: null}}}\n"
	const operations = "  - {op: add, path: /spec/template/spec/nodeSelector, value: {since: 2026-01-02}}\n" +
		"  - {op: remove, path: /spec/template/spec/affinity}\n"
	const entry = "- target: {group: apps, kind: Deployment, name: ten.*}\n  patch: |-\n  " +
		"  - {op: add, path: /spec/template/spec/nodeSelector, value: {since: 2026-01-02}}\n    - {op: remove, path: /spec/template/spec/affinity}\n"
	want, _, err := renderPatched(merge, install.Options{})
	if err != nil || !strings.Contains(want, `since: "2026-01-02"`) || strings.Contains(want, "affinity") || !strings.Contains(want, "livenessProbe") {
		t.Fatalf("got %v and:\n%s", err, want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(merge)
	for name, text := range map[string]string{
		"CRLF and a byte order mark": "\ufeff" + strings.ReplaceAll(merge, "\n", "\r\n"),
		"UTF-16":                     utf16,
		"several documents": "---\n" + deploymentHead + "spec: {template: {spec: {nodeSelector: {since: 2026-01-02}}}}\n---\n# Empty.\n---\n" +
			deploymentHead + "spec: {template: {spec: {affinity: {$patch: delete}}}}\n",
		"an alias": "- target: &target {kind: Deployment}\n  patch: {spec: {template: {spec: {affinity: null}}}}\n" +
			"- target: *target\n  patch: {spec: {template: {spec: {nodeSelector: {<<: {since: 2026-01-02}}}}}}\n",
		"an entry":             entryHead + operations,
		"operations as a list": "target: {kind: Deployment}\npatch:\n" + operations,
		"a list of entries":    entry,
		"a kustomization":      "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches:\n" + entry,
		"a merge with a target": "target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tender}\npatch: |\n" +
			"  kind: Any\n  metadata: {name: any}\n  spec: {template: {spec: {nodeSelector: {since: 2026-01-02}, affinity: null}}}\n",
	} {
		if got, _, err := renderPatched(text, install.Options{}); err != nil || got != want {
			t.Errorf("%s: got %v and:\n%s", name, err, got)
		}
	}
}

func TestABadPatchIsRefusedWithItsLine(t *testing.T) {
	for _, test := range []struct{ text, line, cause string }{
		{"# Nothing.\n", "1", "has no patch"},
		{"just words\n", "1", "not a patch"},
		{deploymentHead + "spec:\n\treplicas: 2\n", "5", ""},
		{deploymentHead + "spec: {paused: true}\nspec: {}\n", "1", "already defined"},
		{"# A comment.\nspec: {replicas: 2}\n", "2", "no target"},
		{"- op: remove\n  path: /spec\n", "1", "needs a target"},
		{"patch: |\n  - {op: remove, path: /spec}\n", "2", "needs a target"},
		{"target: {kind: Deployment}\npath: other.yaml\n", "2", "put the text under"},
		{"target: {kind: Deployment}\n", "1", "has no patch"},
		{"target:\n  knid: Deployment\npatch: '[{op: remove, path: /spec}]'\n", "2", `"knid"`},
		{"target: {name: '('}\npatch: '[{op: remove, path: /spec}]'\n", "1", "target is invalid"},
		{"resources: [a.yaml]\npatches: []\n", "1", `"resources"`},
		{"kind: Deployment\nmetadata: {name: tendr}\n", "1", "there is apps/v1 Deployment tender-system/tender"},
		{"kind: ConfigMap\nmetadata: {name: tender-config}\n", "1", "config set"},
		{deploymentHead + "spec: {paused: true}\n---\n" + deploymentHead + "spec:\n  replica: 2\n", "10", `unknown field "spec.replica"`},
		{deploymentHead + "spec:\n  replicas: two\n", "5", "int32"},
		{containersHead + "        - name: manager\n          resorces: {limits: {cpu: 1}}\n", "9", "unknown field"},
		{containersHead + "        - args: [-v]\n", "1", "needs a name"},
		{containersHead + "        - name: manager\n          image: other\n", "9", "--image"},
		{deploymentHead + "$patch: delete\n", "1", "deletes Deployment"},
		{entryHead + "  - {op: add, path: /spec/paused, value: true}\n  - {op: remove, path: /spec/absent}\n", "4", "does not apply"},
		{entryHead + "  - {op: add, path: /spec/paused, value: true}\n  - {op: add, path: /spec/pasued, value: true}\n", "4", "unknown field"},
		{entryHead + "  - {op: add, path: /spec/paused, value: true}\n  - {op: replace, path: /metadata/name, value: mine}\n", "4", "renames"},
		{entryHead + "  - {op: replace, path: /metadata/namespace, value: mine}\n", "3", "renames"},
		{entryHead + "  - {op: add, path: /spec/paused}\n", "3", "needs the field value"},
		{entryHead + "  - {op: append, path: /spec/paused}\n", "3", `"append"`},
		{entryHead + "  - {op: add, path: /spec/replicas, value: 3}\n", "3", "--replicas sets it too"},
		{entryHead + "  kind: Deployment\n  metadata: {name: mine}\noptions: {allowNameChange: true}\n", "5", `"options"`},
		{"target: {kind: CustomResourceDefinition}\npatch: '[{op: replace, path: /spec/scope, value: Cluster}]'\n", "2", "metadata"},
		{strings.Repeat("# Padding.\n", 5000), "1", "48 KiB"},
	} {
		_, _, err := renderPatched(test.text, install.Options{Customization: install.Customization{Replicas: new(int32(2))}})
		if err == nil || !strings.HasPrefix(err.Error(), "dir/p.yaml:"+test.line+": ") || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("got %v, want line %s and %q, for:\n%.300s", err, test.line, test.cause, test.text)
		}
	}
}

func TestAPatchThatChangesNothingGetsAWarning(t *testing.T) {
	_, warnings, err := renderPatched(deploymentHead+"spec: {afinity: null}\n", install.Options{})
	if err != nil || len(warnings) != 1 || warnings[0] != "dir/p.yaml:1: the patch changes nothing" {
		t.Errorf("got %q and %v", warnings, err)
	}
}
