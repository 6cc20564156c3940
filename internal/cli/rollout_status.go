package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) rolloutStatusCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "status NAME [--watch]",
		Short: "Show how far a rollout has come, what it waits for, and what you can do next",
		Long: `Show the rollout of a SyncedObject's newest revision: each stage, the clusters that fail or wait, and the next step.
In a stage's bar, # is applied and ! is failed.

With --watch, it follows the rollout to its end. It exits with 0 when that is complete, and with 1 when it is halted, rolled
back or paused, or its strategy is missing or invalid. Without a strategy, it ends as sync --wait does.`,
		Example: "  tenderctl rollout status -n stores pos --watch",
	}
	addReportFormat(cmd, &output)
	watch := cmd.Flags().BoolP("watch", "w", false, "Print the status again whenever it changes, until the rollout ends")
	timeout := cmd.Flags().Duration("timeout", 0, "How long --watch waits before it gives up; 0 is for ever")
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, _ []string) (err error) {
		// `kubectl rollout status --timeout` waits. A pipeline that is written that way must not pass at once.
		if cmd.Flags().Changed("timeout") && !*watch {
			return errors.New("--timeout limits how long --watch waits: add --watch")
		}
		if *watch {
			err = a.watchRollout(ctx, f, obj, output, *timeout)
		} else {
			err = a.showRollout(ctx, f, obj, output)
		}
		if err != nil {
			return fmt.Errorf("syncedobject/%s: %w", obj.Name, err)
		}
		return nil
	})
}

func (a *app) showRollout(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, output string) error {
	// The command often follows an edit at once, and the hub needs a moment for that.
	const observeTimeout = 5 * time.Second
	waiting, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	// If the wait fails, obj is as it was last read, and describeRollout says what is wrong with it.
	_ = f.pollUnedited(waiting, obj, func() (bool, error) {
		_, err := view.RolloutOf(obj)
		return !errors.Is(err, view.ErrNotObserved), nil
	})
	text, fresh, err := f.describeRollout(ctx, f, obj, output)
	defer a.warnAll(fresh.Warnings())
	if errors.Is(err, view.ErrNotObserved) {
		return fmt.Errorf("%w: check that the manager runs", err)
	}
	fmt.Fprint(a.Out, text)
	return err
}

// describeRollout returns a rollout's status as it is to be printed, and whether it is stale. It reads the Clusters from clusterReader.
func (f fleet) describeRollout(
	ctx context.Context, clusterReader client.Reader, obj *fleetv1.SyncedObject, output string,
) (string, freshness.Report, error) {
	var clusters fleetv1.ClusterList
	if err := clusterReader.List(ctx, &clusters, client.InNamespace(f.namespace)); err != nil {
		return "", freshness.Report{}, err
	}
	fresh := f.checkFreshness(ctx, clusters.Items, nil)
	current, err := view.RolloutOf(obj)
	if err != nil {
		return "", fresh, err
	}
	strategy, err := f.strategyOf(ctx, obj)
	if err != nil && !isUnreadable(err) {
		return "", fresh, err
	}
	view.AddPendingOffers(clusters.Items, []fleetv1.SyncedObject{*obj})
	var text bytes.Buffer
	report := reportRolloutStatus(obj, current, strategy, clusters.Items)
	report.Report = fresh
	if output != "" {
		err := writeData(&text, output, report)
		return text.String(), fresh, err
	}
	report.write(&text)
	return text.String(), fresh, nil
}

// watchRollout prints a rollout's status whenever it changes, until the rollout ends. After an edit, it follows the new revision.
func (a *app) watchRollout(ctx context.Context, f fleet, watched *fleetv1.SyncedObject, output string, timeout time.Duration) error {
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	shown, observed, judge := "", false, newRolloutJudge(f, watched)
	err := a.follow(waiting, f, watchedKinds{watched, &fleetv1.Cluster{}}, func(cached client.Reader) (bool, error) {
		obj := &fleetv1.SyncedObject{}
		if err := cached.Get(waiting, f.key(watched.Name), obj); apierrors.IsNotFound(err) {
			return true, errDeletedMeanwhile
		} else if err != nil {
			return true, err
		}
		text, fresh, err := f.describeRollout(waiting, cached, obj, output)
		unobserved := errors.Is(err, view.ErrNotObserved)
		if err != nil && !unobserved || waiting.Err() != nil {
			return true, cmp.Or(err, waiting.Err())
		}
		observed = observed || !unobserved
		if text = withWarnings(text, output, fresh); text != shown && (!unobserved || len(fresh.Stale) > 0) {
			a.redraw(text, output, "run it without --watch", shown == "")
			shown = text
		}
		if unobserved {
			return false, errRecheck
		}
		verdict, err := judge.judge(waiting, obj)
		if err == nil && !verdict.done && verdict.failure == nil {
			err = errRecheck // A manager that dies changes no status.
		}
		return verdict.done, cmp.Or(err, verdict.failure)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the watch was interrupted, and the rollout goes on")
	case err != nil && waiting.Err() != nil && !observed:
		return fmt.Errorf("%w: check that the manager runs", view.ErrNotObserved)
	case err != nil && waiting.Err() != nil:
		return fmt.Errorf("the rollout has not ended after %s, and goes on", timeout)
	}
	return err
}
