package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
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

--summary is the morning check: counts by state, each problem once with its clusters, unfinished rollouts, and the last day's drift.
With --exit-code, it exits with 1 if a cluster has failed, is held, has never joined, is offline or has stopped reporting, or if a
SyncedObject is invalid or its rollout has stopped. --state and --selector narrow that down. An error exits with 2.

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
			case query.summary && !watch:
				return a.showSummary(cmd.Context(), query)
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
	flags.BoolVar(&query.exitCode, exitCodeFlag, false, "With --summary, exit with 1 if anything needs a person")
	flags.BoolVarP(&watch, "watch", "w", false, "Keep running, and print the status again whenever it changes")
	_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(stateNames(view.States()), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml", "wide"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) completeStatusSubject(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	word, _, named := strings.Cut(typed, "/")
	switch kind := parseKind(word); {
	case len(given) > 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case named && kind != "":
		return a.completeNames(kind, word+"/")(cmd, nil, typed)
	default:
		return []cobra.Completion{"cluster/", "syncedobject/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

// parseKind returns the kind for any name that kubectl accepts or prints for it, or "" for another word.
func parseKind(word string) string {
	switch strings.TrimSuffix(strings.ToLower(word), "."+fleetv1.Group) {
	case "cluster", "clusters", "tcl":
		return fleetv1.ClusterKind
	case "syncedobject", "syncedobjects", "tso":
		return fleetv1.SyncedObjectKind
	default:
		return ""
	}
}

func (q *statusQuery) parse(subject string, states []string, selector string) (err error) {
	word, name, _ := strings.Cut(subject, "/")
	if q.kind, q.name = parseKind(word), name; subject != "" && q.kind == "" {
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

func (a *app) showFleetStatus(ctx context.Context, query statusQuery, watch bool) error {
	f, err := a.fleet()
	if err != nil {
		return err
	}
	if query.allNamespaces {
		f.namespace = ""
	}
	if query.name != "" {
		if err := f.find(ctx, query.name, query.subject()); err != nil {
			return err
		}
	}
	if watch {
		return a.watchFleetStatus(ctx, f, query)
	}
	text, fresh, err := query.answer(ctx, f, f)
	if err != nil {
		return err
	}
	if len(text) == 0 {
		fmt.Fprintln(a.ErrOut, query.emptyMessage(f.namespace))
	}
	_, err = a.Out.Write(text)
	a.warnAll(fresh.Warnings())
	return err
}

func (q statusQuery) subject() client.Object {
	if q.kind == fleetv1.ClusterKind {
		return &fleetv1.Cluster{}
	}
	return &fleetv1.SyncedObject{}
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

// answer reads what the query is about from hub, and returns it as it is to be printed, and whether it is stale.
func (q statusQuery) answer(ctx context.Context, f fleet, hub client.Reader) ([]byte, freshness.Report, error) {
	clusters, objects, err := q.read(ctx, hub, f.namespace)
	if err != nil {
		return nil, freshness.Report{}, err
	}
	fresh := f.checkFreshness(ctx, clusters, objects)
	var text bytes.Buffer
	switch {
	case q.name != "" && q.kind == fleetv1.ClusterKind:
		report := reportCluster(&clusters[0]).withReleasesIn(q.states)
		report.History, report.Report = clusters[0].Status.Delivery.History, fresh
		err = writeStatus(&text, q, report)
	case q.name != "":
		report := reportSyncedObjectOn(&objects[0], clusters, q.states)
		report.Report = fresh
		err = writeStatus(&text, q, report)
	case q.summary:
		err = writeStatus(&text, q, reportSummary(clusters, objects, fresh, q))
	default:
		report := reportFleet(clusters, objects, q)
		report.Report = fresh
		err = writeStatus(&text, q, report)
	}
	return text.Bytes(), fresh, err
}

// read returns the Clusters and the SyncedObjects that the query is about.
func (q statusQuery) read(ctx context.Context, hub client.Reader, namespace string) ([]fleetv1.Cluster, []fleetv1.SyncedObject, error) {
	var (
		clusters fleetv1.ClusterList
		objects  fleetv1.SyncedObjectList
		err      error
	)
	key := client.ObjectKey{Namespace: namespace, Name: q.name}
	if q.name != "" && q.kind == fleetv1.ClusterKind {
		cluster, err := readWithPendingOffers(ctx, hub, key)
		return []fleetv1.Cluster{cluster}, nil, err
	}
	if q.name != "" || q.kind != fleetv1.SyncedObjectKind {
		if err := hub.List(ctx, &clusters, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: q.selector}); err != nil {
			return nil, nil, err
		}
	}
	if q.name != "" {
		objects.Items = make([]fleetv1.SyncedObject, 1)
		err = hub.Get(ctx, key, &objects.Items[0])
	} else {
		err = hub.List(ctx, &objects, client.InNamespace(namespace))
	}
	view.AddPendingOffers(clusters.Items, objects.Items)
	if q.kind == fleetv1.ClusterKind && (err == nil || apierrors.IsForbidden(err)) {
		return clusters.Items, nil, nil
	}
	return clusters.Items, objects.Items, err
}

// readWithPendingOffers reads a Cluster, and marks the offers that its status does not show yet, as far as the user may read its SyncedObjects.
func readWithPendingOffers(ctx context.Context, hub client.Reader, key client.ObjectKey) (fleetv1.Cluster, error) {
	cluster := make([]fleetv1.Cluster, 1)
	if err := hub.Get(ctx, key, &cluster[0]); err != nil {
		return cluster[0], err
	}
	var objects []fleetv1.SyncedObject
	for _, release := range cluster[0].Status.Delivery.Releases {
		var obj fleetv1.SyncedObject
		if release.Offered > 0 && hub.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: release.SyncedObject}, &obj) == nil {
			objects = append(objects, obj)
		}
	}
	view.AddPendingOffers(cluster, objects)
	return cluster[0], nil
}

func writeStatus(w io.Writer, q statusQuery, report interface{ write(io.Writer, statusQuery) }) error {
	if q.output == "json" || q.output == "yaml" {
		return writeData(w, q.output, report)
	}
	report.write(w, q)
	return nil
}
