// Package describe puts into words those values of fleet/ops that several commands, or the dashboard too, show.
package describe

import (
	"fmt"
	"io"
	"strings"

	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// Preview writes the changes on the clusters, and the stages that they go through.
func Preview(w io.Writer, p *ops.Preview) {
	if p.Skips != "" {
		fmt.Fprintf(w, "It would be promoted, and so skip the stages and windows of the RolloutStrategy %s.\n\n", p.Skips)
	}
	writeGroups(w, p.Groups)
	for _, alike := range p.Alike {
		fmt.Fprintln(w, display.SomeNames(alike.Clusters, display.MaxNamesShown))
		for _, change := range alike.Changes {
			fmt.Fprintf(w, "  release %s\n", change.Release)
			for _, line := range change.Lines() {
				fmt.Fprintf(w, "    %s\n", display.OneLine(line))
			}
		}
		fmt.Fprintln(w)
	}
	for _, note := range p.Secrets {
		fmt.Fprintf(w, "Note that %s.\n\n", display.OneLine(note))
	}
	for _, stages := range p.Stages {
		writeStages(w, stages)
	}
}

// Affected is a text such as "2 of 5 clusters in namespace stores".
func Affected(p *ops.Preview) string {
	return fmt.Sprintf("%d of %s in namespace %s", p.Affected, display.Counted(p.Clusters, "cluster"), display.OneLine(p.Namespace))
}

// writeGroups prints the diffs of each group. All that is no diff is a comment.
func writeGroups(w io.Writer, groups []diff.Group) {
	comment := func(text ...string) { fmt.Fprintln(w, "#", display.OneLine(strings.Join(text, " "))) }
	for _, group := range groups {
		comment("Release", group.Release, "on", display.Counted(len(group.Clusters), "cluster")+":", display.SomeNames(group.Clusters, display.MaxNamesShown))
		if group.Held != "" {
			comment("It", group.Lines()[0])
		}
		for _, note := range group.Notes {
			comment("It", note+".")
		}
		if group.Placeholders {
			comment("Each cluster gets its own value in place of a ${cluster...}.")
		}
		for _, object := range group.Objects {
			if object.Diff == "" {
				comment(object.String())
			}
			fmt.Fprint(w, display.Printable(object.Diff))
		}
		fmt.Fprintln(w)
	}
}
