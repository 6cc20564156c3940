// Package compat_test compares this checkout's interfaces with those of the baseline release, whose
// commit is named in test/tools/get. Anything may be added; what the baseline had must keep working.
package compat_test

import (
	"slices"
	"strings"
	"testing"
)

// reviewedChanges has the differences that a check reports and that stay, each with the reason. Either it breaks
// nobody, as a new validation rule for new fields does, or users gain by it and the changelog has the upgrade step.
var reviewedChanges = map[string]string{
	`tenderctl dashboard --port: the default changed from "" to "8363"`: "links then open in a colleague's dashboard; it takes any free port if this is busy",
	"./apis/fleet/v1alpha1.RolloutRequests: removed":                    renamedRequests,
	"./apis/fleet/v1alpha1.RolloutRequests.Abort: removed":              renamedRequests,
	"./apis/fleet/v1alpha1.RolloutRequests.Approve: removed":            renamedRequests,
	"./apis/fleet/v1alpha1.RolloutRequests.Promote: removed":            renamedRequests,
	"./apis/fleet/v1alpha1.StageStatus: old is comparable, new is not":  "a stage stores its members, so that it keeps them across a restart",
}

const renamedRequests = "RolloutRequest is now a kind, and the values of the annotations that it replaces are RequestAnnotations"

// reportBreaks fails the test for each finding that has not been reviewed.
func reportBreaks(t *testing.T, findings []string) {
	t.Helper()
	slices.Sort(findings)
	for _, finding := range findings {
		if reviewedChanges[finding] == "" {
			t.Errorf("%s\n\tUndo this change. If it breaks nobody, or users gain by it and the changelog has the upgrade step, "+
				"add the line above to reviewedChanges, with the reason.", finding)
		}
	}
}

// wantFinding checks that a check found the break that was planted for it. An empty want means that it must find nothing.
func wantFinding(t *testing.T, findings []string, want string) {
	t.Helper()
	found := slices.ContainsFunc(findings, func(finding string) bool { return strings.Contains(finding, want) })
	if found != (want != "") {
		t.Errorf("want %q, got %q", want, findings)
	}
}

// replaceOnce plants a change in a text.
func replaceOnce(t *testing.T, text, from, to string) string {
	t.Helper()
	if !strings.Contains(text, from) {
		t.Fatalf("the text does not contain %q", from)
	}
	return strings.Replace(text, from, to, 1)
}
