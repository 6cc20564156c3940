// Package alerts_test has Prometheus evaluate the sample alert rules.
package alerts_test

import (
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func TestEachAlertFiresOnItsFaultAlone(t *testing.T) {
	out := harness.Run(t, nil, "", harness.Tool(t, "prometheus", "promtool"), "test", "rules", "testdata/faults.yaml")
	if out.Code != 0 {
		t.Errorf("%s%s", out.Stdout, out.Stderr)
	}
}
