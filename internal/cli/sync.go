package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

const defaultRolloutTimeout = 10 * time.Minute

type syncOptions struct {
	spec                         specFlags
	files                        []string
	recursive, dryRun, wait, now bool
	output, message              string
	timeout                      time.Duration
}

func (a *app) syncCommand() *cobra.Command {
	var o syncOptions
	cmd := &cobra.Command{
		Use:   "sync NAME -f FILE... (--cluster C | --selector S | --all)",
		Short: "Deliver manifests to clusters",
		Long: `Create or update a SyncedObject that delivers the objects in some files to the clusters that it selects.

The files replace everything that it delivered before, so the clusters prune any object that is no longer in them.
When you update a SyncedObject, each flag that you leave out, including -f, keeps its current value.

Under a RolloutStrategy, a change goes through its stages and windows. --wait then follows the rollout: it exits with 0 when
that is complete, and with 1 when it is halted or rolled back, or the strategy is missing or invalid.

--namespace is the namespace of the Clusters on the hub. --target-namespace is where the objects go on the clusters.`,
		Example: `  tenderctl sync -n stores pos -f pos/ --all --dry-run
  kustomize build pos | tenderctl sync -n stores pos -f - --all --wait
  tenderctl sync -n stores pos-canary --release pos --priority 10 -f next/ --selector ring=canary
  tenderctl sync -n stores pos -f next/ --rollout-strategy shops -m "Add the loyalty card"
  tenderctl sync -n stores pos --paused`,
		ValidArgsFunction: func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(given) > 0 {
				return manifestExtensions(), cobra.ShellCompDirectiveFilterFileExt
			}
			return a.completeNames(fleetv1.SyncedObjectKind, "")(cmd, given, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(args); err != nil {
				return err
			}
			o.files = append(o.files, args[1:]...) // The shell expands -f *.yaml to one flag value and further arguments.
			return a.sync(cmd.Context(), args[0], o)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "A file or folder of manifests, or - for standard input")
	flags.BoolVarP(&o.recursive, "recursive", "R", false, "Also read the subfolders of each folder")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Change nothing, and show which clusters would gain, change or lose which objects")
	flags.StringVarP(&o.output, "output", "o", "", "With --dry-run, yaml prints the SyncedObject instead, so that you can keep it in Git")
	flags.BoolVar(&o.wait, "wait", false, "Wait until every connected cluster has applied it, and exit with 1 if one fails or any is held")
	flags.DurationVar(&o.timeout, "timeout", defaultRolloutTimeout, "How long --wait waits before it gives up")
	flags.StringVarP(&o.message, "message", "m", "", "Why you make the change, for the history of revisions")
	flags.BoolVar(&o.now, "now", false, "Promote the revision, so that every cluster gets it now, whatever its stage and window")
	_ = cmd.MarkFlagFilename("filename", manifestExtensions()...)
	a.addSpecFlags(cmd, &o.spec)
	return cmd
}

// check catches the usual mistakes in the arguments, before anything is read.
func (o syncOptions) check(args []string) error {
	isFile := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil && hasManifestExtension(name)
	}
	switch {
	case len(args) == 0 || isFile(args[0]):
		return errors.New("the SyncedObject needs a name: tenderctl sync NAME -f FILE")
	case len(args) > 1 && (args[1] == "true" || args[1] == "false"):
		return fmt.Errorf("a switch takes its value after an equals sign, such as --health-check=%s", args[1])
	case len(args) > 1 && len(o.files) == 0:
		return fmt.Errorf("files come after -f: tenderctl sync %s -f %s", args[0], args[1])
	}
	return checkDryRunOutput(o.output, o.dryRun)
}

func checkDryRunOutput(output string, dryRun bool) error {
	if output != "" && (output != "yaml" || !dryRun) {
		return errors.New("the only use of --output is --dry-run -o yaml")
	}
	return nil
}

// sync creates or updates the SyncedObject, after validating it as the hub would.
func (a *app) sync(ctx context.Context, name string, o syncOptions) (err error) {
	var files *manifestFiles
	if len(o.files) > 0 {
		if files, err = a.readManifests(o.files, o.recursive); err != nil {
			return err
		}
	}
	f, err := a.fleet()
	if err != nil {
		return err
	}
	old := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name}}
	if err := f.Get(ctx, f.key(name), old); client.IgnoreNotFound(err) != nil {
		return err
	}
	if old.UID == "" && files == nil && len(o.spec.secrets) == 0 {
		if err := f.find(ctx, name, old); err != nil {
			return fmt.Errorf("a new SyncedObject needs -f FILE, and %w", err)
		}
	}

	obj := old.DeepCopy()
	if files != nil {
		if err := manifest.SetText(&obj.Spec, files.text); err != nil {
			return err
		}
	}
	if err := o.spec.applyTo(&obj.Spec); err != nil {
		return err
	}
	manifest.MarkArchive(&obj.Spec)
	if err := render.Validate(obj); err != nil {
		return files.locate(err)
	}
	if o.now && obj.Spec.Paused {
		return errors.New("a paused SyncedObject cannot be promoted: add --paused=false, or leave out --now")
	}
	a.setChangeCause(old, obj, o.message)
	if o.dryRun {
		return a.previewSync(ctx, f, old, obj, o)
	}
	strategy, err := a.checkStrategy(ctx, f, obj)
	if err != nil {
		return err
	}

	outcome := "unchanged"
	if !equality.Semantic.DeepEqual(old.Spec, obj.Spec) || old.DeletionTimestamp != nil {
		if err := checkEditable(old); err != nil {
			return err
		}
		if outcome, err = saveSyncedObject(ctx, f, old, obj); err != nil {
			return err
		}
	}
	source := render.Parse(obj)
	selected, err := f.countSelected(ctx, source)
	if err != nil {
		return fmt.Errorf("syncedobject/%s %s, but its Clusters cannot be listed: %w", name, outcome, err)
	}
	fmt.Fprintf(a.Out, "syncedobject/%s %s: %s for %s\n",
		name, outcome, counted(len(source.Objects)+len(obj.Spec.SecretRefs), "object"), counted(selected, "cluster"))
	if o.now {
		if err := a.promoteSaved(ctx, f, obj); err != nil {
			return err
		}
	} else if strategy != nil && strategy.Err == nil && !o.wait && !obj.Spec.Paused && changesContent(old, obj) {
		fmt.Fprintf(a.Out, "It follows the RolloutStrategy %s: see `tenderctl rollout status -n %s %s`.\n", strategy.Name, f.namespace, name)
	}
	if o.wait {
		return a.waitForRollout(ctx, f, obj, o.timeout)
	}
	if selected == 0 {
		a.warnf("it selects %s, and namespace %s has no such Cluster", describeTarget(obj.Spec), f.namespace)
	}
	return nil
}

