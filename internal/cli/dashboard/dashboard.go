// Package dashboard has the command that serves the dashboard.
package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/dashboard"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/manifests"
)

// Command returns `tenderctl dashboard`.
func Command(env *command.Env) *cobra.Command {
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
			f, err := env.FleetWithWarnings(rest.NoWarnings{})
			if err != nil {
				return err
			}
			if managers, _ := f.Managers(cmd.Context()); managerNamespace == "" && len(managers) > 0 {
				managerNamespace = managers[0].Namespace
			}
			managerNamespace = cmp.Or(managerNamespace, manifests.Namespace)
			hub, err := env.RestConfig()
			if err != nil {
				return err
			}
			if f.Freshness, err = freshness.NewChecker(hub, managerNamespace); err != nil {
				return err
			}
			server, err := discovery.NewDiscoveryClientForConfig(hub)
			if err != nil {
				return err
			}
			listener, err := (&net.ListenConfig{}).Listen(cmd.Context(), "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
			if err != nil {
				return fmt.Errorf("%w: choose another --port, or leave it out", err)
			}
			return dashboard.Serve(cmd.Context(), listener, dashboard.Options{
				Fleet: f, ManagerNamespace: managerNamespace, Announce: announcer(env, open),
				HubName: server.RESTClient().Get().URL().Host,
				Ping: func(ctx context.Context) error {
					return server.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
				},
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
func announcer(env *command.Env, open bool) func(address string) {
	announced := false
	return func(address string) {
		if announced {
			fmt.Fprintln(env.Out, "For another browser:", address)
			return
		}
		announced = true
		fmt.Fprintln(env.Out, "The dashboard is at", address)
		if browser.Stdout, browser.Stderr = io.Discard, io.Discard; open {
			go func() {
				if err := browser.OpenURL(address); err != nil {
					env.Warnf("no browser could be opened, so open that address yourself: %v", err)
				}
			}()
		}
	}
}
