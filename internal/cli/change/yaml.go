package change

import (
	"crypto/rand"
	"strings"

	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// readableManifestOf is ManifestOf with spec.manifests as a block of lines, which a reviewer can read.
// The YAML library would put it all in one quoted string if any line ends in a space, as those of charts often do, or has an emoji.
func readableManifestOf(obj *fleetv1.SyncedObject, annotations map[string]string) string {
	plain := ops.ManifestOf(fleetv1.SyncedObjectKind, obj, obj.Spec, annotations)
	if strings.Contains(plain, "\n  manifests: |") || !strings.HasSuffix(obj.Spec.Manifests, "\n") {
		return plain
	}
	marked := obj.Spec
	marked.Manifests = "x" + rand.Text()
	text := ops.ManifestOf(fleetv1.SyncedObjectKind, obj, marked, annotations)

	var block strings.Builder
	block.WriteString("|2+\n") // The text may start with spaces, and end with empty lines.
	for line := range strings.Lines(obj.Spec.Manifests) {
		if line != "\n" {
			block.WriteString("    ")
		}
		block.WriteString(line)
	}
	text = strings.Replace(text, marked.Manifests+"\n", block.String(), 1)

	// A block has no way to escape a control character.
	var read fleetv1.SyncedObject
	if yaml.Unmarshal([]byte(text), &read) != nil || read.Spec.Manifests != obj.Spec.Manifests {
		return plain
	}
	return text
}
