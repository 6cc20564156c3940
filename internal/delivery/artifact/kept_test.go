package artifact_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestTheEntryOfAKeptRelease(t *testing.T) {
	for _, test := range []struct {
		action plan.Action
		// Each of the counts is over the entry's two objects.
		createOnly, suspended int
	}{{action: plan.Pin}, {action: plan.Keep, createOnly: 2, suspended: 2}, {action: plan.KeepOrInstall, createOnly: 2}} {
		decision := plan.Decision{Release: "pos", Action: test.action, Content: fixture.Render(fixture.Source("pos")).Content}
		set := fixture.Index([]plan.Decision{decision}, fixture.Credentials(), false)
		index := unpack(t, artifact.NewBuilder().Index(set))
		if strings.Count(index, "IfNotPresent") != test.createOnly || strings.Count(index, "suspend: true") != test.suspended ||
			strings.Contains(index, set.Releases[0].Digest) != (test.suspended == 0) {
			t.Errorf("%+v: got\n%s", test, index)
		}
	}
}
