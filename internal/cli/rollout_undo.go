package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/view"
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
		PreRunE: func(*cobra.Command, []string) error { return checkDryRunOutput(o.output, o.dryRun) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.toRevision, "to-revision", "", "The number of the revision to return to")
	flags.StringVarP(&o.message, "message", "m", "", "Why you undo it, for the history")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Change nothing, and show which clusters would gain, change or lose which objects")
	flags.StringVarP(&o.output, "output", "o", "", "With --dry-run, yaml prints the SyncedObject instead, so that you can keep it in Git")
	flags.BoolVar(&o.wait, "wait", false, "Wait until the clusters have applied it, as sync --wait does")
	flags.DurationVar(&o.timeout, "timeout", defaultRolloutTimeout, "How long --wait waits before it gives up")
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, _ []string) error {
		return a.undo(ctx, f, obj, o)
	})
}

func (a *app) undo(ctx context.Context, f fleet, old *fleetv1.SyncedObject, o undoOptions) error {
	revisions, err := f.revisionsOf(ctx, old)
	if err != nil {
		return err
	}
	target, err := undoTarget(revisions, o.toRevision)
	if err != nil {
		return err
	}
	content, err := revision.Content(target)
	if err != nil {
		return err
	}
	obj, number, atOnce := old.DeepCopy(), target.Spec.Number, revisions.OnceComplete(target.Spec.Hash)
	obj.Spec = revision.Merge(content, old.Spec)
	cause := fmt.Sprint("undo to revision ", number)
	if o.message != "" {
		cause += ": " + o.message
	}
	metav1.SetMetaDataAnnotation(&obj.ObjectMeta, fleetv1.ChangeCauseAnnotation, cause)
	copyChart(obj, target)
	if err := render.Validate(obj); err != nil {
		return fmt.Errorf("revision %d cannot be restored: %w", number, err)
	}
	if o.dryRun {
		if o.output == "" {
			fmt.Fprintf(a.Out, "This would restore revision %d.\n\n", number)
		}
		return a.previewSync(ctx, f, old, obj, syncOptions{output: o.output, message: cause, now: atOnce})
	}

	if err := checkEditable(old); err != nil {
		if gitOpsOwner(old) != "" && old.Status.Rollout != nil && old.Status.Rollout.Phase != fleetv1.RolloutComplete {
			err = fmt.Errorf("%w; `tenderctl rollout abort` needs no commit", err)
		}
		return err
	}
	if err := f.saveUndo(ctx, old, obj); err != nil {
		return fmt.Errorf("syncedobject/%s: %w", obj.Name, err)
	}
	if err := f.handBackFields(ctx, obj, applierOf(old)); err != nil {
		a.warnf("the next server-side apply of syncedobject/%s may need --force-conflicts: %v", obj.Name, err)
	}
	selected, err := f.countSelected(ctx, render.Parse(obj))
	if err != nil {
		a.warnf("its Clusters cannot be listed: %v", err)
		fmt.Fprintf(a.Out, "syncedobject/%s has the content of revision %d again\n", obj.Name, number)
	} else {
		fmt.Fprintf(a.Out, "syncedobject/%s has the content of revision %d again, for %s\n", obj.Name, number, counted(selected, "cluster"))
	}

	switch {
	case obj.Spec.Paused:
		a.warnf("it is paused, so no cluster changes until you run `tenderctl sync -n %s %s --paused=false`; add --now to skip any stages",
			f.namespace, obj.Name)
	case atOnce:
		if err := a.promoteSaved(ctx, f, obj); err != nil {
			return err
		}
	default:
		fmt.Fprintf(a.Out, "Revision %d never completed a rollout, so its content is rolled out like any other edit.\n", number)
	}
	if o.wait {
		return a.waitForRollout(ctx, f, obj, o.timeout)
	}
	return nil
}

// copyChart gives a SyncedObject the chart's name and version that another object has, or none.
func copyChart(to *fleetv1.SyncedObject, from metav1.Object) {
	delete(to.Annotations, fleetv1.ChartAnnotation)
	if chart := from.GetAnnotations()[fleetv1.ChartAnnotation]; chart != "" {
		metav1.SetMetaDataAnnotation(&to.ObjectMeta, fleetv1.ChartAnnotation, chart)
	}
}

// undoTarget returns the revision that --to-revision names, or the default one. It fails if the spec has that content.
func undoTarget(revisions view.Revisions, argument string) (target *fleetv1.SyncedObjectRevision, err error) {
	obj := revisions.SyncedObject
	if argument != "" {
		target, err = findRevision(revisions, argument)
	} else if target, err = revisions.Previous(); err != nil {
		err = fmt.Errorf("syncedobject/%s cannot be undone: %w", obj.Name, err)
	}
	if err == nil && target.Spec.Hash == revision.Hash(&obj.Spec) {
		err = fmt.Errorf("syncedobject/%s has the content of revision %d already: see `tenderctl rollout status`, or name another with --to-revision",
			obj.Name, target.Spec.Number)
	}
	return target, err
}
