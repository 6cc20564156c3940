package config_test

import (
	"encoding/json"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/test/harness"
)

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	data, err := loader().Schema()
	harness.Must(t, err)
	var schema spec.Schema
	harness.Must(t, json.Unmarshal(data, &schema))
	verbosity := schema.Properties["logging"].Properties["verbosity"]
	contains(t, verbosity.Description, "explain decisions", "(live)")

	for text, valid := range map[string]bool{
		string(loader().DefaultFile()): true,
		migrate(t, everyOldField):      true,
		commented:                      true,

		"logging: {}":                                                  false,
		head + "logging: {verbosty: 1}":                                false,
		head + "logging: {format: xml}":                                false,
		head + "logging: {controllers: {cluster: 11}}":                 false,
		head + "cache: {syncPeriod: 30d}":                              false,
		head + "plugins: {other: {}}":                                  false,
		head + "plugins: {backup: {config: {targets: [{port: ssh}]}}}": false,
	} {
		var value any
		harness.Must(t, yaml.Unmarshal([]byte(text), &value))
		schemaErr := validate.AgainstSchema(&schema, value, strfmt.Default)
		_, loadErr := loader().Load([]byte(text))
		if (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("want valid=%t, but the schema says %v and the loader %v, of:\n%s", valid, schemaErr, loadErr, text)
		}
	}
}
