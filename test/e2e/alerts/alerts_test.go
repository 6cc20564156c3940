// Package alerts_test runs the sample alert rules and scrape configuration with the real Prometheus.
package alerts_test

import (
	"os/exec"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func TestEachAlertFiresOnItsFaultAlone(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		harness.Unavailable(t, "promtool is not on PATH: install Debian's package prometheus")
	}
	out := harness.Run(t, nil, "", promtool, "test", "rules", "testdata/faults.yaml")
	if out.Code != 0 {
		t.Errorf("%s%s", out.Stdout, out.Stderr)
	}
}
