package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

func TestAnErrorGivesTheLineOfAValueAndNotTheValue(t *testing.T) {
	const header = "# A Secret\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n"
	for _, last := range []string{
		"stringData: {password: *hunter2}",
		"stringData: {password: !!int hunter2}",
		"stringData: {password: !!binary hunter2!}",
		"stringData: {password: {{hunter2}}}",
		"stringData: {password: @hunter2}",
		"  annotations: {stringData: {password: hunter2}}",
		"  labels: {a: [hunter2]}",
	} {
		_, err := manifest.Parse(&fleetv1.SyncedObjectSpec{Manifests: header + last + "\n"})
		if got := fmt.Sprint(err); !strings.Contains(got, "line 7: ") || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", last, got)
		}
	}
}
