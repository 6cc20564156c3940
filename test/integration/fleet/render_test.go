package fleet_test

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestRealManifestsRenderEqualToTheirSource(t *testing.T) {
	sources, err := os.Open(harness.SharedData(t, "SOURCES.tsv"))
	harness.Must(t, err)
	defer sources.Close()
	table := csv.NewReader(sources)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	harness.Must(t, err)
	counts := map[string]string{}
	for _, row := range rows {
		counts[row[0]] = row[len(row)-1]
	}
	files, err := os.ReadDir(harness.SharedData(t, "manifests"))
	harness.Must(t, err)

	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			f := newFleet(t)
			f.cluster("one", "")
			source := harness.SharedData(t, "manifests", file.Name())
			f.ok("", "sync real --all -f", source)
			text, err := os.ReadFile(source)
			harness.Must(t, err)

			got := decodeAsKubectl(t, f.ok("", "cluster render one"))
			if want := counts[path.Join("manifests", file.Name())]; strconv.Itoa(len(got)) != want {
				t.Errorf("want %s objects, got %d", want, len(got))
			}
			if diff := cmp.Diff(decodeAsKubectl(t, string(text)), got); diff != "" {
				t.Errorf("(-source +rendered):\n%s", diff)
			}
		})
	}
}

func decodeAsKubectl(t *testing.T, text string) (objects []unstructured.Unstructured) {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var obj unstructured.Unstructured
		err := decoder.Decode(&obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		harness.Must(t, err)
		if obj.IsList() {
			list, err := obj.ToList()
			harness.Must(t, err)
			objects = append(objects, list.Items...)
		} else if len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
}

func TestRenderFillsInValuesAndMasksSecrets(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "store=0042")
	f.cluster("two", "")
	hidden := &corev1.Secret{ObjectMeta: f.meta("pay"), StringData: map[string]string{"key": "hunter2"}}
	hidden.Labels = map[string]string{fleetv1.SyncableLabel: "true"}
	f.MustCreate(t, hidden)
	f.ok(note("store", "${cluster.labels.store}"), "sync store -f - --all --substitute")
	f.ok(`{apiVersion: v1, kind: Secret, stringData: {inline: hunter2},
  metadata: {name: inline, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}}`, "sync pay -f - --all --secret pay")

	out := f.run("", "cluster render --all")
	mustHave(t, out.OK(t), "# Cluster one, release store, from SyncedObject store\n", `text: "0042"`, "key: '***'", "inline: '***'",
		"# Cluster two, release pay")
	mustLack(t, out.Stdout, "hunter2", "aHVudGVyMg", "# Cluster two, release store")
	mustHave(t, out.Stderr, "warning: two: release store is held: ")

	f.kubectl("", `patch tcl one --type merge -p {"spec":{"values":{"pin":"hunter3"}}}`)
	f.ok(note("pin", "${cluster.values.pin}")+`---
{apiVersion: v1, kind: Secret, metadata: {name: pin}, stringData: {pin: "${cluster.values.pin}"}}`, "sync pin -f - --all --substitute")
	mustLack(t, f.ok("", "cluster render one --release pin"), "hunter3")

	mustLack(t, f.ok("", "cluster render one --release store"), "Secret")
	f.refuses("", "cluster render one --release stor", "there is no release stor")
}
