package rollout

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/change"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

type undoOptions struct {
	toRevision, message, output string
	dryRun, wait                bool
	timeout                     time.Duration
}

func (a *app) rolloutUndoCommand() *cobra.Command {
	var o undoOptions
	cmd := &cobra.Command{
		Use:   "undo NAME [--to-revision N]",
		Short: "Put an earlier revision's content back in a SyncedObject",
		Long: `Put the objects, selector and options of an earlier revision back in the spec, which makes a new revision.
The clusters prune any object that the earlier revision does not have. Values and Secrets are today's.

By default it returns to the stable revision while a rollout is unfinished, and otherwise to the one that was stable before.
Content that has completed a rollout before goes to every cluster at once. Any other goes through the stages.`,
		Example: `  tenderctl rollout undo -n stores pos --wait
  tenderctl rollout undo -n stores pos --to-revision 3 --dry-run`,
		PreRunE: func(*cobra.Command, []string) error { return command.CheckDryRunOutput(o.output, o.dryRun) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.toRevision, "to-revision", "", "The number of the revision to return to")
	flags.StringVarP(&o.message, "message", "m", "", "Why you undo it, for the history")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Change nothing, and show which clusters would gain, change or lose which objects")
	flags.StringVarP(&o.output, "output", "o", "", "With --dry-run, yaml prints the SyncedObject instead, so that you can keep it in Git")
	flags.BoolVar(&o.wait, "wait", false, "Wait until the clusters have applied it, as sync --wait does")
	flags.DurationVar(&o.timeout, "timeout", command.DefaultRolloutTimeout, "How long --wait waits before it gives up")
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) error {
		return a.undo(ctx, f, obj, o)
	}, nil)
}

func (a *app) undo(ctx context.Context, f ops.Fleet, old *fleetv1.SyncedObject, o undoOptions) error {
	undo, err := f.PlanUndo(ctx, old, o.toRevision, o.message)
	switch {
	case err != nil:
		return err
	case o.output != "":
		return change.PrintEdit(ctx, a.Env, f, undo.Edit, undo.Cause)
	case o.dryRun:
		describe.UndoPlan(a.Out, undo)
		preview, err := f.PreviewUndo(ctx, undo)
		return change.ShowPreview(a.Env, preview, err)
	}
	undone, err := f.Undo(ctx, undo)
	if undone != nil {
		describe.Undone(a.Out, undone)
		a.WarnAll(undone.Warnings)
	}
	if err != nil || !o.wait {
		return err
	}
	return change.WaitForRollout(ctx, a.Env, f, undo.New, o.timeout)
}
