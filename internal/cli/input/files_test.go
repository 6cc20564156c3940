package input

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// readFolder writes files into a folder, and returns the objects that sync finds there, its warnings and its error.
func readFolder(t *testing.T, files map[string]string, recursive bool) (objects []string, warnings string, err error) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	var stderr bytes.Buffer
	read, err := readManifests(&command.Env{IOStreams: genericiooptions.IOStreams{ErrOut: &stderr}}, []string{"."}, recursive)
	if err != nil {
		return nil, stderr.String(), err
	}
	source := render.Parse(&fleetv1.SyncedObject{Spec: fleetv1.SyncedObjectSpec{AllClusters: true, Manifests: read.text.String()}})
	for _, object := range source.Objects {
		objects = append(objects, string(object.JSON))
	}
	return objects, stderr.String(), read.Locate(source.Err)
}

func namespaceNamed(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: " + name + "\n"
}

func TestFilesAsPeopleSaveThemJoinIntoTheSameObjects(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(namespaceNamed("c"), "\n", "\r\n"))
	files := map[string]string{
		"a.yaml": strings.TrimSuffix(namespaceNamed("a"), "\n"),
		"b.YML":  "\ufeff---\n" + namespaceNamed("b") + "---\n",
		"c.yaml": utf16,
		"d.json": `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "d"}}` + "\n" +
			`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "e"}}`,
		"empty.yaml":  "# A template that printed nothing\n",
		"f.yaml":      "%YAML 1.1\n---\n" + namespaceNamed("f") + "...\n",
		"g.json":      "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"Namespace\",\n\t\"metadata\": {\"name\": \"g\"}\n}",
		"more/h.yaml": namespaceNamed("h"),
		"README.md":   "Not a manifest",
		"._a.yaml":    "\x00\x05 macOS",
		".git/x.yaml": "not: ours",
	}
	var want []string
	for _, name := range "abcdefgh" {
		want = append(want, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"`+string(name)+`"}}`)
	}

	got, warnings, err := readFolder(t, files, true)
	if diff := cmp.Diff(want, got); diff != "" || warnings != "" || err != nil {
		t.Errorf("recursive: %v, %q (-want +got):\n%s", err, warnings, diff)
	}
	got, warnings, err = readFolder(t, files, false)
	if diff := cmp.Diff(want[:len(want)-1], got); diff != "" || !strings.Contains(warnings, "leaving out the folder more") || err != nil {
		t.Errorf("not recursive: %v, %q (-want +got):\n%s", err, warnings, diff)
	}
}

func TestJSONHasEscapesThatYAMLLacks(t *testing.T) {
	const format = `{"apiVersion":"v1","data":{"k":"%s"},"kind":"ConfigMap","metadata":{"name":"%s","namespace":"shop"}}`
	text := "\t" + fmt.Sprintf(format, `\ud83d\uded2\/ \\/ \\ud83d`, "a") + fmt.Sprintf(format, "1", "b")
	want := []string{fmt.Sprintf(format, `🛒/ \\/ \\ud83d`, "a"), fmt.Sprintf(format, "1", "b")}
	got, _, err := readFolder(t, map[string]string{"a.json": text}, false)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAFaultIsReportedInItsOwnFile(t *testing.T) {
	for second, want := range map[string]string{
		"kind: Namespace\n\tname: b\n":                              "b.yaml, document 1, line 2: a tab is used for indentation",
		"# A comment\n" + namespaceNamed("b") + "---\nkind: Role\n": "b.yaml, document 2, line 7: the Role has no valid apiVersion",
		namespaceNamed("two"): "b.yaml, document 1, line 1: Namespace two is defined twice: " +
			"remove one of them (the first is at a.yaml, document 2, line 6)",
		`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "b"}}` + "\n\n" + `{"kind": "Role"}`: "b.yaml, document 2, line 3: the Role has no",

		"name: caf\xe9\n": "b.yaml, line 1: the text is not UTF-8",
	} {
		first := namespaceNamed("one") + "---\n" + namespaceNamed("two")
		_, _, err := readFolder(t, map[string]string{"a.yaml": first, "b.yaml": second, "c.yaml": namespaceNamed("c")}, false)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
