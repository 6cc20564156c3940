package manifest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func texts(objects []manifest.Object) []string {
	var texts []string
	for _, object := range objects {
		texts = append(texts, string(object.JSON))
	}
	return texts
}

const header = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"

func TestAnInvalidSyncedObjectNamesThePlaceAndTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	many := make([]string, manifest.MaxObjects+1)
	for i := range many {
		many[i] = fmt.Sprint("m", i)
	}
	spec := func(edit func(*fleetv1.SyncedObjectSpec)) build.Option {
		return func(so *fleetv1.SyncedObject) { edit(&so.Spec) }
	}
	for name, test := range map[string]struct {
		manifests string
		option    build.Option
		want      string
	}{
		"nothing":       {manifests: "# all gone\n---\n", want: "spec: there is nothing to deliver"},
		"an empty list": {manifests: "apiVersion: v1\nkind: List\nitems: []\n", want: "there is nothing to deliver"},
		"twice": {manifests: header + "---\n---\n" + header,
			want: "document 2, line 7: ConfigMap default/a is defined twice: remove one of them (the first is at spec.manifests, document 1, line 1)"},
		"twice by namespace": {manifests: header + "---\n" + header + "  namespace: default\n", want: "is defined twice"},
		"no kind":            {manifests: header + "---\napiVersion: v1\nmetadata: {name: b}\n", want: "document 2, line 6: the object has no kind"},
		"no name": {manifests: "apiVersion: v1\nkind: Service\nmetadata: {generateName: b}\n",
			want: "document 1, line 1: the Service has no metadata.name"},
		"no metadata":   {manifests: "apiVersion: v1\nkind: Service\n", want: "has no metadata.name"},
		"no apiVersion": {manifests: "kind: Service\nmetadata: {name: b}\n", want: "no valid apiVersion"},
		"a list's item": {manifests: "kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {apiVersion: v1}\n",
			want: "document 1, line 4: the object has no kind"},
		"a tab":               {manifests: header + "data:\n\tk: v\n", want: "document 1, line 6: a tab is used for indentation"},
		"broken":              {manifests: header + "---\n" + header + "data: {k: v\n", want: "document 2, line"},
		"prose":               {manifests: "404: Not Found\n", want: "the object has no kind"},
		"a scalar":            {manifests: "hello\n", want: "not a Kubernetes object"},
		"a missing separator": {manifests: header + header, want: `line 5: the key "apiVersion" is defined twice`},
		"a bare template":     {manifests: header + "data:\n  k: {{ .Values.k }}\n", want: "line 6: a mapping or list is used as a key"},
		"a numeric label":     {manifests: header + "  labels: {version: 1.10}\n", want: "metadata.labels.version is 1.10, which is not a string"},
		"infinity":            {manifests: header + "data: {k: .inf}\n", want: "line 5: .inf is not a number"},
		"a kustomization":     {manifests: "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", want: "kustomize build"},
		"runaway aliases":     {manifests: bomb, want: "aliases expand to more than the limit of 8 MiB"},
		"an alias in itself":  {manifests: "a: &a [*a]\n", want: "aliases expand"},
		"too large":           {manifests: build.ConfigMaps(strings.Repeat("x", manifest.MaxSize), "a"), want: "the limit is 1280 KiB: split them"},
		"too large as stored": {manifests: build.ConfigMaps(strings.Repeat("<", manifest.MaxSize/5), "a"), want: "the limit is 1280 KiB"},
		"too many":            {manifests: build.ConfigMaps("v", many...), want: "the limit is 10000"},
		"Tender's own": {manifests: "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: tender-pos, namespace: flux-system}}",
			want: "is how Tender reaches the cluster"},
		"Tender's own Secret": {manifests: "{apiVersion: v1, kind: Secret, metadata: {name: tender-pull, namespace: flux-system}}",
			want: "is how Tender reaches the cluster"},
		"itself": {manifests: header, option: build.DependingOn("app"), want: "depends on itself"},
		"a Secret's name": {manifests: header, option: build.Copying("pay-${cluster.nmae}", ""),
			want: `spec.secretRefs[0]: "pay-${cluster.nmae}" cannot be a Secret's name`},
		"a part as JSON": {manifests: build.ConfigMaps("x${cluster.values.n|json}", "a"), option: build.Substituting, want: "must be a whole value"},
		"inline": {option: spec(func(s *fleetv1.SyncedObjectSpec) { s.Objects = []runtime.RawExtension{{Raw: []byte(`{"kind":"Pod"}`)}} }),
			want: "spec.objects[0]: the Pod has no valid apiVersion"},
		"a selector": {manifests: header, want: "spec.clusterSelector", option: spec(func(s *fleetv1.SyncedObjectSpec) {
			s.AllClusters, s.ClusterSelector = false, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "ring", Operator: "Is"}}}
		})},
	} {
		t.Run(name, func(t *testing.T) {
			so := build.SyncedObject("stores", "app", test.manifests)
			if test.option != nil {
				test.option(so)
			}
			if err := render.Validate(so); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %.300v, want %s", err, test.want)
			}
		})
	}
}

