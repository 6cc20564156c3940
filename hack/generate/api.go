package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

func apiPage(crdDir string) ([]byte, error) {
	p := newPage("API reference", "Every field of the custom resources. [Cluster](../concepts/cluster.md) and\n"+
		"[SyncedObject](../concepts/syncedobject.md) say what they are for, and the\n"+
		"[controllers' pages](../controllers/README.md) list the conditions and reasons.")
	files, err := filepath.Glob(filepath.Join(crdDir, "*_*.yaml"))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(data, &crd); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, version := range crd.Spec.Versions {
			if version.Storage {
				describeKind(p, crd.Spec, version)
			}
		}
	}
	return p.Bytes(), nil
}

func describeKind(p *page, crd apiextensionsv1.CustomResourceDefinitionSpec, version apiextensionsv1.CustomResourceDefinitionVersion) {
	root := version.Schema.OpenAPIV3Schema
	p.block("## %s", crd.Names.Kind)
	p.block("%s", prose(root.Description))
	names := append([]string{crd.Names.Plural + "." + crd.Group}, crd.Names.ShortNames...)
	p.block("`apiVersion: %s/%s`, %s. `kubectl` knows it as `%s`.", crd.Group, version.Name, strings.ToLower(string(crd.Scope)), strings.Join(names, "` or `"))

	rules := rulesOf(*root, "")
	for _, part := range []string{"spec", "status"} {
		p.block("### %s %s", crd.Names.Kind, part)
		p.table("Field", "Type", "Default", "Meaning")
		describeFields(p, root.Properties[part], "")
	}
	if len(rules) > 0 {
		p.block("### %s rules", crd.Names.Kind)
		p.block("The API server refuses an object that breaks one of these.")
		p.table("Field", "Rule")
		for _, rule := range rules {
			p.row(code(rule.path), prose(rule.message))
		}
	}
}

func describeFields(p *page, parent schema, prefix string) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		s := parent.Properties[name]
		var enum []string
		for _, value := range s.Enum {
			enum = append(enum, strings.Trim(string(value.Raw), `"`))
		}
		value := ""
		if s.Default != nil {
			value = code(strings.Trim(string(s.Default.Raw), `"`))
		} else if slices.Contains(parent.Required, name) {
			value = "required"
		}
		description := s.Description
		if wellKnown(s) != "" {
			description, _, _ = strings.Cut(description, "\n\n")
		}
		p.row(code(prefix+name), typeOf(s), value, prose(description)+limits(enum, bound(s.Minimum), bound(s.Maximum)))
		if s.Items != nil {
			s, name = *s.Items.Schema, name+"[]"
		}
		if wellKnown(s) == "" {
			describeFields(p, s, prefix+name+".")
		}
	}
}

// wellKnown lists Kubernetes' own types, whose fields the page leaves out.
func wellKnown(s schema) string {
	if _, ok := s.Properties["matchExpressions"]; ok {
		return "label selector"
	}
	if _, ok := s.Properties["lastTransitionTime"]; ok {
		return "condition"
	}
	return ""
}

func typeOf(s schema) string {
	switch {
	case wellKnown(s) != "":
		return wellKnown(s)
	case s.Items != nil:
		return "list of " + typeOf(*s.Items.Schema)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return "map of " + typeOf(*s.AdditionalProperties.Schema)
	}
	return s.Type
}

func bound(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}

type rule struct{ path, message string }

func rulesOf(s schema, path string) []rule {
	var rules []rule
	for _, validation := range s.XValidations {
		rules = append(rules, rule{strings.TrimPrefix(path+validation.FieldPath, "."), validation.Message})
	}
	if s.Items != nil {
		rules = append(rules, rulesOf(*s.Items.Schema, path+"[]")...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		rules = append(rules, rulesOf(s.Properties[name], path+"."+name)...)
	}
	return rules
}
