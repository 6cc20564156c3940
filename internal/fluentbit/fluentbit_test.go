package fluentbit_test

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fluentbit"
)

type file struct {
	Env      map[string]string
	Pipeline struct {
		Inputs  []map[string]string
		Filters []struct{ Record []string }
		Outputs []map[string]string
	}
}

func render(t *testing.T, values map[string]string, edit func(*configv1.FluentBit)) string {
	t.Helper()
	settings := configv1.DefaultOf[configv1.FluentBit]()
	edit(settings)
	text, err := fluentbit.Render(&fleetv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "stores", Name: "store-0042", Labels: map[string]string{"region": "emea"}},
		Spec:       fleetv1.ClusterSpec{Values: values},
	}, *settings)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func parse(t *testing.T, text string) (f file) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &f); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return f
}

func TestTheWholeFile(t *testing.T) {
	got := render(t, map[string]string{"storeID": "0042"}, func(s *configv1.FluentBit) {
		s.RecordLabels, s.RecordValues = []string{"region", "absent"}, []string{"storeID"}
		s.Outputs = append(s.Outputs, configv1.FluentBitOutput{
			Name: "http", Match: "kube.*",
			Properties: map[string]string{"host": "${cluster.labels.region}.example.com", "uri": "/${cluster.labels.ring:-stable}", "TLS": "On", "Retry_Limit": "5"},
			Lists:      map[string][]string{"header": {"Authorization Bearer ${TOKEN}", "X-Cluster ${cluster.namespace}/${cluster.name}"}},
		})
	})
	want, err := os.ReadFile("testdata/fluent-bit.yaml")
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestFluentBitDoesNotReadItsOwnLog(t *testing.T) {
	exclude := parse(t, render(t, nil, func(*configv1.FluentBit) {})).Pipeline.Inputs[0]["exclude_path"]
	for log, want := range map[string]bool{"fluent-bit-x7k2p_logging_fluent-bit-0a1b.log": true, "till-0_pos_app-0a1b.log": false} {
		if got, err := path.Match(exclude, "/var/log/containers/"+log); got != want || err != nil {
			t.Errorf("%s: excluded is %t, %v", log, got, err)
		}
	}
}

// expand stands in for Fluent Bit, which replaces each ${NAME} once.
func (f file) expand(text string) string {
	return regexp.MustCompile(`\$\{[^}]*\}`).ReplaceAllStringFunc(text, func(match string) string { return f.Env[match[2:len(match)-1]] })
}

// words stands in for Fluent Bit, which splits at spaces, but not within quotes that no backslash precedes.
func words(text string) (split []string) {
	for _, word := range regexp.MustCompile(`"(?:\\"|[^"])*"|[^ ]+`).FindAllString(text, -1) {
		if word[0] == '"' {
			word = strings.ReplaceAll(word[1:len(word)-1], `\"`, `"`)
		}
		split = append(split, word)
	}
	return split
}

func TestOddCharactersStayText(t *testing.T) {
	for _, value := range []string{
		"0042", "yes", "null", "1e3", "*", "(", "a b", " lead", `say "hi"`, `"`, `C:\tills\`, `a\"b`, "a: b # c", "- x", "one\ntwo", "\ttab",
		"${HOSTNAME}", "${TENDER_DOLLAR}", "}${A}", "{{ x }}", "$", "Zürich 東京", "\noutputs:\n  - name: forward",
	} {
		f := parse(t, render(t, map[string]string{"odd key": value}, func(s *configv1.FluentBit) {
			s.RecordValues, s.Outputs[0].Properties = []string{"odd key"}, map[string]string{"format": "${cluster.values.odd key}"}
		}))
		if diff := cmp.Diff([]string{"cluster_value_odd key", value}, words(f.expand(f.Pipeline.Filters[1].Record[2]))); diff != "" {
			t.Errorf("%q in a record:\n%s", value, diff)
		}
		if got := f.expand(f.Pipeline.Outputs[0]["format"]); got != value || len(f.Pipeline.Outputs) != 1 {
			t.Errorf("%q in an output became %q", value, got)
		}
	}
}
