package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/version"
)

func (a *app) configRollbackCommand() *cobra.Command {
	var options editOptions
	cmd := &cobra.Command{
		Use:   "rollback [N]",
		Short: "Put an earlier revision of the configuration back",
		Long: `Put the text of revision N back in the ConfigMap, comments included.

Without N, it takes back the last edit, even one that was rejected or undone, and each
further rollback takes back the edit before. It skips what was undone or taken back already.
A revision from another release is upgraded, and one that this release finds invalid is refused.
` + editHelp,
		Example: "  tenderctl config rollback\n  tenderctl config rollback 3 --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			live, recorded, err := a.fetchConfigHistory(cmd.Context())
			if err != nil {
				return err
			}
			// A revision is put back whole, so this command needs to know no more of the manager's plugins than their names.
			own := a.Loader
			inForce, _ := history.LastInForce(recorded.Revisions)
			a.Loader = own.WithPluginsOf(inForce.Text).WithPluginsOf(live.leaderText())
			text, err := a.textToRestore(args, live, recorded)
			if err != nil {
				return fmt.Errorf("nothing was changed:\n%w", err)
			}
			for _, name := range own.ForeignPlugins(inForce.Text) {
				if !slices.Contains(own.ForeignPlugins(text), name) {
					return fmt.Errorf("nothing was changed: that would drop the section of the plugin %[1]s, which this tenderctl lacks; "+
						"use the tenderctl that was built with it, or remove it with `tenderctl config set plugins.%[1]s=null`", name)
				}
			}
			options.base = live.digest
			return a.editConfig(cmd.Context(), options, replaceText(text))
		},
	}
	options.addFlags(cmd)
	return cmd
}

// textToRestore returns the text of the revision in args, or else of the last good one.
func (a *app) textToRestore(args []string, live *liveConfig, recorded configHistory) (string, error) {
	if len(args) == 0 {
		number, err := a.lastGoodRevision(live, recorded)
		if err != nil {
			return "", err
		}
		args = []string{strconv.Itoa(number)}
	}
	revision, err := recorded.find(args[0])
	if err != nil {
		return "", err
	}
	text, warnings, err := a.upgradedText(revision)
	if err != nil {
		return "", fmt.Errorf("release %s wrote it, and for release %s, %w", revision.Release, version.String(),
			command.InvalidConfigFile(fmt.Sprint("revision ", revision.Number), err))
	}
	fmt.Fprintf(a.ErrOut, "Going back to revision %d, of %s.\n", revision.Number, display.FormatTime(revision.Time))
	a.WarnAll(warnings)
	if revision.Undone != "" {
		a.Warnf("revision %d may be undone again: %s", revision.Number, display.Printable(revision.Undone))
	}
	return text, nil
}

// lastGoodRevision returns the number of the last good revision before the ConfigMap's text.
func (a *app) lastGoodRevision(live *liveConfig, recorded configHistory) (int, error) {
	if len(recorded.Revisions) == 0 {
		return 0, errNoRevisions
	}
	// A rollback writes the upgraded text, so that is what identifies a revision. One that was too large to keep has its digest only.
	texts := map[int]string{}
	for _, revision := range recorded.Revisions {
		text, _, _ := a.upgradedText(revision)
		texts[revision.Number] = cmp.Or(text, revision.File)
	}
	lineage := history.Lineage(recorded.Revisions, func(revision history.Revision) string { return texts[revision.Number] })
	current := slices.IndexFunc(lineage, func(revision history.Revision) bool {
		return revision.File == live.digest || texts[revision.Number] == live.text
	})
	// A return to an earlier text that the leader has rejected took nothing back.
	leader, _ := live.leader()
	rejected := leader.File == live.digest && leader.Rejection != ""
	if current >= 0 && (!rejected || current == len(lineage)-1) {
		lineage = lineage[:current]
	}
	if len(lineage) == 0 {
		return 0, errNoEarlierRevision
	}
	good := lineage[len(lineage)-1].Number
	// The damaged revision may be the one that the user means.
	if i := slices.IndexFunc(recorded.Damaged, func(number int) bool { return number > good }); i >= 0 {
		return 0, fmt.Errorf("revision %d is damaged: name the revision to go back to, such as %d", recorded.Damaged[i], good)
	}
	return good, nil
}

// upgradedText returns a revision's text for this release. One that was written for this release comes back unchanged.
func (a *app) upgradedText(revision history.Revision) (text string, warnings []string, err error) {
	loaded, err := a.Loader.Load([]byte(revision.Text))
	if err != nil {
		return revision.Text, nil, err
	}
	// Writing out every field would invent a section for each plugin that this tenderctl knows only by its name.
	if loaded.From == loaded.Config.APIVersion && (revision.Release == version.String() || a.Loader.HasForeignPlugins()) {
		return revision.Text, nil, nil
	}
	merged, warnings, err := a.Loader.Merge([]byte(revision.Text), nil)
	return string(merged), warnings, err
}
