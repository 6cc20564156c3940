package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/manifests"
)

// configHistory is what `config history` prints.
type configHistory struct {
	// InForce is the number of the newest revision that was not undone, or 0.
	InForce int `json:"inForce"`
	// Revisions are oldest first.
	Revisions []history.Revision `json:"revisions"`
	// Damaged are the numbers of the revisions that cannot be read.
	Damaged []int `json:"damaged,omitempty"`
}

// fetchConfigHistory connects to the hub, and reads the configuration and its history.
func (a *app) fetchConfigHistory(ctx context.Context) (*liveConfig, configHistory, error) {
	hub, live, err := a.fetchLiveConfig(ctx)
	if err != nil {
		return nil, configHistory{}, err
	}
	configMap, err := configstatus.Get(ctx, hub, a.ManagerNamespace(), history.ConfigMap)
	if err != nil {
		return nil, configHistory{}, err
	}
	revisions, damaged := history.Of(configMap).Revisions()
	inForce, _ := history.LastInForce(revisions)
	return live, configHistory{InForce: inForce.Number, Revisions: append([]history.Revision{}, revisions...), Damaged: damaged}, nil
}

// find returns the revision that an argument names. It fails unless the revision has its text.
func (h configHistory) find(argument string) (history.Revision, error) {
	number, err := strconv.Atoi(argument)
	i := slices.IndexFunc(h.Revisions, func(revision history.Revision) bool { return revision.Number == number })
	switch {
	case err != nil:
		return history.Revision{}, fmt.Errorf("%q is not the number of a revision: `tenderctl config history` lists them", argument)
	case slices.Contains(h.Damaged, number):
		return history.Revision{}, fmt.Errorf("revision %d is damaged in ConfigMap %s", number, history.ConfigMap)
	case len(h.Revisions) == 0:
		return history.Revision{}, errNoRevisions
	case i < 0:
		return history.Revision{}, fmt.Errorf("there is no revision %d: the oldest that is kept is %d, and the newest is %d",
			number, h.Revisions[0].Number, h.Revisions[len(h.Revisions)-1].Number)
	case h.Revisions[i].Text == "":
		return history.Revision{}, fmt.Errorf("the text of revision %d was too large to keep", number)
	}
	return h.Revisions[i], nil
}

var (
	errNoRevisions       = errors.New("there are no revisions: the manager records the first one when it starts")
	errNoEarlierRevision = errors.New("the history has no earlier configuration that was in force: `tenderctl config history` lists what it has")
)

func (a *app) configHistoryCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the revisions of the configuration: who changed what, and when",
		Long: "List the configurations that have been in force, oldest first, however they were edited.\n" +
			"The manager keeps reload.historyLimit of them. With --output, each has its values and text, less any credentials.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			live, recorded, err := a.fetchConfigHistory(cmd.Context())
			if err != nil {
				return err
			}
			for _, number := range recorded.Damaged {
				a.Warnf("revision %d is damaged in ConfigMap %s, and is left out", number, history.ConfigMap)
			}
			for i, revision := range recorded.Revisions {
				recorded.Revisions[i] = revision.Masked()
			}
			switch {
			case output != "":
				return display.WriteData(a.Out, output, recorded)
			case len(recorded.Revisions) == 0:
				a.Warnf("%v", errNoRevisions)
			default:
				recorded.print(a.Out, live.probation())
			}
			return nil
		},
	}
	command.AddReportFormat(cmd, &output)
	return cmd
}

func (h configHistory) print(out io.Writer, probation configstatus.Probation) {
	rows := [][]string{{"REVISION", "TIME", "AUTHOR", "STATE", "CHANGES"}}
	for _, revision := range h.Revisions {
		state := "replaced"
		switch {
		case revision.Undone != "":
			state = "undone"
		case revision.Number == h.InForce && probation.File == revision.File && probation.Verdict == configstatus.Pending:
			state = "on probation"
		case revision.Number == h.InForce:
			state = "in force"
		}
		row := []string{strconv.Itoa(revision.Number), display.FormatTime(revision.Time), authorOf(revision), state}
		for _, line := range describeRevision(revision) {
			rows, row = append(rows, append(row, line)), make([]string, len(row))
		}
	}
	display.WriteTable(out, rows)
	for _, revision := range h.Revisions {
		if revision.Undone != "" {
			fmt.Fprintf(out, "\nRevision %d was undone:\n  %s\n", revision.Number, strings.ReplaceAll(display.Printable(revision.Undone), "\n", "\n  "))
		}
	}
}

func authorOf(revision history.Revision) string {
	if revision.Author == "" && revision.FieldManager != "" {
		return "(" + revision.FieldManager + ")"
	}
	return cmp.Or(revision.Author, "unknown")
}

// describeRevision returns at least one line about what a revision changed.
func describeRevision(revision history.Revision) []string {
	const maxValueLength = 60
	var lines []string
	if revision.Restores != 0 {
		lines = append(lines, fmt.Sprintf("the text of revision %d again", revision.Restores))
	}
	for _, change := range revision.Changes {
		lines = append(lines,
			fmt.Sprintf("%s: %s -> %s", change.Path, message.Shorten(change.Old, maxValueLength), message.Shorten(change.New, maxValueLength)))
	}
	switch {
	case len(lines) > 0:
		return lines
	case revision.Number == 1:
		return []string{"the first that was recorded"}
	case revision.Text == "":
		return []string{"too large to record"}
	}
	return []string{"no field changed"}
}

func (a *app) configDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff [A [B]]",
		Short: "Compare revisions of the configuration",
		Long: `Print the difference between two texts of the configuration, comments included.

With no argument, it shows the last edit: from the revision before it to the ConfigMap.
With A, it compares revision A with the ConfigMap. With A and B, it compares those revisions.`,
		Example: "  tenderctl config diff\n  tenderctl config diff 3 5",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			live, recorded, err := a.fetchConfigHistory(cmd.Context())
			if err != nil {
				return err
			}
			from, err := recorded.chosenOrPrevious(args, live.digest)
			if err != nil {
				return err
			}
			toName, toText := "ConfigMap "+manifests.ConfigMap, live.text
			if len(args) == 2 {
				to, err := recorded.find(args[1])
				if err != nil {
					return err
				}
				toName, toText = fmt.Sprint("revision ", to.Number), to.Text
			}
			text := diff.Config(from.Text, toText)
			if text == "" {
				fmt.Fprintf(a.ErrOut, "Revision %d and %s have the same text.\n", from.Number, toName)
				return nil
			}
			_, err = fmt.Fprintf(a.Out, "From revision %d to %s:\n%s", from.Number, toName, display.Printable(text))
			return err
		},
	}
}

// chosenOrPrevious returns the revision that the first argument names. With no argument, it returns the newest
// revision that was not undone and is not the current one.
func (h configHistory) chosenOrPrevious(args []string, currentFile string) (history.Revision, error) {
	if len(args) > 0 {
		return h.find(args[0])
	}
	if len(h.Revisions) == 0 {
		return history.Revision{}, errNoRevisions
	}
	for _, revision := range slices.Backward(h.Revisions) {
		if revision.Undone == "" && revision.File != currentFile {
			return h.find(strconv.Itoa(revision.Number))
		}
	}
	return history.Revision{}, errNoEarlierRevision
}
