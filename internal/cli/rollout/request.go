package rollout

import (
	"context"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) rolloutApproveCommand() *cobra.Command {
	return a.requestCommand(view.Approve, "approved", &cobra.Command{
		Short: "Start the stage that awaits approval, or go on past a stall, a halt or a rollback",
		Long: `Let a rollout go on that waits for a person.

A stage that awaits approval starts, and a stalled stage passes. A halted rollout accepts the failures so far and goes on.
One that was rolled back starts again from its first stage. An approval covers one step of one revision.

If it is the release's ramp that has stopped, that accepts its failures and goes on. NAME may be a generated release, such as fluent-bit.`,
	})
}

func (a *app) rolloutPromoteCommand() *cobra.Command {
	return a.requestCommand(view.Promote, "promoted", &cobra.Command{
		Short: "Offer all that waits to every cluster now, whatever its stage and window",
		Long: `Offer the newest revision to every cluster now, with any values and Secrets that were waiting for a window.

It skips stages, soaks, approvals, windows and freezes, and accepts the failures so far. It does not cover later changes.
If the newest revision was rolled back, this sends it out again.

It also ends a ramp, and frees the clusters that are held after a restore. NAME may be a generated release, such as fluent-bit.`,
	})
}

func (a *app) rolloutAbortCommand() *cobra.Command {
	return a.requestCommand(view.Abort, "aborted", &cobra.Command{
		Short: "Stop an unfinished rollout, and return its clusters to the stable revision",
		Long: `Stop an unfinished rollout. The clusters that took the revision return to the stable one now, whatever their windows.

The spec stays as it is, so this also works on a SyncedObject that is kept in Git. After a rollout is complete, use undo.`,
	})
}

// requestCommand completes the command for a request. done is the word that reports it.
func (a *app) requestCommand(request view.Request, done string, cmd *cobra.Command) *cobra.Command {
	cmd.Use, cmd.Example = request.Verb+" NAME", "  tenderctl rollout "+request.Verb+" -n stores pos"
	timeout := cmd.Flags().Duration("timeout", ops.DefaultRequestTimeout, "How long to wait for the hub to carry it out; 0 is for ever")
	dryRun := cmd.Flags().Bool("dry-run", false, "Change nothing, and say what it would do to how many clusters")
	reason := cmd.Flags().StringP("message", "m", "", "Why you do it, for the history")
	steer := func(ctx context.Context, f ops.Fleet, plan view.RequestPlan) error {
		if plan.Spec.Reason = *reason; *dryRun {
			done += " (dry run)"
		} else if err := f.Request(ctx, plan.Spec, *timeout); err != nil {
			return err
		}
		describe.Requested(a.Out, plan, done)
		return nil
	}
	onObject := func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) error {
		plan, err := f.PlanRequest(ctx, obj, request, *timeout)
		if err == nil {
			err = steer(ctx, f, plan)
		}
		return about("syncedobject/"+obj.Name, err)
	}
	return a.onSyncedObject(cmd, 0, onObject, func(ctx context.Context, f ops.Fleet, release string) error {
		plan, err := f.PlanRampRequest(ctx, release, request)
		if err == nil {
			err = steer(ctx, f, plan)
		}
		return about("release/"+release, err)
	})
}
