package fluentbit_test

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
)

// loadedOutput is an output as Fluent Bit sees it after expanding the variables.
type loadedOutput struct {
	properties map[string][]string
	// fields are those that the output's processors add to each record.
	fields map[string]string
}

// loadOutput renders an output for a Cluster whose value "v" is given, with TOKEN set in Fluent Bit's environment.
func loadOutput(t *testing.T, output configv1.FluentBitOutput, value string) (loadedOutput, error) {
	t.Helper()
	settings := configv1.DefaultOf[configv1.FluentBit]()
	settings.Outputs = []configv1.FluentBitOutput{output}
	text, err := fluentbit.Render(&fleetv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "stores", Name: "store-0042"},
		Spec:       fleetv1.ClusterSpec{Values: map[string]string{"v": value}},
	}, *settings)
	if err != nil {
		return loadedOutput{}, err
	}
	var parsed struct {
		Env      map[string]string
		Pipeline struct{ Outputs []map[string]yaml.Node }
	}
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	parsed.Env["TOKEN"] = "s3cret"
	environment := configFile{Env: parsed.Env}
	loaded := loadedOutput{properties: map[string][]string{}, fields: map[string]string{}}
	for key, node := range parsed.Pipeline.Outputs[0] {
		switch node.Kind {
		case yaml.ScalarNode:
			loaded.properties[key] = []string{environment.expand(node.Value)}
		case yaml.SequenceNode:
			loaded.properties[key] = []string{}
			for _, item := range node.Content {
				loaded.properties[key] = append(loaded.properties[key], environment.expand(item.Value))
			}
		default:
			var processors struct{ Logs []struct{ Record []string } }
			if err := node.Decode(&processors); err != nil {
				t.Fatal(err)
			}
			for _, record := range processors.Logs[0].Record {
				pair := words(environment.expand(record))
				loaded.fields[pair[0]] = pair[1]
			}
		}
	}
	return loaded, nil
}

// labels reads a property as the loki output does: a comma separates, and a value that starts with $ names a field.
func (o loadedOutput) labels(property string) map[string]string {
	labels := map[string]string{}
	for _, text := range o.properties[property] {
		for entry := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(strings.Trim(entry, " "), "=")
			if field, isField := strings.CutPrefix(value, "$"); isField {
				value = o.fields[field]
			}
			labels[key] = value
		}
	}
	return labels
}

// withProperty returns an output with one property, in which <v> stands for ${cluster.values.v}.
func withProperty(name, key, text string) configv1.FluentBitOutput {
	return configv1.FluentBitOutput{Name: name, Properties: map[string]string{key: strings.ReplaceAll(text, "<v>", "${cluster.values.v}")}}
}

