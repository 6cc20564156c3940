package sync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/change"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/cli/input"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

type syncOptions struct {
	spec                    specFlags
	files                   input.Flags
	chart                   chartFlags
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
a kustomization or a Helm chart. Helm installs a chart on each cluster, unless you give --render, -f or -k too, or it was rendered before.

They replace everything that it delivered before, so the clusters prune any object that is no longer among them.
When you update a SyncedObject, each flag that you leave out, including -f, keeps its current value. As with helm upgrade, any
of --values, --set and --set-string replaces all the earlier values. A rendered chart keeps no values, so give them all each time.

Before anything is sent, it warns of what is likely to fail on the clusters, such as a misspelt field.

Under a RolloutStrategy, a change goes through its stages and windows. --wait then follows the rollout: it exits with 0 when
that is complete, and with 1 when it is halted or rolled back, or the strategy is missing or invalid.

--namespace is the namespace of the Clusters on the hub. --target-namespace is where the objects go on the clusters.`,
		Example: `  tenderctl sync -n stores pos -f pos/ --all --dry-run
  tenderctl sync -n stores pos -k overlays/shops --all --wait
  tenderctl sync -n stores pos --chart oci://registry.example.com/charts/pos --version 1.4.0 --values shops.yaml --all
  tenderctl sync -n stores pos --reuse-values --set image.tag=1.4.1 --dry-run --diff
  tenderctl sync -n stores pos-canary --release pos --priority 10 -f next/ --selector ring=canary
  tenderctl sync -n stores pos -f next/ --rollout-strategy shops -m "Add the loyalty card"
  tenderctl sync -n stores pos --paused`,
		ValidArgsFunction: func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(given) > 0 {
				return input.Extensions(), cobra.ShellCompDirectiveFilterFileExt
			}
			return a.CompleteNames(fleetv1.SyncedObjectKind, "")(cmd, given, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(args); err != nil {
				return err
			}
			o.files.Paths = append(o.files.Paths, args[1:]...) // The shell expands -f *.yaml to one flag value and further arguments.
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
	flags.DurationVar(&o.timeout, "timeout", command.DefaultRolloutTimeout, "How long --wait waits before it gives up")
	flags.StringVarP(&o.message, "message", "m", "", "Why you make the change, for the history of revisions")
	flags.BoolVar(&o.now, "now", false, "Promote the revision, so that every cluster gets it now, whatever its stage and window")
	o.files.AddTo(cmd)
	o.chart.addTo(cmd)
	a.addSpecFlags(cmd, &o.spec)
	return cmd
}

// check catches the usual mistakes in the arguments, before anything is read.
func (o syncOptions) check(args []string) error {
	isFile := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil && input.HasExtension(name)
	}
	switch {
	case len(args) == 0 || isFile(args[0]):
		return errors.New("the SyncedObject needs a name: tenderctl sync NAME -f FILE")
	case len(args) > 1 && (args[1] == "true" || args[1] == "false"):
		return fmt.Errorf("a switch takes its value after an equals sign, such as --health-check=%s", args[1])
	case len(args) > 1 && len(o.files.Paths) == 0:
		return fmt.Errorf("files come after -f: tenderctl sync %s -f %s", args[0], args[1])
	case o.diff && (!o.dryRun || o.output != ""):
		return errors.New("--diff needs --dry-run, and cannot be combined with --output")
	case slices.Contains(o.files.Paths, "-") && slices.Contains(o.chart.values, "-"):
		return errors.New("only one of -f and --values can read standard input")
	}
	return command.CheckDryRunOutput(o.output, o.dryRun)
}

// sync creates or updates the SyncedObject, after validating it as the hub would.
func (a *app) sync(ctx context.Context, name string, o syncOptions) error {
	files, err := input.Read(a.Env, o.files)
	if err != nil && o.chart.Ref != "" {
		return fmt.Errorf("%w (-f is for manifests, and --values for a chart's values)", err)
	} else if err != nil {
		return err
	}
	hubWarnings := &unknownWarnings{WarningHandler: a.WarningWriter()}
	f, err := a.FleetWithWarnings(hubWarnings)
	if err != nil {
		return err
	}
	old := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: name}}
	if err := f.Get(ctx, f.Key(name), old); client.IgnoreNotFound(err) != nil {
		return err
	}
	if old.UID == "" && !o.files.Given() && o.chart.Ref == "" && len(o.spec.secrets) == 0 {
		if err := f.Find(ctx, name, old); err != nil {
			return fmt.Errorf("a new SyncedObject needs -f FILE, -k DIR or --chart REF, and %w", err)
		}
	}

	obj, err := a.editedCopy(ctx, old, files, o)
	if err != nil {
		return err
	}
	edit := ops.Edit{Old: old, New: obj, Promote: o.now, HelmArgs: o.chart.templateArgs()}
	a.setChangeCause(edit, o.message)
	findings := lint.Check(old, obj, lint.CreatedOnHub(ctx, f, obj))
	hubWarnings.known = lint.ForAdmission(findings)
	if files.Joined() != "" || edit.ChangesContent() { // Nothing should stand in the way of a pause.
		ofChart, err := f.TryChart(ctx, edit)
		if err != nil {
			return err
		}
		if err := a.reportWarnings(append(files.WarningsWith(findings), ofChart...), o.strict); err != nil {
			return err
		}
	}

	switch {
	case o.output != "":
		return change.PrintEdit(ctx, a.Env, f, edit, o.message)
	case o.dryRun:
		detail := ops.ByObject
		if o.diff {
			detail = ops.ByField
		}
		preview, err := f.Preview(ctx, edit, detail)
		return change.ShowPreview(a.Env, preview, err)
	}

	saved, err := f.Save(ctx, edit)
	a.WarnAll(saved.Warnings)
	if saved.Outcome != "" {
		fmt.Fprintf(a.Out, "syncedobject/%s %s: %s for %s\n", name, saved.Outcome, describeContent(obj), display.Counted(saved.Selected, "cluster"))
	}
	switch strategy := saved.Strategy; {
	case err != nil:
		return err
	case saved.Promotion != "":
		describe.Steered(a.Out, obj, "promoted", saved.Promotion)
	case strategy != nil && strategy.Err == nil && !o.now && !o.wait && !obj.Spec.Paused && edit.ChangesContent():
		fmt.Fprintf(a.Out, "It follows the RolloutStrategy %s: see `tenderctl rollout status -n %s %s`.\n", strategy.Name, f.Namespace, name)
	}
	if o.wait {
		return change.WaitForRollout(ctx, a.Env, f, obj, o.timeout)
	}
	if saved.Selected == 0 {
		a.Warnf("%s", ops.SelectsNone(obj))
	}
	return nil
}

// describeContent is a text such as "3 objects".
func describeContent(obj *fleetv1.SyncedObject) string {
	switch source := render.Parse(obj); {
	case source.Helm != nil:
		return "the chart " + source.Helm.Chart.String()
	case source.AwaitsSource:
		return "the " + obj.Spec.SourceRef.String()
	default:
		return display.Counted(len(source.Objects)+len(obj.Spec.SecretRefs), "object")
	}
}

// editedCopy returns the SyncedObject as the flags would make it, if that is valid.
func (a *app) editedCopy(ctx context.Context, old *fleetv1.SyncedObject, files *input.Files, o syncOptions) (*fleetv1.SyncedObject, error) {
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
	return obj, files.Locate(render.Validate(obj))
}

// unknownWarnings passes on the API server's warnings, except those that sync has found itself, and prints with their files.
type unknownWarnings struct {
	rest.WarningHandler
	known []string
}

func (w *unknownWarnings) HandleWarningHeader(code int, agent, text string) {
	if !slices.Contains(w.known, text) {
		w.WarningHandler.HandleWarningHeader(code, agent, text)
	}
}

// setChangeCause gives a new revision its message, or none: the cause of the revision before must not be recorded again.
func (a *app) setChangeCause(edit ops.Edit, message string) {
	switch changed := edit.ChangesContent(); {
	case changed && message != "":
		metav1.SetMetaDataAnnotation(&edit.New.ObjectMeta, fleetv1.ChangeCauseAnnotation, message)
	case changed:
		delete(edit.New.Annotations, fleetv1.ChangeCauseAnnotation)
	case message != "" && message != edit.Old.Annotations[fleetv1.ChangeCauseAnnotation]:
		a.Warnf("the message is not recorded, because the objects, the selector and the options are those of the last revision")
	}
}
