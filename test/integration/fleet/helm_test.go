package fleet_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func TestValuesAreKeptAndReplacedAsByHelmUpgrade(t *testing.T) {
	f := newFleet(t)
	for _, step := range []struct{ stdin, flags, want string }{
		{"a: 1\nb: {c: '0042'}\n", "--all --values - --chart " + harness.SampleChart(), `{"a":1,"b":{"c":"0042"}}`},
		{"", "--chart " + harness.SampleChart(), `{"a":1,"b":{"c":"0042"}}`},
		{"", "--reuse-values --set b.d=0042,migration=null", `{"a":1,"b":{"c":"0042","d":"0042"},"migration":null}`},
		{"", "--paused", `{"a":1,"b":{"c":"0042","d":"0042"},"migration":null}`},
		{"\ufeffa: 2\r\nb: café\r\n", "--values - --set-string c=3", `{"a":2,"b":"café","c":"3"}`},
		{"\xff\xfea\x00:\x00 \x00\xe9\x00\r\x00\n\x00", "--values -", `{"a":"é"}`},
		{"", "--reset-values", ""},
	} {
		f.withHelm(step.stdin, "sync pos "+step.flags).OK(t)
		got := ""
		if values := f.syncedObject("pos").Spec.Helm.Values; values != nil {
			got = string(values.Raw)
		}
		if got != step.want {
			t.Errorf("after %s, the values are %s, want %s", step.flags, got, step.want)
		}
	}
}

func TestAChartsPreviewShowsItsObjectsAndNoSecretValue(t *testing.T) {
	f := newFleet(t)
	f.cluster("a", "")
	chart := folderWith(t, "Chart.yaml", "{apiVersion: v2, name: till, version: 1.0.0}",
		"values.schema.json", `{"properties": {"pin": {"type": "string", "pattern": "^[a-z0-9]+$"}}}`)
	harness.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	harness.WriteFile(t, filepath.Join(chart, "templates"), "all.yaml", []byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: till}, data: {text: {{ .Values.text | quote }} }}
---
{apiVersion: v1, kind: Secret, metadata: {name: till}, data: {settings: {{ toJson .Values.settings | b64enc }} }}
---
{apiVersion: v1, kind: Secret, metadata: {name: migration, annotations: {helm.sh/hook: pre-upgrade}}, data: {pin: {{ b64enc .Values.pin }} }}
`))
	values := func(text, secret string) string {
		return "{text: " + text + ", pin: '" + secret + "', database: 'postgres://till:" + secret + "@db', apiToken: '" + secret + "', " +
			`settings: {text: "user=till\nlogin=` + secret + `\n"}}`
	}
	f.withHelm(values("first", "hunter1"), "sync pos --all --values - --chart", chart).OK(t)
	preview := f.withHelm(values("second", "hunter2"), "sync pos --dry-run --diff --values -").OK(t)
	mustHave(t, preview, "chart: till 1.0.0", "b/ConfigMap/default/till", "b/Secret/default/till", "-  text: first", "+  text: second")
	mustLack(t, preview, "hunter", "migration", "OCIRepository")

	refused := f.withHelm(values("second", "Hunter-2"), "sync pos --values -")
	mustHave(t, refused.Stderr, "'/pin': the value does not match pattern")
	mustLack(t, refused.Stderr, "Hunter")
	mustHave(t, f.withHelm("", "unsync pos --dry-run").OK(t), "is uninstalled by Helm", "- Helm release default/pos")

	harness.WriteFile(t, filepath.Join(chart, "templates"), "all.yaml", []byte("{{ if }}"))
	mustHave(t, f.withHelm("", "sync pos --set text=${cluster.name} --chart", chart).Stderr, "nothing was sent", "parse error")
}

func TestASyncWarnsOfConfigurationThatIsPrunedUnderRunningPods(t *testing.T) {
	f := newFleet(t)
	using := func(name string) string {
		return note(name, "1") + "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: till}, spec: {selector: {matchLabels: {a: b}}, " +
			"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: till, image: till, envFrom: [{configMapRef: {name: " + name + "}}]}]}}}}"
	}
	f.ok(using("settings-1"), "sync pos --all -f -")
	f.refuses(using("settings-2"), "sync pos --strict -f -", "its running pods use ConfigMap default/settings-1, which is pruned at once")
	f.ok(using("settings-2")+"\n---\n"+note("settings-1", "1"), "sync pos --strict -f -")
}