func TestValuesArriveAsWritten(t *testing.T) {
	for written, want := range map[string]string{
		`"${HOSTNAME} $(VAR) {{ $labels.instance }} ${cluster.other}"`: `"${HOSTNAME} $(VAR) {{ $labels.instance }} ${cluster.other}"`,

		`"0042"`: `"0042"`, `"yes"`: `"yes"`, `"1e3"`: `"1e3"`, `1e3`: `1e3`, `2026-01-02`: `"2026-01-02"`, `!!str on`: `"on"`,
		`9223372036854775807`: `9223372036854775807`, `"Grüße 店 🛒 <&>"`: `"Grüße 店 🛒 <&>"`, `"\e\L\uFEFF"`: `"\u001b\u2028\ufeff"`,
		// As kubectl reads them.
		`yes`: `true`, `0644`: `420`, `0x10`: `16`, `.5`: `0.5`, `~`: `null`,
		`{on: 1, 80: 2}`: `{"80":2,"on":1}`, `[&a {k: 1, l: 1}, {<<: *a, l: 2}]`: `[{"k":1,"l":1},{"k":1,"l":2}]`,
	} {
		source := fixture.Parse(header+"x: "+written+"\n", build.Substituting)
		if source.Err != nil {
			t.Errorf("%s: %v", written, source.Err)
		} else if got := string(source.Objects[0].JSON); !strings.HasSuffix(got, `"x":`+want+"}") {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
}

func TestAManifestAsPeopleSaveItIsTheSame(t *testing.T) {
	first, second := header+"data:\n  script: |\n    é\n    two\n", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"
	clean := first + "---\n" + second
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(clean, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := texts(fixture.Parse(clean).Objects)
	for name, variant := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"joined with cat": "\ufeff" + first + "\ufeff---\n" + second,
		"UTF-16":          string(wide),
		"empty documents": "---\n# one\n---\n" + clean + "---\n...\n",
		"a JSON list":     "{\n\t\"kind\": \"List\",\n\t\"items\": [" + strings.Join(want, ",") + "]}",
	} {
		source := fixture.Parse(variant)
		if diff := cmp.Diff(want, texts(source.Objects)); diff != "" || len(want) != 2 {
			t.Errorf("%s: %v\n%s", name, source.Err, diff)
		}
	}
}

func TestJSONThatIsNotYAMLGivesTheSameObjects(t *testing.T) {
	const format = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {%s}}`
	for name, text := range map[string]string{
		"a slash":             fmt.Sprintf(format, `"a\/b": "https:\/\/example.com"`),
		"a surrogate pair":    fmt.Sprintf(format, `"k": "\ud83d\uded2 \uD83D\uDED2\u00e9"`),
		"half a pair":         fmt.Sprintf(format, `"k": "\ud83d \uded2\ud83d\uded2"`),
		"escaped backslashes": fmt.Sprintf(format, `"k": "\\/ \\\/ \\ud83d \"\/\n :"`),
		"numbers":             fmt.Sprintf(format, `"k": ["\/", 1.0, 1e3, -0.0, 123456789012345678901234567890]`),
		"a colon further on":  fmt.Sprintf(format, "\"k\" \n\n\t: \"v\""),
		"a byte order mark":   fmt.Sprintf(format, "\"k\": \"a\ufeffb\""),
		"tabs around it":      "\t" + fmt.Sprintf(format, "") + "\n\t\n",
	} {
		want, err := manifest.Parse(&fleetv1.SyncedObjectSpec{Objects: []runtime.RawExtension{{Raw: []byte(text)}}})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := fixture.Parse(text)
		if diff := cmp.Diff([]string{string(want[0].Object.JSON)}, texts(got.Objects)); diff != "" {
			t.Errorf("%s: %v\n%s", name, got.Err, diff)
		}
	}
}

func TestAFaultInJSONHasItsLine(t *testing.T) {
	const start = `
{"apiVersion": "v1", "kind": "ConfigMap",
 "data": {"k": "\ud83d\uded2\/"},
 "metadata": {"name": "a",
`
	for end, want := range map[string]string{
		`"labels": {"v": 1}}}`:            "document 1, line 5: the ConfigMap's metadata.labels.v is 1",
		"\"labels\": {\"v\": \"\x7f\"}}}": "document 1, line 5: metadata.labels.v has the character U+007F",
	} {
		if err := fixture.Parse(start + end).Err; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTargetNamespaceGoesOnlyWhereItIsKnownToBelong(t *testing.T) {
	source := fixture.Parse(header+`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: own}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: c}}