func TestAPropertyIsEscapedInItsOwnSyntax(t *testing.T) {
	for _, c := range []struct{ output, key, text, value, want string }{
		{"http", "uri", "/logs/<v>", "New York", "/logs/New%20York"},
		{"http", "URI", "/logs/<v>", "24/7 #1?", "/logs/24%2F7%20%231%3F"},
		{"http", "uri", "/logs?shop=<v>&key=${TOKEN}", "B&Q + 5%", "/logs?shop=B%26Q%20%2B%205%25&key=s3cret"},
		{"http", "uri", "/New York/100%/a%20b", "", "/New%20York/100%25/a%20b"},
		{"http", "uri", "/${cluster.values.v:-New York}", "", "/New%20York"},
		{"http", "uri", "<v>", "/logs/Zürich?a=b", "/logs/Z%C3%BCrich?a=b"},
		{"opentelemetry", "logsUri", "/<v>", "a b", "/a%20b"},
		{"nrlogs", "base_uri", "https://<v>.example.com/<v>", "emea", "https://emea.example.com/emea"},
		{"es", "pipeline", "<v>", "a&b c", "a%26b%20c"},
		{"influxdb", "org", "<v>", "New York", "New%20York"},
		{"http", "header", "X-City <v>", `"Paris", $5 ${TOKEN}`, `X-City "Paris", $5 ${TOKEN}`},
		{"http", "header", "X-City <v>", "Paris\n", "X-City Paris"},
		{"http", "header", "<v>", "X-City Paris", "X-City Paris"},
		{"http", "header", `X-Claims {"a":1} ${TOKEN}`, "", `X-Claims {"a":1} s3cret`},
		{"http", "http_passwd", "$<v>", "{TOKEN}", "${TOKEN}"},
		{"http", "http_passwd", "${}${TOKEN}${", "", "${}s3cret${"},
		{"http", "match_regex", "^kube.*_<v>_", "a.b(", `^kube.*_a\.b\(_`},
		{"forward", "add_option", "city <v>", "New York", `city "New York"`},
		{"forward", "add_option", `city "in <v>"`, `a "b"`, `city "in a \"b\""`},
		{"loki", "labels", "job=logs, ns=$kubernetes['namespace_name'],$stream", "", "job=logs, ns=$kubernetes['namespace_name'],$stream"},
		{"loki", "labels", "job=logs,city=${cluster.values.v:-}", "", "job=logs"},
		{"loki", "labels", "app=$kubernetes['labels']['<v>']", "app.kubernetes.io/name", "app=$kubernetes['labels']['app.kubernetes.io/name']"},
		{"loki", "labels", "<v>", "a=b, c=d", "a=b, c=d"},
		{"loki", "labels", "job=logs, ${TOKEN}", "", "job=logs, s3cret"},
		{"loki", "labels", "a=$${TOKEN}", "", "a=$s3cret"},
		{"stackdriver", "labels", "price=<v>", "$5 Store", "price=$5 Store"},
		{"s3", "s3_key_format", "/<v>/%Y", "100% cotton", "/100%% cotton/%Y"},
		{"stdout", "json_date_key", "", "", ""},
	} {
		loaded, err := loadOutput(t, withProperty(c.output, c.key, c.text), c.value)
		if got := loaded.properties[c.key]; err != nil || len(got) != 1 || got[0] != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestALabelKeepsItsCommasAndDollars(t *testing.T) {
	for _, place := range [][2]string{{"loki", "labels"}, {"Loki", "structuredMetadata"}, {"stackdriver", "resource_labels"}} {
		for _, value := range []string{"Paris, France", "$5 Store", "$log", "${TOKEN}", "a=b,c=d", `"a", b`, `a, b\`, "New York"} {
			loaded, err := loadOutput(t, withProperty(place[0], place[1], "city=<v>, job=logs, again=<v>!"), value)
			if diff := cmp.Diff(map[string]string{"city": value, "job": "logs", "again": value + "!"}, loaded.labels(place[1])); err != nil || diff != "" {
				t.Errorf("%q in %s: %v\n%s", value, place, err, diff)
			}
		}
	}
	if loaded, err := loadOutput(t, withProperty("loki", "labels", "shop=$5 Store"), ""); err != nil || loaded.labels("labels")["shop"] != "$5 Store" {
		t.Errorf("written in the configuration: %+v, %v", loaded, err)
	}
}

func TestWhatFluentBitCannotExpressIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ output, key, text, value, want string }{
		{"loki", "labels", "city=Paris, France", "", `"France" is not of the form name=value`},
		{"loki", "labels", "<v>=x", "a b", `${cluster.values.v} is "a b"`},
		{"loki", "labels", "$5", "", "not of the form name=value"},
		{"loki", "labels", "<v>", "a=$b${TOKEN}", "label's name"},
		{"loki", "labels", "a=$kubernetes['<v>']", "it's", "field's name"},
		{"loki", "labels", "a=$stream.<v>", "a,b", "comma"},
		{"loki", "remove_keys", "log,<v>", "a,b", "comma"},
		{"loki", "tenant_id", "<v>", "a\r\nb", "line break"},
		{"stackdriver", "labels", "city=<v>", "Paris, France", "comma"},
		{"datadog", "dd_tags", "city:<v>", "Paris, France", "comma"},
		{"http", "header", "X-City <v>", "a\nX-Other: b", "line break"},
		{"http", "header", "X-<v> yes", "New York", "first word"},
		{"http", "host", "<v>.example.com", "New York", "host name"},
		{"http", "host", "${cluster.values.v:-}", "", "is empty"},
		{"http", "port", "<v>", "https", "port"},
		{"http", "port", "80<v>", "800", "port"},
		{"http", "tls", "<v>", "enabled", "on or off"},
		{"http", "retry_limit", "<v>", "many", "no_limits"},
		{"http", "storage.total_limit_size", "<v>", "2 gigs", "size"},
		{"http", "uri", "/logs/<v>/push", "..", "path"},
		{"nrlogs", "base_uri", "https://<v>.example.com/", "a/b", "host name"},
		{"forward", "tag", "shop.<v>", "$5 Store", "$"},
		{"splunk", "event_field", "shop <v>", "$5 Store", "$"},
		{"es", "index", "logs-<v>", "New York", "index"},
		{"kafka", "topics", "logs-<v>", "a,b", "letters"},
		{"s3", "s3_key_format", "/<v>/%Y", "$TAG", "$"},
		{"forward", "add_option", "dir <v>", `"a" b\`, "backslash"},
	} {
		_, err := loadOutput(t, withProperty(c.output, c.key, c.text), c.value)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "outputs[0], property "+c.key) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	for value, want := range map[string]string{"*": "wildcard", "": "is empty"} {
		match := "${cluster.values.v:-}" + strings.Repeat(".log", len(value))
		if _, err := loadOutput(t, configv1.FluentBitOutput{Name: "stdout", Match: match}, value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("match with %q: got %v", value, err)
		}
	}
}

func TestEmptyListsAndBlankValuesAreLeftOut(t *testing.T) {
	loaded, err := loadOutput(t, configv1.FluentBitOutput{
		Name:       "loki",
		Properties: map[string]string{"tenant_id": "${cluster.values.v}", "http_user": " ", "retry_limit": "", "structured_metadata": "a="},
		Lists: map[string][]string{
			"remove_keys": {}, "label_keys": nil, "header": {"", "X-Ring ${cluster.labels.ring:-}"}, "labels": {"a=b", "", "c=d"},
		},
	}, " ")
	want := map[string][]string{
		"name": {"loki"}, "match": {"*"}, "labels": {"a=b,c=d"}, "retry_limit": {"no_limits"}, "storage.total_limit_size": {"2048M"},
	}
	if diff := cmp.Diff(want, loaded.properties); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestAPropertyInCamelCaseOverridesTheDefault(t *testing.T) {
	loaded, err := loadOutput(t, withProperty("http", "retryLimit", "5"), "")
	if got, found := loaded.properties["retry_limit"]; found || err != nil {
		t.Fatal(got, err)
	}
}

func TestRandomValuesArriveAsWrittenOrAreRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 0))
	pieces := []string{"a", "5", " ", ",", "=", "$", "{", "}", "${TOKEN}", `"`, "'", `\`, "%", "%20", "/", "?", "&", "#", "+", ": ", "\n", "é"}
	for range 1000 {
		var text strings.Builder
		for range 1 + random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		value := strings.TrimSpace(text.String())
		if value == "" {
			continue
		}
		loaded, err := loadOutput(t, configv1.FluentBitOutput{Name: "loki", Properties: map[string]string{
			"labels": "v=${cluster.values.v}, job=logs", "uri": "/push/${cluster.values.v}?v=${cluster.values.v}&key=${TOKEN}",
		}}, value)
		if err != nil {
			if !strings.Contains(value, `"`) || !strings.HasSuffix(value, `\`) {
				t.Errorf("%q was refused: %v", value, err)
			}
			continue
		}
		if diff := cmp.Diff(map[string]string{"v": value, "job": "logs"}, loaded.labels("labels")); diff != "" {
			t.Errorf("%q as a label:\n%s", value, diff)
		}
		uri, err := url.ParseRequestURI(loaded.properties["uri"][0])
		if err != nil || uri.Path != "/push/"+value || !cmp.Equal(uri.Query(), url.Values{"v": {value}, "key": {"s3cret"}}) {
			t.Errorf("%q in a uri became %q: %v", value, loaded.properties["uri"], err)
		}
	}
}

func TestTheServiceKeepsOpenChunksAndLimitsReloads(t *testing.T) {
	var parsed struct{ Service map[string]string }
	if err := yaml.Unmarshal([]byte(render(t, nil, func(*configv1.FluentBit) {})), &parsed); err != nil {
		t.Fatal(err)
	}
	if s := parsed.Service; s["storage.checksum"] != "off" || s["storage.sync"] != "full" || s["hot_reload.timeout"] == "" {
		t.Fatalf("the service is %v", s)
	}
}
