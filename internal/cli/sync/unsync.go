package sync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/change"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func (a *app) unsyncCommand() *cobra.Command {
	var (
		dryRun, wait bool
		timeout      time.Duration
	)
	cmd := &cobra.Command{
		Use:   "unsync NAME",
		Short: "Delete a SyncedObject, and its objects on the clusters",
		Long: `Delete a SyncedObject, and have its clusters remove its objects. An offline cluster does so when it reconnects.

Where another SyncedObject of the release selects a cluster, that one takes over instead. Namespaces, CRDs and
PersistentVolumeClaims stay unless they are annotated tenderfleet.io/prune: "true".

To delete a SyncedObject and leave its objects running, use kubectl delete while its deletionPolicy is Orphan.`,
		Example: `  tenderctl unsync -n stores pos --dry-run
  tenderctl unsync -n stores pos --wait`,
		Args: func(_ *cobra.Command, names []string) error {
			if len(names) != 1 {
				return errors.New("name one SyncedObject: tenderctl unsync NAME")
			}
			return nil
		},
		ValidArgsFunction: a.CompleteNames(fleetv1.SyncedObjectKind, ""),
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, obj := cmd.Context(), &fleetv1.SyncedObject{}
			f, err := a.Fleet()
			if err != nil {
				return err
			}
			if err := f.Find(ctx, names[0], obj); err != nil {
				return err
			}
			if dryRun {
				preview, err := f.PreviewUnsync(ctx, obj)
				return change.ShowPreview(a.Env, preview, err)
			}
			if err := f.Unsync(ctx, obj); err != nil {
				return err
			}
			fmt.Fprintf(a.Out, "syncedobject/%s deleted: its clusters remove its objects, unless another supplies release %s\n", obj.Name, obj.ReleaseName())
			if wait {
				return a.waitForRemoval(ctx, f, obj, timeout)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Change nothing, and show which clusters would lose which objects")
	cmd.Flags().BoolVar(&wait, "wait", false, "Wait until it is gone from the hub and from every connected cluster")
	cmd.Flags().DurationVar(&timeout, "timeout", command.DefaultRolloutTimeout, "How long --wait waits before it gives up")
	return cmd
}

func (a *app) waitForRemoval(ctx context.Context, f ops.Fleet, removed *fleetv1.SyncedObject, timeout time.Duration) error {
	line, total := &display.ProgressLine{Out: a.Out}, 1
	defer line.Finish()
	return f.AwaitRemoval(ctx, removed, timeout, func(connected, offline int) {
		total = max(total, connected+offline)
		text := display.Counted(connected, "connected cluster") + " to go"
		if offline > 0 {
			text += fmt.Sprintf(", and %d offline", offline)
		}
		line.Show(total-connected-offline, total, text)
	})
}
