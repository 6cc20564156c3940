package change

import (
	"context"
	"fmt"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// WaitForRollout is --wait. It shows the progress of one generation of a SyncedObject until the wait ends.
func WaitForRollout(ctx context.Context, env *command.Env, f ops.Fleet, obj *fleetv1.SyncedObject, timeout time.Duration) error {
	line := &display.ProgressLine{Out: env.Out}
	remark, err := f.AwaitRollout(ctx, obj, timeout, func(p ops.Progress) {
		text := describe.Counts(p.Counts)
		if p.Staged != nil {
			text = describe.RolloutOf(p.Staged, nil).CountsOf(p.Counts)
		}
		switch {
		case !p.Observed:
			text = "waiting for the hub"
		case p.Outdated:
			text, p.Counts = "waiting for the hub to count the clusters that it selects now", fleetv1.ClusterCounts{}
		case !p.Done && p.Counts.Offline > 0 && p.Counts.Offline == p.Counts.Targeted:
			text += ": waiting for one to connect"
		}
		switch {
		case p.Staged == nil || p.Staged.Stopped():
		case p.Staged.PromotedAt != nil && p.Staged.Reason == string(fleetv1.RolloutProgressing): // No stage holds anything back.
		case p.Staged.Phase == fleetv1.RolloutAwaitingApproval:
			text += fmt.Sprintf("; the stage %s awaits approval: tenderctl rollout approve -n %s %s", p.Staged.Stage, obj.Namespace, obj.Name)
		default:
			text += "; " + display.OneLine(p.Staged.Message)
		}
		line.Show(int(p.Counts.Applied), int(p.Counts.Targeted), text)
	})
	line.Finish()
	if remark != "" {
		fmt.Fprintln(env.Out, remark)
	}
	return err
}
