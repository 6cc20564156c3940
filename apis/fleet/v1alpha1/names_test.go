package v1alpha1_test

import (
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// These are the names of clusters and accounts that exist: another result would create second ones.
func TestExternalNamesNeverChange(t *testing.T) {
	for _, c := range []struct {
		namespace, cluster string
		limit              int
		want               string
	}{
		{"stores", "back-office", 40, "back-office-e3faf91bfc"},
		{"factories", "back-office", 40, "back-office-7a3e44f966"},
		{"stores", "42.eu", 30, "c42-eu-2c0a48d27d"},
		{"stores", "abcdefghijklmnopqr-" + strings.Repeat("s", 44), 30, "abcdefghijklmnopqr-4864827c1b"},
	} {
		if got := fleetv1.ExternalName(c.namespace, c.cluster, c.limit); got != c.want {
			t.Errorf("%s/%s: got %s, want %s", c.namespace, c.cluster, got, c.want)
		}
	}
}