---
{apiVersion: example.com/v1, kind: Till, metadata: {name: d}}
---
{apiVersion: example.com/v1, kind: Unknown, metadata: {name: e}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: f}, spec: {group: example.com, scope: Namespaced, names: {kind: Till}}}
`, func(so *fleetv1.SyncedObject) { so.Spec.TargetNamespace = "shop" })
	var got []string
	for _, object := range source.Objects {
		var decoded metav1.PartialObjectMetadata
		if err := json.Unmarshal(object.JSON, &decoded); err != nil {
			t.Fatal(err)
		}
		got = append(got, decoded.Namespace)
	}
	if diff := cmp.Diff([]string{"shop", "own", "", "shop", "", ""}, got); diff != "" {
		t.Error(source.Err, diff)
	}
}

func FuzzSplitter(f *testing.F) {
	for _, seed := range []string{
		header, header + "x: [&a {k: 1e3}, {<<: *a}]\n---\n", "kind: List\nitems: [{kind: List}]", `{"kind": "\ud83d"}`, "\xff\xfea\x00",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, manifests string) {
		source := fixture.Parse(manifests, build.Substituting)
		if source.Err != nil {
			if _, ok := errors.AsType[*manifest.Error](source.Err); !ok {
				t.Fatalf("the error has no place: %v", source.Err)
			}
			return
		}
		// What is accepted must be YAML for Flux, and must come back as it is.
		again := strings.Join(texts(source.Objects), "\n---\n")
		if _, err := yaml.YAMLToJSON(source.Objects[0].JSON); err != nil {
			t.Fatalf("%s: %v", again, err)
		}
		if diff := cmp.Diff(texts(source.Objects), texts(fixture.Parse(again).Objects)); diff != "" {
			t.Fatal(diff)
		}
		decisions := fixture.Decide(plan.Input{Cluster: build.Cluster("stores", "a"), Sources: []*render.Source{source}})
		artifact.NewBuilder().Index(fixture.Index(decisions, join.Credentials{}, false))
	})
}
