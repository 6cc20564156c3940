package fleetdiff_test

import (
	"testing"

	"github.com/tenderfleet/tender/internal/fleetview/fleetdiff"
)

func TestUnifiedDiff(t *testing.T) {
	const want = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+c\n"
	if got := fleetdiff.Unified("f", "a\nb", "a\nc\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
	if got := fleetdiff.Unified("f", "a\n", "a\n"); got != "" {
		t.Errorf("for no change:\n%s", got)
	}
}
