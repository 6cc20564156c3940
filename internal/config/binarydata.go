package config

import (
	"encoding/base64"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/tenderfleet/tender/manifests"
)

// UnwrapBinaryData returns the configuration file that a ConfigMap holds under binaryData, where kubectl puts a file that is not UTF-8.
// Any other input is returned as it is, for [Loader.Load] to read or refuse.
func UnwrapBinaryData(data []byte) ([]byte, error) {
	encoded := binaryDataIn(data)
	if encoded == nil {
		return data, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded.Value)
	if err != nil {
		return nil, Problems{{Line: encoded.Line, Path: "binaryData", Cause: fmt.Sprintf("the value is not base64 (%v): put plain text under data", err)}}
	}
	return decoded, nil
}

// binaryDataIn returns the value under binaryData that holds the configuration, or nil. It chooses the ConfigMap and the key as findConfigMapValue does.
func binaryDataIn(data []byte) *yaml.Node {
	if len(data) > MaxSize {
		return nil
	}
	documents, err := (&source{}).parse(data)
	if err != nil {
		return nil
	}
	configMaps := configMapsIn(documents)
	for _, configMap := range configMaps {
		if len(configMaps) > 1 && scalarAt(valueAt(configMap, "metadata"), "name") != manifests.ConfigMap {
			continue
		}
		entries := entriesOf(valueAt(configMap, "binaryData"))
		for _, entry := range entries {
			if entry.key.Value == manifests.ConfigKey || len(entries) == 1 && len(entriesOf(valueAt(configMap, "data"))) == 0 {
				return entry.value
			}
		}
	}
	return nil
}
