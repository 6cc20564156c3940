package harness_test

import (
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func TestManagerStartsAndStops(t *testing.T) {
	m := harness.StartHub(t).StartManager(t)
	if code := m.Stop(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
}
