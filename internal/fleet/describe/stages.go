package describe

import (
	"fmt"
	"io"
	"slices"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func writeStages(w io.Writer, p *ops.StagePreview) {
	fmt.Fprintf(w, "%s goes through the stages of the RolloutStrategy %s:\n", p.Subject, p.Strategy.Name)
	groups, _ := p.Strategy.Assign(p.Members, nil)
	rows, uncounted := [][]string{{"STAGE", "CLUSTERS", "APPROVAL", "SOAK", "NAMES"}}, false
	for i, group := range groups {
		stage, size, approval, soak := p.Strategy.Stages[i], fmt.Sprint(len(group.Counted)), "-", "-"
		if len(group.Uncounted) > 0 {
			size, uncounted = fmt.Sprintf("%s (+%d)", size, len(group.Uncounted)), true
		}
		if stage.Approval {
			approval = "needed"
		}
		if stage.Soak > 0 {
			soak = config.FormatDuration(stage.Soak)
		}
		var names []string
		for _, member := range slices.Concat(group.Counted, group.Uncounted) {
			names = append(names, member.Name)
		}
		slices.Sort(names)
		const maxNames = 5
		rows = append(rows, []string{stage.Name, size, approval, soak, display.SomeNames(names, maxNames)})
	}
	if display.WriteTable(w, rows); uncounted {
		fmt.Fprintln(w, "The clusters in brackets are paused, held, outranked or have never joined. A stage that has only those needs an approval to pass.")
	}
	switch {
	case p.Closed > 0:
		fmt.Fprintf(w, "Windows and freezes keep %d of %s from changing now. The next to change is %s.\n",
			p.Closed, display.Counted(len(p.Members), "cluster"), p.Next.WhyClosed)
	case p.Strategy.HasWindows() && p.UnknownZone == 0:
		fmt.Fprintln(w, "Each cluster changes only inside its window and outside freezes. None of them would have to wait now.")
	}
	if p.UnknownZone > 0 {
		fmt.Fprintf(w, "An unknown spec.timeZone holds the change on %s.\n", display.Counted(p.UnknownZone, "cluster"))
	}
	fmt.Fprintln(w)
}
