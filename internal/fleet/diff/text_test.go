package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestUnifiedDiff(t *testing.T) {
	const want = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+c\n"
	if got := diff.Unified("f", "a\nb", "a\nc\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
	if got := diff.Unified("f", "a\n", "a\n"); got != "" {
		t.Errorf("for no change:\n%s", got)
	}
}

func TestADiffOfManyScatteredChangesHasOnlyThoseLines(t *testing.T) {
	var before, after strings.Builder
	for i := range 200 {
		same := strings.Repeat("  type: string\n", 8)
		fmt.Fprintf(&before, "field%d:\n  description: old\n%s", i, same)
		fmt.Fprintf(&after, "field%d:\n  description: new\n%s", i, same)
	}
	if removed := strings.Count(diff.Unified("f", before.String(), after.String()), "\n-"); removed != 200 {
		t.Errorf("it removes %d lines, want 200", removed)
	}
}

func TestTheValuesOfAMistypedSecretAreMaskedToo(t *testing.T) {
	for _, text := range []string{
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringdata: {password: hunter2}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: a, stringData: {password: hunter2}}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: null, password: hunter2}",
		"{apiVersion: v1, kind: secret, metadata: {name: a}, stringData: {password: hunter2}}",
		"{apiVersion: core/v1, kind: Secret, metadata: {name: a}, stringData: {password: hunter2}}",
	} {
		got, err := diff.MaskedYAML(fixture.Parse(text).Objects[0], nil, "")
		if err != nil || strings.Contains(got, "hunter2") || !strings.Contains(got, "password: '***'") || !strings.Contains(got, "name: a") {
			t.Errorf("%s gives the error %v and:\n%s", text, err, got)
		}
	}
}
