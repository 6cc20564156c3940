package diff

import (
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/yamltext"
	"github.com/tenderfleet/tender/manifests"
)

// Config compares two texts of the configuration, and hides their credentials. It is empty only if the texts are the same.
func Config(before, after string) string {
	text := Unified(manifests.ConfigKey, config.Mask(before), config.Mask(after))
	if text == "" && withUnixLineEndings(before) != withUnixLineEndings(after) {
		return "Only a hidden credential differs.\n"
	}
	return text
}

func withUnixLineEndings(text string) string {
	if normalized, err := yamltext.Normalize([]byte(text)); err == nil {
		return normalized
	}
	return text
}
