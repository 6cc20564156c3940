package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// statusQuery holds the arguments and flags of `tenderctl status`.
type statusQuery struct {
	// kind and name are empty for the whole fleet.
	kind, name    string
	states        stateFilter
	selector      labels.Selector
	allNamespaces bool
	output        string
	// summary asks for counts and causes in place of a row for each cluster. exitCode has the exit code tell whether any needs a person.
	summary, exitCode bool
}

func (a *app) fleetStatusCommand() *cobra.Command {
	var (
		query    statusQuery
		states   []string
		selector string
		watch    bool
	)
	cmd := &cobra.Command{
		Use:   "status [cluster/NAME | syncedobject/NAME]",
		Short: "Show the state of clusters and releases, and why any is not running",
		Long: `Show the state of the fleet, of one Cluster's releases, or of one SyncedObject on each of its clusters.

The fleet's table leaves out the SyncedObjects that Tender generates for single clusters, unless -o is given.

--summary is the morning check: counts by state, each problem once with its clusters, unfinished rollouts, ramps, and the last day's drift.
With --exit-code, it exits with 1 if a cluster has failed, is held, has never joined, is offline or has stopped reporting, or if a
SyncedObject is invalid, or a rollout or a ramp has stopped. --state and --selector narrow that down. An error exits with 2.

A warning says since when the status is stale, if no manager keeps it up to date. With --exit-code, that exits with 2.`,
		Example: `  tenderctl status -n stores
  tenderctl status -n stores --summary --exit-code
  tenderctl status -n stores cluster/store-0042
  tenderctl status -n stores syncedobject/pos --state failed,held
  tenderctl status -A --state offline -o json`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeStatusSubject,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := query.parse(strings.Join(args, "/"), states, selector)
			switch {
			case err != nil:
				return err
			case query.exitCode && (!query.summary || watch):
				return errors.New("--exit-code needs --summary, and cannot be combined with --watch")
			}
			return a.showFleetStatus(cmd.Context(), query, watch)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&states, "state", nil, "Show only what is in one of these states: "+strings.Join(stateNames(view.States()), ", ")+
		"; with --summary, also neverjoined and notreporting")
	flags.StringVarP(&selector, "selector", "l", "", "Show only the Clusters that have these labels")
	flags.BoolVarP(&query.allNamespaces, "all-namespaces", "A", false, "Show every namespace")
	flags.StringVarP(&query.output, "output", "o", "", "The output format: json, yaml, or wide for full messages and more columns")
	flags.BoolVar(&query.summary, "summary", false, "Show counts and causes in place of a row for each cluster")
	flags.BoolVar(&query.exitCode, command.ExitCodeFlag, false, "With --summary, exit with 1 if anything needs a person")
	flags.BoolVarP(&watch, "watch", "w", false, "Keep running, and print the status again whenever it changes")
	_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(stateNames(view.States()), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) completeStatusSubject(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	word, _, named := strings.Cut(typed, "/")
	switch kind := command.ParseKind(word); {
	case len(given) > 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case named && kind != "":
		return a.CompleteNames(kind, word+"/")(cmd, nil, typed)
	default:
		return []cobra.Completion{"cluster/", "syncedobject/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

func (q *statusQuery) parse(subject string, states []string, selector string) (err error) {
	word, name, _ := strings.Cut(subject, "/")
	if q.kind, q.name = command.ParseKind(word), name; subject != "" && q.kind == "" {
		name := subject[strings.LastIndexByte(subject, '/')+1:]
		return fmt.Errorf("say what %q is: cluster/%s or syncedobject/%[2]s", subject, name)
	}
	if q.summary && subject != "" {
		return errors.New("--summary is about the whole fleet: narrow it down with --selector, or see `tenderctl explain cluster/NAME`")
	}
	if q.name != "" && q.allNamespaces {
		return errors.New("a name is looked up in one namespace: use --namespace in place of --all-namespaces")
	}
	if !slices.Contains([]string{"", "wide", "json", "yaml"}, q.output) {
		return fmt.Errorf("--output is json, yaml or wide, not %q", q.output)
	}
	for _, state := range states {
		known := view.States()
		if q.summary {
			known = view.DetailedStates()
		}
		i := slices.Index(stateNames(known), strings.ToLower(state))
		if i < 0 {
			return fmt.Errorf("--state is one of %s, not %q", strings.Join(stateNames(known), ", "), state)
		}
		q.states = append(q.states, known[i])
	}
	if q.selector, err = labels.Parse(selector); err != nil {
		return fmt.Errorf("reading --selector: %w", err)
	}
	return nil
}

func (a *app) showFleetStatus(ctx context.Context, q statusQuery, watch bool) error {
	f, err := a.Fleet()
	if err != nil {
		return err
	}
	if q.allNamespaces {
		f = f.In(metav1.NamespaceAll)
	}
	if watch {
		shown := command.Screen{Out: a.Out, Output: q.output, Hint: "narrow it with --state or --selector"}
		err := f.FollowStatus(ctx, q.objects(), func(status ops.Status) error {
			text, _, err := q.answer(ctx, f, status)
			if err == nil {
				shown.Show(cmp.Or(text, q.emptyMessage(f.Namespace)+"\n"), status.Freshness.Warnings())
			}
			return err
		})
		if ctx.Err() != nil {
			return nil // Ctrl-C is how a watch ends.
		}
		return err
	}
	status, err := f.LoadStatus(ctx, q.objects())
	if err != nil {
		return err
	}
	text, needsAPerson, err := q.answer(ctx, f, status)
	if err != nil {
		return err
	}
	if q.summary && len(status.Clusters) == 0 {
		q.states = nil
		if q.exitCode { // A check of a mistyped namespace must not pass every morning.
			return fmt.Errorf("there is no Cluster to check. %s", q.emptyMessage(f.Namespace))
		}
	}
	if text == "" || q.summary && len(status.Clusters) == 0 {
		fmt.Fprintln(a.ErrOut, q.emptyMessage(f.Namespace))
	}
	if _, err := io.WriteString(a.Out, text); err != nil {
		return err
	}
	if q.exitCode && len(status.Freshness.Stale) > 0 {
		return errors.New(strings.Join(status.Freshness.Warnings(), "\n"))
	}
	a.WarnAll(status.Freshness.Warnings())
	if q.exitCode && needsAPerson {
		return command.ErrFound
	}
	return nil
}

// objects returns what has to be read for the answer.
func (q statusQuery) objects() ops.Query {
	clusters, objects := &ops.Filter{Labels: q.selector}, &ops.Filter{}
	if q.summary || q.kind == fleetv1.ClusterKind {
		objects = ops.Written()
		objects.Optional = !q.summary // They only tell of pending offers.
	}
	switch {
	case q.kind == fleetv1.ClusterKind && q.name != "":
		clusters = &ops.Filter{Name: q.name}
	case q.name != "":
		objects.Name = q.name
	case q.kind == fleetv1.SyncedObjectKind:
		clusters = nil
	}
	return ops.Query{Clusters: clusters, SyncedObjects: objects}
}

// emptyMessage is printed when the query matches no object.
func (q statusQuery) emptyMessage(namespace string) string {
	switch {
	case len(q.states) > 0 || !q.selector.Empty():
		return "Nothing matches."
	case namespace == "":
		return "There is nothing in any namespace."
	default:
		return fmt.Sprintf("There is nothing in namespace %s: try --namespace or --all-namespaces.", namespace)
	}
}

// answer returns a status as it is to be printed. needsAPerson is the verdict of a summary.
func (q statusQuery) answer(ctx context.Context, f ops.Fleet, status ops.Status) (text string, needsAPerson bool, err error) {
	var report interface{ write(io.Writer, statusQuery) }
	clusters, objects := status.Clusters, status.SyncedObjects
	if q.kind == fleetv1.ClusterKind {
		objects = nil
	}
	switch {
	case q.summary:
		summary := reportSummary(clusters, objects, status.Freshness, q)
		report, needsAPerson = summary, summary.NeedsAPerson
	case q.name == "":
		all := reportFleet(clusters, objects, q)
		all.Report = status.Freshness
		report = all
	case q.kind == fleetv1.ClusterKind && len(clusters) > 0:
		cluster := reportCluster(&clusters[0]).withReleasesIn(q.states)
		cluster.History, cluster.Report = clusters[0].Status.Delivery.History, status.Freshness
		report = cluster
	case len(objects) > 0:
		obj := reportSyncedObjectOn(&objects[0], clusters, q.states)
		obj.Report = status.Freshness
		report = obj
	default:
		return "", false, f.NotFound(ctx, q.kind, q.name)
	}
	var out strings.Builder
	if q.output == "json" || q.output == "yaml" {
		err = display.WriteData(&out, q.output, report)
	} else {
		report.write(&out, q)
	}
	return out.String(), needsAPerson, err
}
