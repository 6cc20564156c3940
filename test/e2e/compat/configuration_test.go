package compat_test

import (
	"encoding/json"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/tenderfleet/tender/test/harness"
)

func baselineConfig(t *testing.T, command string) string {
	t.Helper()
	return harness.Run(t, nil, "", harness.Baseline.Binary(t, "tenderctl"), "config", command).OK(t)
}

func TestTheConfigurationIsCompatible(t *testing.T) {
	tenderctl := harness.Binary(t, "tenderctl")
	reportBreaks(t, configurationBreaks(t, baselineConfig(t, "schema"), harness.Run(t, nil, "", tenderctl, "config", "schema").OK(t)))

	// The loader has rules that the schema cannot express, so it also gets a file with every one of the baseline's fields.
	harness.Run(t, nil, baselineConfig(t, "defaults"), tenderctl, "config", "validate", "-").OK(t)
}

func configurationBreaks(t *testing.T, beforeText, afterText string) []string {
	t.Helper()
	var before, after spec.Schema
	harness.Must(t, json.Unmarshal([]byte(beforeText), &before))
	harness.Must(t, json.Unmarshal([]byte(afterText), &after))
	diff := &schemaDiff{defaultsMayChange: true}
	diff.compare("configuration", &before, &after)
	return diff.findings
}

func TestTheConfigurationCheckCatchesBreaks(t *testing.T) {
	schema := baselineConfig(t, "schema")
	for name, test := range map[string]struct{ from, to, want string }{
		"another default":      {`"default": "10h"`, `"default": "1h"`, ""},
		"a new field":          {`"watchFilter": {`, `"labels": {"type": ["string"]}, "watchFilter": {`, ""},
		"a renamed field":      {`"watchFilter"`, `"filter"`, "configuration.cache.watchFilter: the field was removed"},
		"a renamed plugin":     {`"cluster-info"`, `"info"`, "configuration.plugins.cluster-info: the field was removed"},
		"another type":         {`"number"`, `"integer"`, "clientConnection.qps: the type changed"},
		"a lower maximum":      {`"maximum": 1000`, `"maximum": 100`, "concurrency: maximum is stricter"},
		"a removed enum value": {`"VersionTLS10",`, "", `tls.minVersion: the value "VersionTLS10" is no longer allowed`},
		"a field now required": {`"required": [`, `"required": ["delivery",`, "configuration.delivery: the field is required now"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFinding(t, configurationBreaks(t, schema, replaceOnce(t, schema, test.from, test.to)), test.want)
		})
	}
}
