package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config"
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
to the newest revision that was in force and whose values differ from the ConfigMap's.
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
			return revision.File == live.digest || a.haveSameValues(revision.Text, live.text)
		})
		if err != nil {
			return "", err
		}
		// A skipped revision may be the one that the user means.
		if i := slices.IndexFunc(recorded.Damaged, func(number int) bool { return number > revision.Number }); len(args) == 0 && i >= 0 {
			return "", fmt.Errorf("revision %d is damaged: name the revision to go back to, such as %d", recorded.Damaged[i], revision.Number)
		}
		text, err := a.upgradedText(revision)
		if err != nil {
			return "", fmt.Errorf("release %s wrote it, and for release %s, %w", revision.Release, version.String(),
				invalidConfigFile(fmt.Sprint("revision ", revision.Number), err))
		}
		fmt.Fprintf(a.ErrOut, "Going back to revision %d, of %s.\n", revision.Number, formatTime(revision.Time))
		if revision.Undone != "" {
			a.warnf("revision %d was undone because it harmed the fleet, and may be undone again", revision.Number)
		}
		return text, nil
	}
}

func (a *app) haveSameValues(text, other string) bool {
	first, firstErr := a.loader.Load([]byte(text))
	second, secondErr := a.loader.Load([]byte(other))
	return firstErr == nil && secondErr == nil && config.Hash(first.Config) == config.Hash(second.Config)
}

// upgradedText returns a revision's text for this release. One that was written for this release comes back unchanged.
func (a *app) upgradedText(revision history.Revision) (string, error) {
	loaded, err := a.loader.Load([]byte(revision.Text))
	if err != nil || revision.Release == version.String() && loaded.From == loaded.Config.APIVersion {
		return revision.Text, err
	}
	text, warnings, err := a.loader.Merge([]byte(revision.Text), nil)
	a.warnAll(warnings)
	return string(text), err
}
