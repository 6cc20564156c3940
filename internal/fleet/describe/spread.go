package describe

import (
	"fmt"
	"io"

	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// Spreads writes a line for each way in which a release's change reaches its clusters.
func Spreads(w io.Writer, spreads []*ops.Spread) {
	for _, s := range spreads {
		fmt.Fprintf(w, "Release %s %s\n", display.OneLine(s.Release), display.OneLine(spread(s)))
	}
}

func spread(s *ops.Spread) string {
	count, names := display.Counted(len(s.Clusters), "cluster"), display.SomeNames(s.Clusters, display.MaxNamesShown)
	how := "at once"
	switch s.Way {
	case ops.Held:
		return fmt.Sprintf("is held on %s: %s", count, names)
	case ops.Orphaned:
		return fmt.Sprintf("stops selecting %s, where its objects stay: %s", count, names)
	case ops.Removed:
		return fmt.Sprintf("stops selecting %s, where its objects are deleted: %s", count, names)
	case ops.InStages:
		how = "in the stages of the RolloutStrategy " + s.Strategy
	case ops.ByRamp:
		how = ByRamp(s.Rounds)
	case ops.AtOnce:
		if s.MaxConcurrent > 0 {
			how = "with no stages and no ramp"
		}
	}
	if s.MaxConcurrent > 0 {
		how += fmt.Sprintf(", at most %d at a time", s.MaxConcurrent)
	}
	if s.Windows {
		how += ", as far as windows and freezes allow"
	}
	return fmt.Sprintf("changes on %s %s.", count, how)
}

// ByRamp is a text such as "by a ramp, in about 11 rounds". With no rounds, none of the clusters is connected.
func ByRamp(rounds int) string {
	if rounds == 0 {
		return "by a ramp, which starts when one is connected"
	}
	return "by a ramp, in about " + display.Counted(rounds, "round")
}
