package state

import (
	"strings"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// withIndexAdvice puts the fix in front of Flux's message about an index, if the message shows a known cause.
// It goes in front because a long message is shortened.
func withIndexAdvice(message string) string {
	// The API server names the user whom it refuses, and Flux impersonates an account in the Kustomization's namespace.
	if strings.Contains(message, `is forbidden: User "system:serviceaccount:`+flux.Namespace+":") {
		return "Flux's ServiceAccount lacks a right: grant it, or name another account with `tenderctl cluster join --service-account`: " + message
	}
	return message
}
