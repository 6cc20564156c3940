package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/version"
)

func (a *app) configRollbackCommand() *cobra.Command {
	var options editOptions
	cmd := &cobra.Command{
		Use:   "rollback [N]",
		Short: "Put an earlier revision of the configuration back",
		Long: `Put the text of revision N back in the ConfigMap, comments included.

Without N, it takes back the last edit, even one that was rejected or undone: it returns
to the newest revision that was in force and whose text differs from the ConfigMap's.
A revision from another release is upgraded, and one that this release finds invalid is refused.
` + editHelp,
		Example: "  tenderctl config rollback\n  tenderctl config rollback 3 --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.editConfig(cmd.Context(), options, a.restoreRevision(args))
		},
	}
	options.addFlags(cmd)
	return cmd
}

// restoreRevision returns the edit that goes back to the revision in args, or else to the previous one.
func (a *app) restoreRevision(args []string) textEdit {
	return func(ctx context.Context, hub client.Reader, live *liveConfig) (string, error) {
		recorded, err := a.readConfigHistory(ctx, hub)
		if err != nil {
			return "", err
		}
		revision, err := recorded.chosenOrPrevious(args, func(revision history.Revision) bool {
			text, _, err := a.upgradedText(revision)
			return revision.File == live.digest || err == nil && text == live.text
		})
		if err != nil {
			return "", err
		}
		// The damaged revision may be the one that the user means.
		if i := slices.IndexFunc(recorded.Damaged, func(number int) bool { return number > revision.Number }); len(args) == 0 && i >= 0 {
			return "", fmt.Errorf("revision %d is damaged: name the revision to go back to, such as %d", recorded.Damaged[i], revision.Number)
		}
		text, warnings, err := a.upgradedText(revision)
		if err != nil {
			return "", fmt.Errorf("release %s wrote it, and for release %s, %w", revision.Release, version.String(),
				invalidConfigFile(fmt.Sprint("revision ", revision.Number), err))
		}
		fmt.Fprintf(a.ErrOut, "Going back to revision %d, of %s.\n", revision.Number, formatTime(revision.Time))
		a.warnAll(warnings)
		if revision.Undone != "" {
			a.warnf("revision %d was undone because it harmed the fleet, and may be undone again", revision.Number)
		}
		return text, nil
	}
}

// upgradedText returns a revision's text for this release. One that was written for this release comes back unchanged.
func (a *app) upgradedText(revision history.Revision) (text string, warnings []string, err error) {
	loaded, err := a.loader.Load([]byte(revision.Text))
	if err != nil || revision.Release == version.String() && loaded.From == loaded.Config.APIVersion {
		return revision.Text, nil, err
	}
	merged, warnings, err := a.loader.Merge([]byte(revision.Text), nil)
	return string(merged), warnings, err
}
