package rollout

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func (a *app) rolloutDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff NAME [A [B]]",
		Short: "Compare two revisions of a SyncedObject",
		Long: `Print the difference between two revisions: their selectors, their options and each of their objects.

With no number, it shows what the newest revision changes, from the last one before it that completed its rollout.
With A, it compares revision A with the newest. With A and B, it compares those two.

The values of Secrets are masked, and ${cluster...} is not filled in.`,
		Example: "  tenderctl rollout diff -n stores pos\n  tenderctl rollout diff -n stores pos 3 5",
	}
	return a.onSyncedObject(cmd, 2, func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, numbers []string) error {
		revisions, err := f.RevisionsOf(ctx, obj)
		if err != nil {
			return err
		}
		from, to, err := ops.ChooseComparison(revisions, numbers)
		if err != nil {
			return err
		}
		if len(numbers) < 2 && to.Spec.Hash != revision.Hash(obj.Resolved()) {
			a.Warnf("the spec has an edit that is not shown, because it is invalid or the hub has not recorded it yet")
		}
		text, err := ops.DiffRevisions(ctx, obj, from, to)
		switch {
		case err != nil:
			return err
		case from == nil:
			fmt.Fprintf(a.Out, "Revision %d, which has none before it:\n%s", to.Spec.Number, display.Printable(text))
		case text == "":
			fmt.Fprintf(a.ErrOut, "Revisions %d and %d have the same objects, selector and options.\n", from.Spec.Number, to.Spec.Number)
		default:
			fmt.Fprintf(a.Out, "From revision %d to revision %d:\n%s", from.Spec.Number, to.Spec.Number, display.Printable(text))
		}
		return nil
	}, nil)
}
