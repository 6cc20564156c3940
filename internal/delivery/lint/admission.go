package lint

import (
	"fmt"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// ForAdmission returns warnings as the webhook sends them.
func ForAdmission(found []manifest.Warning) (warnings []string) {
	// This keeps a response under 4 KiB of warnings, past which the API server cuts each one short.
	const limit = 10
	for _, warning := range found[:min(len(found), limit)] {
		warnings = append(warnings, message.Printable(warning.String()))
	}
	if len(found) > limit {
		warnings = append(warnings, fmt.Sprintf("there are %d more warnings: `tenderctl diff -f FILE` lists them", len(found)-limit))
	}
	return warnings
}