// changesContent reports whether an edit makes a new revision.
func changesContent(old, obj *fleetv1.SyncedObject) bool {
	return revision.Hash(&old.Spec) != revision.Hash(&obj.Spec)
}

// setChangeCause gives a new revision its message, or none: the cause of the revision before must not be recorded again.
func (a *app) setChangeCause(old, obj *fleetv1.SyncedObject, message string) {
	switch changed := changesContent(old, obj); {
	case changed && message != "":
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, fleetv1.ChangeCauseAnnotation, message)
	case changed:
		delete(obj.Annotations, fleetv1.ChangeCauseAnnotation)
	case message != "" && message != old.Annotations[fleetv1.ChangeCauseAnnotation]:
		a.warnf("the message is not recorded, because the objects, the selector and the options are those of the last revision")
	}
}

// checkEditable refuses an edit that a GitOps tool or the hub would revert, or of a SyncedObject that is being deleted.
func checkEditable(old *fleetv1.SyncedObject) error {
	if owner := gitOpsOwner(old); owner != "" {
		return fmt.Errorf("%s owns syncedobject/%s and would undo this: add --dry-run -o yaml, and commit that at its source", owner, old.Name)
	}
	if component := old.Labels[fleetv1.ComponentLabel]; component != "" {
		return fmt.Errorf("the hub generates syncedobject/%s (%s) and would undo this: to override it, sync another name with --release %s --priority %d",
			old.Name, component, old.ReleaseName(), old.Spec.Priority+1)
	}
	if old.DeletionTimestamp != nil {
		return fmt.Errorf("syncedobject/%s is being deleted: try again once it is gone", old.Name)
	}
	return nil
}

// saveSyncedObject creates or updates obj, and returns "created" or "updated".
func saveSyncedObject(ctx context.Context, hub client.Writer, old, obj *fleetv1.SyncedObject) (outcome string, err error) {
	if old.UID == "" {
		return "created", hub.Create(ctx, obj)
	}
	// A patch, unlike an update, does not conflict with the status writes of a rollout.
	return "updated", hub.Patch(ctx, obj, client.MergeFrom(old))
}

func (f fleet) countSelected(ctx context.Context, source *render.Source) (int, error) {
	clusters, err := f.metadata(ctx, fleetv1.ClusterKind)
	return len(slices.DeleteFunc(clusters, func(cluster metav1.PartialObjectMetadata) bool {
		return !source.Selects(&fleetv1.Cluster{ObjectMeta: cluster.ObjectMeta})
	})), err
}

// previewSync is sync with --dry-run. It prints the changes on each cluster, or the SyncedObject itself with --output.
func (a *app) previewSync(ctx context.Context, f fleet, old, obj *fleetv1.SyncedObject, o syncOptions) error {
	strategy, err := a.checkStrategy(ctx, f, obj)
	if err != nil {
		return err
	}
	// The API server has rules of its own, such as for names and for what is immutable.
	if _, err := saveSyncedObject(ctx, client.NewDryRunClient(f), old, obj.DeepCopy()); err != nil {
		return err
	}
	if o.output != "" {
		var annotations map[string]string
		if o.message != "" {
			annotations = map[string]string{fleetv1.ChangeCauseAnnotation: o.message}
		}
		text, err := manifestOf(fleetv1.SyncedObjectKind, obj, obj.Spec, annotations)
		fmt.Fprint(a.Out, text)
		return err
	}

	if status := old.Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
		a.warnf("this compares with revision %d, whose rollout is not complete, so more may change on a cluster that does not run it", status.Revision)
	}
	switch {
	case strategy == nil && obj.Spec.RolloutStrategy != "":
		a.warnf("the stages are not shown, because you may not list RolloutStrategies")
	case strategy != nil && o.now:
		fmt.Fprintf(a.Out, "It would be promoted, and so skip the stages and windows of the RolloutStrategy %s.\n\n", strategy.Name)
	case strategy != nil && strategy.Err == nil:
		return a.previewChanges(ctx, f, obj, &stagePreview{strategy: strategy})
	}
	return a.previewChanges(ctx, f, obj, nil)
}
