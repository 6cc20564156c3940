package config_test

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAFileAsPeopleSaveItGivesTheSameResult(t *testing.T) {
	const clean = head + `logging:
  verbosity: 4
  format: text
metrics:
  secure: false
controllers:
  syncedObject: {concurrency: 3}
  delivery: {concurrency: 3}
`
	want := []string{"logging.verbosity=4", "logging.format=text", "metrics.secure=false",
		"controllers.syncedObject.concurrency=3", "controllers.delivery.concurrency=3"}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(with("\n", "\r\n"))
		harness.Must(t, err)
		return text
	}
	compact, err := yaml.YAMLToJSON([]byte(clean))
	harness.Must(t, err)
	tabbed, err := json.MarshalIndent(json.RawMessage(compact), "", "\t")
	harness.Must(t, err)

	for name, text := range map[string]string{
		"clean":                     clean,
		"CRLF":                      with("\n", "\r\n"),
		"a byte order mark":         "\ufeff" + clean,
		"UTF-16 from PowerShell":    utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, big-endian":        utf16(unicode.BigEndian, unicode.UseBOM),
		"a leading ---":             "---\n" + clean,
		"a trailing empty document": clean + "---\n# nothing\n",
		"no final newline":          strings.TrimSpace(clean),
		"JSON":                      string(compact),
		"JSON with tabs":            string(tabbed),
		"quotes":                    with("4", `"4"`, "false", "'false'"),
		"letter case":               with("text", "TEXT", "false", "False"),
		"YAML 1.1's booleans":       with("false", "no"),
		"keys with no value":        with("metrics:", "cache:\n#  syncPeriod: 1h\ntls: null\nmetrics:\n  bindAddress:"),
		"an alias":                  with("Object: {", "Object: &few {", "delivery: {concurrency: 3}", "delivery: *few"),
		"a merge key":               with("Object: {", "Object: &few {", "delivery: {concurrency: 3}", "delivery: {<<: *few, enabled: true}"),
		"a ConfigMap":               inConfigMap("config.yaml", clean) + "  config.previous.yaml: broken\n",
		"a ConfigMap's only key":    inConfigMap("manager.yaml", clean),
		"a ConfigMap's binaryData":  "kind: ConfigMap\nbinaryData:\n  config.yaml: " + base64.StdEncoding.EncodeToString([]byte(clean)),
		"a ConfigMap as JSON":       `{"kind": "ConfigMap", "data": {"config.yaml": ` + strconv.Quote(clean) + "}}",
		"a List from kubectl":       `{"kind": "List", "items": [{"kind": "ConfigMap", "data": {"config.yaml": ` + strconv.Quote(clean) + "}}]}",
		"a release's YAML":          "kind: Namespace\n---\nkind: ConfigMap\ndata: {a: b}\n---\n" + inConfigMap("config.yaml", clean),
	} {
		t.Run(name, func(t *testing.T) {
			result := load(t, text)
			equal(t, want, departures(result.Config))
			equal(t, nil, result.Warnings)
		})
	}
}

func TestAStringIsTakenAsWritten(t *testing.T) {
	cfg := load(t, head+"plugins: {backup: {clusterSelector: {matchLabels: {store: 0042, open: yes, rev: 1.10}}}}").Config
	equal(t, map[string]string{"store": "0042", "open": "yes", "rev": "1.10"}, cfg.Plugins["backup"].ClusterSelector.MatchLabels)
}

func TestWhatGoMarshalsLoads(t *testing.T) {
	text, err := yaml.Marshal(configv1.Default())
	harness.Must(t, err)
	equal(t, nil, departures(load(t, string(text)).Config))
}

func TestUnwiseSettingsGetWarnings(t *testing.T) {
	result := load(t, head+`tls: {minVersion: versiontls10}
metrics: {secure: false}
debugging: {enableProfiling: true}
`)
	startWith(t, result.Warnings, "line 3: tls.minVersion: versions before TLS 1.2", "line 5: debugging.enableProfiling: profiles are served only on loopback")
}
