package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/dashboard"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/manifests"
)

func (a *app) dashboardCommand() *cobra.Command {
	var (
		port             uint16
		open             bool
		managerNamespace string
	)
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Show the fleet, its releases and the configuration in a browser",
		Long: `Serve a live web page of the fleet on this machine's loopback address, until you press Ctrl-C.

It uses your own kubeconfig, so it shows and does only what you may. The address that it prints lets one browser in.
Once that is used, it prints another.`,
		Example: "  tenderctl dashboard -n stores\n  tenderctl dashboard -n stores --port 8080 --open=false",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f, err := a.fleetWithWarnings(rest.NoWarnings{})
			if err != nil {
				return err
			}
			managerNamespace = cmp.Or(managerNamespace, f.findManagerNamespace(cmd.Context()), manifests.Namespace)
			hub, err := a.restConfig()
			if err != nil {
				return err
			}
			checker, err := freshness.NewChecker(hub, managerNamespace)
			if err != nil {
				return err
			}
			listener, err := (&net.ListenConfig{}).Listen(cmd.Context(), "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
			if err != nil {
				return fmt.Errorf("%w: choose another --port, or leave it out", err)
			}
			return dashboard.Serve(cmd.Context(), listener, dashboard.Options{
				Hub: f, HubName: f.rest.Get().URL().Host, Commands: dashboardCommands{a, f}, Announce: a.announcer(open),
				Namespace: f.namespace, ManagerNamespace: managerNamespace, Freshness: checker,
				Ping: func(ctx context.Context) error { return f.rest.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error() },
			})
		},
	}
	flags := cmd.Flags()
	flags.Uint16Var(&port, "port", 0, "The port to listen on; by default any that is free")
	flags.BoolVar(&open, "open", true, "Open the page in your browser")
	flags.StringVar(&managerNamespace, "manager-namespace", "", "The namespace that Tender is installed in, if it cannot be found")
	return cmd
}

// announcer returns the function that prints each of the dashboard's addresses, and opens the first.
func (a *app) announcer(open bool) func(address string) {
	announced := false
	return func(address string) {
		if announced {
			fmt.Fprintln(a.Out, "For another browser:", address)
			return
		}
		announced = true
		fmt.Fprintln(a.Out, "The dashboard is at", address)
		if browser.Stdout, browser.Stderr = io.Discard, io.Discard; open {
			go func() {
				if err := browser.OpenURL(address); err != nil {
					a.warnf("no browser could be opened, so open that address yourself: %v", err)
				}
			}()
		}
	}
}

// dashboardCommands runs the rollout commands for the dashboard.
type dashboardCommands struct {
	app   *app
	fleet fleet
}

func (c dashboardCommands) RevisionDiff(ctx context.Context, so *fleetv1.SyncedObject, number string) (string, error) {
	revisions, err := c.fleet.revisionsOf(ctx, so)
	if err != nil {
		return "", err
	}
	to, err := findRevision(revisions, number)
	if err != nil {
		return "", err
	}
	return diffRevisions(so, revisions.History[:slices.Index(revisions.History, to)].Latest(), to)
}

func (c dashboardCommands) Steer(ctx context.Context, so *fleetv1.SyncedObject, verb, toRevision string, dryRun bool) (string, error) {
	f := c.fleet
	f.namespace = so.Namespace
	if dryRun {
		// A missing right is better known before the confirmation.
		if err := f.Patch(ctx, so.DeepCopy(), client.MergeFrom(so), client.DryRunAll); err != nil {
			return "", err
		}
	}
	for _, request := range []view.Request{view.Approve, view.Promote, view.Abort} {
		if request.Verb == verb {
			return f.request(ctx, so, request, defaultRequestTimeout, dryRun)
		}
	}
	if err := checkEditable(so); err != nil {
		return "", err
	}
	var output strings.Builder
	printer := *c.app
	printer.IOStreams = genericiooptions.IOStreams{Out: &output, ErrOut: &output}
	err := printer.undo(ctx, f, so, undoOptions{toRevision: toRevision, dryRun: dryRun})
	// A dry run ends with the number of clusters, which a confirmation starts with.
	details, count, isPreview := strings.Cut(output.String(), dryRunPrefix)
	if isPreview {
		if status := so.Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
			count = strings.Replace(count, "affect ", "affect up to ", 1) // Some never got what is undone.
		}
		return count + "\n" + strings.TrimSpace(details), err
	}
	return strings.TrimSpace(details), err
}
