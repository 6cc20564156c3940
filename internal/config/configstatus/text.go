package configstatus

import (
	"crypto/sha256"
	"encoding/hex"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/yamltext"
	"github.com/tenderfleet/tender/manifests"
)

// PreviousKey is the key of the configuration's ConfigMap that holds the text which the last upgrade or downgrade replaced.
const PreviousKey = "config.previous.yaml"

// Digest identifies the exact bytes of a configuration file, including its comments.
func Digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// Text returns the bytes of the configuration file in its ConfigMap, as the kubelet mounts them.
// They are under binaryData if kubectl was given a file that is not UTF-8.
func Text(configMap *corev1.ConfigMap) (text []byte, ok bool) {
	if data, ok := configMap.Data[manifests.ConfigKey]; ok {
		return []byte(data), true
	}
	text, ok = configMap.BinaryData[manifests.ConfigKey]
	return text, ok
}

// FileDigest returns the Digest of the configuration file in its ConfigMap.
func FileDigest(configMap *corev1.ConfigMap) string {
	text, _ := Text(configMap)
	return Digest(text)
}

// DecodedText returns a file in a ConfigMap as UTF-8, for showing and editing. It is empty if there is no such key.
// Bytes that cannot be decoded are returned as they are, so that loading them reports the cause.
func DecodedText(configMap *corev1.ConfigMap, key string) string {
	if text, ok := configMap.Data[key]; ok {
		return text
	}
	if text, err := yamltext.Normalize(configMap.BinaryData[key]); err == nil {
		return text
	}
	return string(configMap.BinaryData[key])
}

// SetText stores a file in a ConfigMap: under data if it is UTF-8, and otherwise under binaryData. A key may be in only one of the two.
func SetText(configMap *corev1.ConfigMap, key, text string) {
	delete(configMap.Data, key)
	delete(configMap.BinaryData, key)
	if utf8.ValidString(text) {
		if configMap.Data == nil {
			configMap.Data = map[string]string{}
		}
		configMap.Data[key] = text
		return
	}
	if configMap.BinaryData == nil {
		configMap.BinaryData = map[string][]byte{}
	}
	configMap.BinaryData[key] = []byte(text)
}
