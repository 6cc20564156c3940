package ops

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenderfleet/tender/internal/fleet/view"
)

func TestAnEarlierRollbackEndsAWatchOnlyAfterTheRamp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var earlier earlierStop
		rolledBack := errors.New("revision 2 was rolled back")
		// The ramp shows only after the watch has begun.
		for i, ramp := range []*view.Ramp{nil, {Trying: 1, Waiting: 2}, {Trying: 2}, nil} {
			if done, err := earlier.followRamp(view.Release{Ramp: ramp}, rolledBack); done || err != nil {
				t.Fatalf("the watch ends at step %d: %v", i, err)
			}
			time.Sleep(time.Minute)
		}
		if done, err := earlier.followRamp(view.Release{}, rolledBack); !done || !errors.Is(err, rolledBack) {
			t.Errorf("after the ramp, got %t and %v", done, err)
		}
	})
}
