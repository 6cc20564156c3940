package state

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// immutableField matches the ways in which the API server says that a field cannot be changed.
var immutableField = regexp.MustCompile(`is immutable|immutable field|cannot change roleRef|may not change|updates to .* are forbidden`)

const immutableFieldAdvice = "; rename the object, or have Flux delete and re-create it with the annotation kustomize.toolkit.fluxcd.io/force: enabled"

// missingPermission matches the API server's refusal of a ServiceAccount that Flux impersonates.
var missingPermission = regexp.MustCompile(`is forbidden: [Uu]ser "system:serviceaccount:` + flux.Namespace + ":")

const missingPermissionAdvice = "; grant Flux's ServiceAccount that permission, or name another account with `tenderctl cluster join --service-account`"

// explainFailure is the message of a failed apply, with the way out where no retry can help.
func explainFailure(text string) string {
	switch {
	case immutableField.MatchString(text):
		text = strings.TrimSpace(text) + immutableFieldAdvice
	case oldHelm.MatchString(text):
		text = strings.TrimSpace(text) + oldHelmAdvice
	case silentHelm.MatchString(text):
		text = strings.TrimSpace(text) + silentHelmAdvice
	case missingPermission.MatchString(text):
		text = strings.TrimSpace(text) + missingPermissionAdvice
	}
	return message.Printable(text)
}

// sameButForNumbers reports whether two messages tell of one failure, which only took a little longer this time.
func sameButForNumbers(a, b string) bool {
	dropDigits := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	startA, endA, shortenedA := strings.Cut(strings.Map(dropDigits, a), message.Omission)
	startB, endB, shortenedB := strings.Cut(strings.Map(dropDigits, b), message.Omission)
	if !shortenedA || !shortenedB {
		return shortenedA == shortenedB && startA == startB
	}
	// A number with more digits moves the cuts.
	start, end := min(len(startA), len(startB)), min(len(endA), len(endB))
	return startA[:start] == startB[:start] && endA[len(endA)-end:] == endB[len(endB)-end:]
}
