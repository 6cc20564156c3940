package compat_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/tenderfleet/tender/test/harness"
)

type crd = apiextensionsv1.CustomResourceDefinition

func TestTheCRDsAreCompatible(t *testing.T) {
	shipped := func(source string) string {
		text, err := os.ReadFile(filepath.Join(source, "manifests", "crds.yaml"))
		harness.Must(t, err)
		return string(text)
	}
	reportBreaks(t, crdBreaks(t, shipped(harness.Baseline.Source(t)), shipped(harness.Root())))
}

func decodeCRDs(t *testing.T, text string) map[string]crd {
	t.Helper()
	crds := map[string]crd{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var definition crd
		err := decoder.Decode(&definition)
		if errors.Is(err, io.EOF) && len(crds) > 0 {
			return crds
		}
		harness.Must(t, err)
		crds[definition.Name] = definition
	}
}

func crdBreaks(t *testing.T, beforeText, afterText string) []string {
	t.Helper()
	diff, after := &schemaDiff{}, decodeCRDs(t, afterText)
	for name, old := range decodeCRDs(t, beforeText) {
		current, exists := after[name]
		if !exists {
			diff.report(name, "the CRD was removed")
			continue
		}
		offered := crdFeatures(current)
		for _, feature := range crdFeatures(old) {
			if !slices.Contains(offered, feature) {
				diff.report(name, "%s was removed", feature)
			}
		}
		schemas := crdSchemas(t, current)
		for version, oldSchema := range crdSchemas(t, old) {
			if schema := schemas[version]; schema != nil {
				diff.compare(old.Spec.Names.Kind+"/"+version, oldSchema, schema)
			}
		}
	}
	return diff.findings
}

// crdFeatures lists what a client can rely on in a CRD, apart from its schemas.
func crdFeatures(definition crd) []string {
	names := definition.Spec.Names
	features := []string{"the kind " + names.Kind, "the scope " + string(definition.Spec.Scope)}
	for _, name := range slices.Concat([]string{names.Singular}, names.ShortNames, names.Categories) {
		features = append(features, "the name "+name)
	}
	for _, version := range definition.Spec.Versions {
		if version.Served {
			features = append(features, "the version "+version.Name)
		}
		if version.Subresources != nil && version.Subresources.Status != nil {
			features = append(features, "the status subresource of "+version.Name)
		}
		for _, field := range version.SelectableFields {
			features = append(features, "the field selector "+field.JSONPath+" of "+version.Name)
		}
	}
	return features
}

func crdSchemas(t *testing.T, definition crd) map[string]*spec.Schema {
	t.Helper()
	schemas := map[string]*spec.Schema{}
	for _, version := range definition.Spec.Versions {
		schemas[version.Name] = &spec.Schema{}
		harness.Must(t, json.Unmarshal([]byte(toJSON(version.Schema.OpenAPIV3Schema)), schemas[version.Name]))
	}
	return schemas
}

const sampleCRD = `
metadata: {name: shops.example.com}
spec:
  scope: Namespaced
  names: {kind: Shop, shortNames: [sh]}
  versions:
    - name: v1
      served: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [name]
          x-kubernetes-validations: [{rule: has(self.tills), message: needs tills}]
          properties:
            name: {type: string, maxLength: 63}
            tills: {type: integer, minimum: 1, default: 2}
            policy: {type: string, enum: [Keep, Delete]}
            values: {type: object, additionalProperties: {type: string}}
            objects: {type: object, x-kubernetes-preserve-unknown-fields: true}
            refs:
              type: array
              maxItems: 32
              x-kubernetes-list-type: atomic
              items: {type: object, properties: {target: {type: string}}}
`

func TestTheCRDCheckCatchesBreaks(t *testing.T) {
	for name, test := range map[string]struct{ from, to, want string }{
		"a new optional field":  {"{target: {type: string}}", "{target: {type: string}, key: {type: string, maxLength: 5}}", ""},
		"a new enum value":      {"[Keep, Delete]", "[Keep, Delete, Orphan]", ""},
		"a higher limit":        {"maxLength: 63", "maxLength: 253", ""},
		"a reworded message":    {"needs tills", "set tills", ""},
		"a field now optional":  {"required: [name]", "required: []", ""},
		"a renamed field":       {"{target:", "{to:", "Shop/v1.refs[].target: the field was removed"},
		"another type":          {"type: integer", "type: string", "tills: the type changed"},
		"another type of value": {"additionalProperties: {type: string}", "additionalProperties: {type: integer}", "values.*: the type changed"},
		"a field now required":  {"required: [name]", "required: [name, policy]", "policy: the field is required now"},
		"a removed enum value":  {"[Keep, Delete]", "[Keep]", `policy: the value "Delete" is no longer allowed`},
		"a new enum":            {"maxLength: 63", "enum: [a]", `name: only ["a"] are allowed now`},
		"a lower maxLength":     {"maxLength: 63", "maxLength: 56", "name: maxLength is stricter"},
		"a lower maxItems":      {"maxItems: 32", "maxItems: 16", "refs: maxItems is stricter"},
		"a higher minimum":      {"minimum: 1", "minimum: 2", "tills: minimum is stricter"},
		"a new maximum":         {"minimum: 1", "maximum: 99", "tills: maximum is stricter"},
		"a new pattern":         {"maxLength: 63", "pattern: ^a", "name: the pattern changed"},
		"a new format":          {"maxLength: 63", "format: date", "name: the format changed"},
		"a new oneOf":           {"required: [name]", "oneOf: [{required: [policy]}]", "the constraint"},
		"another default":       {"default: 2", "default: 3", "tills: the default changed from 2 to 3"},
		"another rule":          {"has(self.tills)", "self.tills > 1", "the validation rule is new: self.tills > 1"},
		"another list type":     {"list-type: atomic", "list-type: set", "refs: x-kubernetes-list-type changed"},
		"pruned content":        {", x-kubernetes-preserve-unknown-fields: true", "", "objects: x-kubernetes-preserve-unknown-fields changed"},
		"a version not served":  {"served: true", "served: false", "the version v1 was removed"},
		"no status subresource": {"{status: {}}", "{}", "the status subresource of v1 was removed"},
		"another scope":         {"Namespaced", "Cluster", "the scope Namespaced was removed"},
		"another short name":    {"[sh]", "[shp]", "the name sh was removed"},
		"another group":         {"shops.example.com", "shops.example.org", "the CRD was removed"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFinding(t, crdBreaks(t, sampleCRD, replaceOnce(t, sampleCRD, test.from, test.to)), test.want)
		})
	}
}
