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
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
)

// configFile has the parts of a generated configuration that the tests look at.
type configFile struct {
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

func parse(t *testing.T, text string) (f configFile) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &f); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return f
}

func TestRenderMatchesTheGoldenFile(t *testing.T) {
	got := render(t, map[string]string{"storeID": "0042", "city": "Paris, France"}, func(s *configv1.FluentBit) {
		s.RecordLabels, s.RecordValues = []string{"region", "absent"}, []string{"storeID"}
		s.Outputs = append(s.Outputs, configv1.FluentBitOutput{
			Name: "http", Match: "kube.*",
			Properties: map[string]string{
				"host": "${cluster.labels.region}.example.com", "uri": "/${cluster.labels.ring:-stable}", "TLS": "On", "Retry_Limit": "5",
			},
			Lists: map[string][]string{"header": {"Authorization Bearer ${TOKEN}", "X-Cluster ${cluster.namespace}/${cluster.name}"}},
		}, configv1.FluentBitOutput{
			Name: "loki", Properties: map[string]string{"labels": "city=${cluster.values.city}, namespace=$kubernetes['namespace_name']"},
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

// expand imitates Fluent Bit, which replaces each ${NAME} once, and stops at a closing brace that comes before the next variable.
func (f configFile) expand(text string) string {
	start, end := strings.Index(text, "${"), strings.Index(text, "}")
	if start < 0 || end <= start+2 {
		return text
	}
	return text[:start] + f.Env[text[start+2:end]] + f.expand(text[end+1:])
}

// words imitates Fluent Bit, which splits at the spaces outside quotes. A quote after a backslash does not end a word,
// and a word with no closing quote runs to the end of the text.
func words(text string) (split []string) {
	for _, groups := range regexp.MustCompile(`(?s)"((?:.*?[^\\])?)"|"(.*)|([^ ]+)`).FindAllStringSubmatch(text, -1) {
		split = append(split, strings.ReplaceAll(groups[1], `\"`, `"`)+groups[2]+groups[3])
	}
	return split
}

func TestSpecialCharactersInAValueArriveUnchanged(t *testing.T) {
	for _, value := range []string{
		"0042", "yes", "null", "1e3", "*", "(", "a b", " lead", `say "hi"`, `"`, `C:\tills\`, `a\"b`, "a: b # c", "- x", "one\ntwo", "\ttab",
		`C:\my tills\`, "Paris, France", "$5 Store",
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
