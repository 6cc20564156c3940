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

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/dashboard"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/manifests"
)

// defaultPort is the same for everyone, so that a link to a view opens in a colleague's dashboard too.
const defaultPort = 8363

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
			listener, err := listen(cmd.Context(), port, !cmd.Flags().Changed("port"))
			if err != nil {
				return fmt.Errorf("%w: choose another --port, or leave it out", err)
			}
			return dashboard.Serve(cmd.Context(), listener, dashboard.Options{
				Fleet: f, ManagerNamespace: managerNamespace, Announce: announcer(env, open),
				HubName: server.RESTClient().Get().URL().Host,
				Ping: func(ctx context.Context) error {
					return server.RESTClient().Get().AbsPath("/apis", fleetv1.GroupVersion.String()).
						Namespace(f.Namespace).Resource("rolloutstrategies").Param("limit", "1").MaxRetries(0).Do(ctx).Error()
				},
			})
		},
	}
	flags := cmd.Flags()
	flags.Uint16Var(&port, "port", defaultPort, "The port to listen on; if the default is taken, any that is free")
	flags.BoolVar(&open, "open", true, "Open the page in your browser")
	flags.StringVar(&managerNamespace, "manager-namespace", "", "The namespace that Tender is installed in, if it cannot be found")
	return cmd
}

// listen listens on a port of loopback. If that is taken and orAny is set, it picks a free one.
func listen(ctx context.Context, port uint16, orAny bool) (net.Listener, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil && orAny {
		return listen(ctx, 0, false)
	}
	return listener, err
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
