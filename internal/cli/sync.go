package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/chart"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

const defaultRolloutTimeout = 10 * time.Minute

type syncOptions struct {
	spec                    specFlags
	files                   fileFlags
	chart                   chart.Request
	createNamespace, strict bool
	dryRun, diff, wait, now bool
	output, message         string
	timeout                 time.Duration
}

func (a *app) syncCommand() *cobra.Command {
	var o syncOptions
	cmd := &cobra.Command{
		Use:   "sync NAME (-f FILE... | -k DIR | --chart REF) (--cluster C | --selector S | --all)",
		Short: "Deliver manifests, a kustomization or a Helm chart to clusters",
		Long: `Create or update a SyncedObject that delivers some objects to the clusters that it selects. The objects come from files,
a kustomization, a Helm chart, or several of these together.

They replace everything that it delivered before, so the clusters prune any object that is no longer among them.
When you update a SyncedObject, each flag that you leave out, including -f, keeps its current value. The exception is a
chart's flags, such as --values: only the rendered objects are kept, so give them all each time that you give --chart.

Before anything is sent, it warns of what is likely to fail on the clusters, such as a misspelt field.

Under a RolloutStrategy, a change goes through its stages and windows. --wait then follows the rollout: it exits with 0 when
that is complete, and with 1 when it is halted or rolled back, or the strategy is missing or invalid.

--namespace is the namespace of the Clusters on the hub. --target-namespace is where the objects go on the clusters.`,
		Example: `  tenderctl sync -n stores pos -f pos/ --all --dry-run
  tenderctl sync -n stores pos -k overlays/shops --all --wait
  tenderctl sync -n stores pos --chart oci://registry.example.com/charts/pos --version 1.4.0 --values shops.yaml --all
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
			o.files.paths = append(o.files.paths, args[1:]...) // The shell expands -f *.yaml to one flag value and further arguments.
			return a.sync(cmd.Context(), args[0], o)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.createNamespace, "create-namespace", false, "Create the namespaces that the objects are in, on each cluster that lacks them")
	flags.BoolVar(&o.strict, "strict", false, "Send nothing if there is a warning about the manifests")
	flags.BoolVar(&o.diff, "diff", false, "With --dry-run, show the changes field by field")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Change nothing, and show which clusters would gain, change or lose which objects")
	flags.StringVarP(&o.output, "output", "o", "", "With --dry-run, yaml prints the SyncedObject instead, so that you can keep it in Git")
	flags.BoolVar(&o.wait, "wait", false, "Wait until every connected cluster has applied it, and exit with 1 if one fails or any is held")
	flags.DurationVar(&o.timeout, "timeout", defaultRolloutTimeout, "How long --wait waits before it gives up")
	flags.StringVarP(&o.message, "message", "m", "", "Why you make the change, for the history of revisions")
	flags.BoolVar(&o.now, "now", false, "Promote the revision, so that every cluster gets it now, whatever its stage and window")
	o.files.addTo(cmd)
	addChartFlags(cmd, &o.chart)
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
	case len(args) > 1 && len(o.files.paths) == 0:
		return fmt.Errorf("files come after -f: tenderctl sync %s -f %s", args[0], args[1])
	case o.diff && (!o.dryRun || o.output != ""):
		return errors.New("--diff needs --dry-run, and cannot be combined with --output")
	case slices.Contains(o.files.paths, "-") && slices.Contains(o.chart.Values, "-"):
		return errors.New("only one of -f and --values can read standard input")
	}
	if at := slices.IndexFunc(chartFlagNames, o.spec.given); at >= 0 && o.chart.Ref == "" {
		return fmt.Errorf("--%s needs --chart, because the hub keeps only the objects that a chart gave", chartFlagNames[at])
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
func (a *app) sync(ctx context.Context, name string, o syncOptions) error {
	files, err := a.readFiles(o.files)
	if err != nil {
		return err
	}
	f, err := a.fleetWithWarnings(withoutManifestWarnings{a.warningWriter()})
	if err != nil {
		return err
	}
	old := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name}}
	if err := f.Get(ctx, f.key(name), old); client.IgnoreNotFound(err) != nil {
		return err
	}
	if old.UID == "" && !o.files.given() && o.chart.Ref == "" && len(o.spec.secrets) == 0 {
		if err := f.find(ctx, name, old); err != nil {
			return fmt.Errorf("a new SyncedObject needs -f FILE, -k DIR or --chart REF, and %w", err)
		}
	}

	obj, err := a.editedCopy(ctx, f, old, files, o)
	if err != nil {
		return err
	}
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
		a.warnf("it selects %s, and namespace %s has no such Cluster", view.DescribeTarget(&obj.Spec), f.namespace)
	}
	return nil
}

// editedCopy returns the SyncedObject as the flags would make it, once it has checked that and printed the warnings.
func (a *app) editedCopy(ctx context.Context, f fleet, old *fleetv1.SyncedObject, files *manifestFiles, o syncOptions) (*fleetv1.SyncedObject, error) {
	obj := old.DeepCopy()
	if err := o.spec.applyTo(&obj.Spec); err != nil {
		return nil, err
	}
	if o.now && obj.Spec.Paused {
		return nil, errors.New("a paused SyncedObject cannot be promoted: add --paused=false, or leave out --now")
	}
	if err := a.setContent(ctx, obj, files, o); err != nil {
		return nil, err
	}
	manifest.MarkArchive(&obj.Spec)
	if err := render.Validate(obj); err != nil {
		return nil, files.locate(err)
	}
	a.setChangeCause(old, obj, o.message)
	if len(files.starts) == 0 && !changesContent(old, obj) {
		return obj, nil // Nothing should stand in the way of a pause.
	}
	warnings := files.warnings
	for _, warning := range lint.Check(old, obj, lint.CreatedOnHub(ctx, f, obj)) {
		warning.Place = files.place(warning.Place)
		warnings = append(warnings, warning.String())
	}
	return obj, a.reportWarnings(warnings, o.strict)
}

// withoutManifestWarnings drops the webhook's warnings about the manifests, which sync has already printed with their files.
type withoutManifestWarnings struct{ rest.WarningHandler }

func (w withoutManifestWarnings) HandleWarningHeader(code int, agent, text string) {
	if !strings.HasPrefix(text, "spec.") && !strings.Contains(text, "`tenderctl diff") {
		w.WarningHandler.HandleWarningHeader(code, agent, text)
	}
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
func saveSyncedObject(ctx context.Context, hub client.Client, old, obj *fleetv1.SyncedObject) (outcome string, err error) {
	if old.UID == "" {
		outcome, err = "created", createUnlessTaken(ctx, hub, obj)
	} else {
		outcome, err = "updated", patchUnlessEdited(ctx, hub, old, obj)
	}
	if errors.Is(err, errEditedSinceRead) {
		err = fmt.Errorf("syncedobject/%s was not %s: %w", obj.Name, outcome, err)
	}
	return outcome, err
}

func (f fleet) countSelected(ctx context.Context, source *render.Source) (int, error) {
	clusters, err := f.metadata(ctx, fleetv1.ClusterKind)
	return len(slices.DeleteFunc(clusters, func(cluster metav1.PartialObjectMetadata) bool {
		return !source.Selects(&fleetv1.Cluster{ObjectMeta: cluster.ObjectMeta})
	})), err
}
