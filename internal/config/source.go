package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/yamltext"
	"github.com/tenderfleet/tender/manifests"
)

// MaxSize is the most that a ConfigMap holds, and so the limit for a configuration with its aliases expanded.
const MaxSize = 1 << 20

// source is the parsed text of a configuration.
type source struct {
	text string
	// document carries the comments around root.
	document, root *yaml.Node
	// configMapValue is the value that had the text, if it came in a ConfigMap's data.
	configMapValue *yaml.Node
}

// Unwrap returns the text of the configuration in data, which may be a whole
// ConfigMap, as UTF-8 with Unix line ends. It does not validate it.
func Unwrap(data []byte) ([]byte, error) {
	src, err := parseSource(data)
	if err != nil {
		return nil, err
	}
	return []byte(src.text), nil
}

func parseSource(data []byte) (*source, error) {
	if len(data) > MaxSize {
		return nil, Problems{{Cause: "the file is larger than 1 MiB, the most that a ConfigMap holds: check that it is the right file"}}
	}
	src := &source{}
	documents, err := src.parse(data)
	if err != nil {
		return nil, err
	}
	if configMaps := configMapsIn(documents); len(configMaps) > 0 {
		if documents, err = src.parseConfigMap(configMaps); err != nil {
			return nil, err
		}
	}
	switch {
	case len(documents) == 0:
		return nil, Problems{{Cause: "the configuration is empty: it needs at least apiVersion and kind, and `tenderctl config defaults` prints a whole one"}}
	case len(documents) > 1:
		return nil, src.fault(documents[1].Root, "", "a second document starts here: a configuration is one document, so remove the --- above")
	case documents[0].Root.Kind != yaml.MappingNode:
		root := documents[0].Root
		return nil, src.fault(root, "", "a configuration is keys and values, starting with apiVersion and kind, but this is "+describe(root))
	}
	src.document, src.root = documents[0].Node, documents[0].Root
	return src, nil
}

func (s *source) parse(data []byte) (documents []yamltext.Document, err error) {
	if s.text, err = yamltext.Normalize(data); err == nil {
		documents, err = yamltext.Documents(s.text, 2*MaxSize) // The expanded size is overestimated, so allow twice the limit.
	}
	if fault, ok := errors.AsType[*yamltext.Error](err); ok {
		return nil, Problems{{Line: s.line(fault.Line), Cause: fault.Cause}}
	}
	return documents, err
}

// line turns a line of the configuration into a line of the file.
func (s *source) line(line int) int {
	switch {
	case s.configMapValue == nil:
		return line
	case s.configMapValue.Style&yaml.LiteralStyle != 0:
		return s.configMapValue.Line + line
	default:
		return s.configMapValue.Line
	}
}

func (s *source) fault(at *yaml.Node, path, cause string) Problems {
	return Problems{{Line: s.line(at.Line), Path: path, Cause: cause}}
}

// parseConfigMap parses the text that the configuration's ConfigMap holds. It may be one of several, as in a release's YAML.
func (s *source) parseConfigMap(configMaps []*yaml.Node) ([]yamltext.Document, error) {
	ours := slices.IndexFunc(configMaps, func(node *yaml.Node) bool {
		return scalarAt(valueAt(node, "metadata"), "name") == manifests.ConfigMap
	})
	if ours < 0 && len(configMaps) > 1 {
		return nil, s.fault(configMaps[1], "", "there are several ConfigMaps, and none is named "+manifests.ConfigMap)
	}
	configMap := configMaps[max(ours, 0)]
	// kubectl puts a file that is not UTF-8 under binaryData.
	data, binaryData := entriesOf(valueAt(configMap, "data")), entriesOf(valueAt(configMap, "binaryData"))
	var keys []string
	var found []entry
	for _, e := range slices.Concat(data, binaryData) {
		keys = append(keys, e.key.Value)
		if e.key.Value == manifests.ConfigKey || len(data)+len(binaryData) == 1 {
			found = append(found, e)
		}
	}
	switch {
	case len(found) == 0:
		cause := fmt.Sprintf("the ConfigMap has no key %s, only [%s]", manifests.ConfigKey, message.Shorten(strings.Join(keys, ", "), 200))
		return nil, s.fault(configMap, "data", cause)
	case len(found) > 1:
		return nil, s.fault(found[1].key, "data", fmt.Sprintf("%s is also on line %d: keep one", manifests.ConfigKey, found[0].key.Line))
	case found[0].value.Kind != yaml.ScalarNode:
		return nil, s.fault(found[0].key, "data", "a ConfigMap holds text: write | after "+quote(found[0].key.Value+":"))
	case slices.Contains(data, found[0]):
		s.configMapValue = found[0].value
		return s.parse([]byte(s.configMapValue.Value))
	}
	decoded, err := base64.StdEncoding.DecodeString(found[0].value.Value)
	if err != nil {
		return nil, s.fault(found[0].value, "binaryData", fmt.Sprintf("the value is not base64 (%v): put plain text under data", err))
	}
	return s.parse(decoded)
}

// configMapsIn returns the ConfigMaps among the documents, and among the items of those that are Lists.
func configMapsIn(documents []yamltext.Document) []*yaml.Node {
	var configMaps []*yaml.Node
	for _, document := range documents {
		objects := []*yaml.Node{document.Root}
		if items := valueAt(document.Root, "items"); items != nil && scalarAt(document.Root, "kind") == "List" {
			objects = items.Content
		}
		for _, object := range objects {
			if scalarAt(object, "kind") == "ConfigMap" {
				configMaps = append(configMaps, object)
			}
		}
	}
	return configMaps
}
