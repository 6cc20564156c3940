package lint_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func warnings(t *testing.T, before, after string, options ...build.Option) (lines []string) {
	t.Helper()
	var old *fleetv1.SyncedObject
	if before != "" {
		old = build.SyncedObject("stores", "app", before)
	}
	obj := build.SyncedObject("stores", "app", after, options...)
	harness.Must(t, render.Validate(obj))
	for _, warning := range lint.Check(old, obj, func(namespace string) bool { return namespace == "elsewhere" }) {
		lines = append(lines, warning.String())
	}
	return lines
}

func deployment(spec string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: pos}\nspec:\n  " + spec + "\n"
}

func job(metadata, spec string) string {
	return "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate, " + metadata + "}\nspec: {" + spec + "}\n"
}

func TestEachMistakeGetsOneWarningWithItsLine(t *testing.T) {
	image := func(tag string) string {
		return "template: {spec: {containers: [{name: c, image: 'migrate:" + tag + "'}]}}"
	}
	substituting := []build.Option{build.Substituting}
	for _, test := range []struct {
		before, after string
		options       []build.Option
		// want has the parts of the one warning, with | between them. It is empty if there is none.
		want string
	}{
		{after: deployment("replcas: 2"), want: "line 5: Deployment default/pos: spec.replcas is an unknown field|did you mean replicas?"},
		{after: deployment(`replicas: "2"`), want: "line 5|is a string and must be a number|without quotes"},
		{after: deployment("template:\n    spec:\n      containers:\n      - name: a\n      - env:\n        - value: 8080"),
			want: "line 10|containers[1].env[0].value is a number|put it in quotes"},
		{after: deployment("template: {spec: {containers: [{resources: {limits: {memory: 1GB}}}]}}"), want: "memory is not a valid Quantity"},
		{after: deployment("template: {spec: {containers: {name: a}}}"), want: "must be a list"},
		{after: deployment("replicas: null\n  strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}")},
		{after: "{apiVersion: v1, kind: configmap, metadata: {name: a}}", want: "v1 has no kind configmap|did you mean ConfigMap in v1?"},
		{after: "{apiVersion: v1, kind: Deployment, metadata: {name: a}}", want: "did you mean Deployment in apps/v1?"},
		{after: "{apiVersion: example.com/v1, kind: Till, metadata: {name: a}, anything: 1}"},
		{after: "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: hunter2!}}", want: "data.key is not base64"},
		{after: "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  key: !hunter2\n", want: "line 5|would get it empty"},
		{after: "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  key: &hunter2\n", want: "line 5|would get it empty"},
		{after: "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  a: &empty ''\n  b:\n  c: *empty\n"},

		{after: build.ConfigMaps("${cluster.values.x}", "a"), want: "line 5|--substitute"},
		{after: build.ConfigMaps("${cluster.values.x} ${HOME}", "a"), options: substituting},
		{after: build.ConfigMaps("${cluster.value.x}", "a"), options: substituting, want: "is not filled in"},
		{after: deployment("replicas: ${cluster.values.n|json}"), options: substituting},
		{after: deployment("replicas: ${cluster.values.n}"), options: substituting, want: "a placeholder gives a string"},

		{after: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}", want: "nothing creates the namespace shop|--create-namespace"},
		{after: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"},
		{after: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: elsewhere}}"},

		{before: job("", image("1")), after: job("", image("2")), want: "line 4|spec.template is immutable|kustomize.toolkit.fluxcd.io/force: enabled"},
		{before: job("", image("1")), after: job("annotations: {kustomize.toolkit.fluxcd.io/force: enabled}", image("2"))},
		{before: job("", image("1")), after: job("labels: {new: label}", image("1"))},
		{before: deployment("selector: {matchLabels: {a: b}}"), after: deployment("selector: {matchLabels: {a: c}}"), want: "spec.selector is immutable"},
		{after: job("", "ttlSecondsAfterFinished: 0"), want: "would run without end"},
		{after: job("annotations: {helm.sh/hook: pre-delete}", ""), want: "Job default/migrate: it is a Helm hook for pre-delete"},
		{after: job("annotations: {helm.sh/hook: test}", ""), want: "Helm hook for test"},
		{after: job("annotations: {helm.sh/hook: 'pre-install,pre-delete'}", "")},
		{after: job("annotations: {argocd.argoproj.io/hook: Skip}", ""), want: "Argo CD hook for Skip"},
		{after: job("annotations: {argocd.argoproj.io/hook: 'SyncFail, PreDelete'}", ""), want: "Argo CD hook for SyncFail, PreDelete"},
		{after: job("annotations: {argocd.argoproj.io/hook: 'SyncFail, PreSync'}", "")},

		{after: deployment("template:\n    spec:\n      containers:\n      - env:\n        - name: A\n        - {name: A, value: hunter2}"),
			want: "line 10|containers[0].env[1] repeats the name of env[0]"},
		{after: deployment("template: {spec: {containers: [{name: a, env: [{name: A}]}, {name: b, env: [{name: A}]}]}}")},
		{after: deployment("template: {spec: {volumes: [{name: a}, {name: a}]}}"), want: "volumes[1] repeats the name of volumes[0]"},
		{after: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}, {port: 80, protocol: TCP}]}}",
			want: "repeats the port and protocol of ports[0]"},

		{before: job("", "template: {spec: {overhead: {cpu: 1000m}}}"), after: job("", "template: {spec: {overhead: {cpu: 1}}}")},
		{before: "{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: true, data: {a: Yg==}}",
			after: "{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: true, stringData: {a: b}}"},
	} {
		got := warnings(t, test.before, test.after, test.options...)
		if len(got) != min(len(test.want), 1) {
			t.Errorf("%s\ngot %q, want %q", test.after, got, test.want)
			continue
		}
		for part := range strings.SplitSeq(test.want, "|") {
			if all := strings.Join(got, ""); !strings.Contains(all, part) || strings.Contains(all, "hunter2") {
				t.Errorf("%s\nwant %q in %q", test.after, part, got)
			}
		}
	}
}

func TestArgoCDsHooksForDeletionAndFailureGetAWarning(t *testing.T) {
	text, err := os.ReadFile("testdata/argo-hooks.yaml")
	harness.Must(t, err)
	want := []string{
		"line 9: Job default/drop-database: it is an Argo CD hook for PostDelete",
		"line 20: Job default/restore-backup: it is an Argo CD hook for SyncFail",
	}
	if got := warnings(t, "", string(text)); !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got %q", got)
	}
}

func TestPublishedManifestsGetNoWarningAboutTheirFields(t *testing.T) {
	for _, name := range []string{"metallb-native.yaml", "kourier-empty-docs.yaml", "grafana-dashboards.yaml", "fluent-bit-cloudwatch.yaml"} {
		text, err := os.ReadFile(harness.SharedData(t, "manifests", name))
		harness.Must(t, err)
		for _, warning := range warnings(t, "", string(text)) {
			if !strings.Contains(warning, "nothing creates the namespace") {
				t.Errorf("%s: %s", name, warning)
			}
		}
	}
}
