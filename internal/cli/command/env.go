// Package command has what the commands of tenderctl share: the streams, the connection to the hub, and the common flags.
package command

import (
	"cmp"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/manifests"
)

// Env holds what every command needs: the streams, the configuration loader and kubectl's flags.
type Env struct {
	genericiooptions.IOStreams
	Loader config.Loader
	Kube   *genericclioptions.ConfigFlags
}

// Client connects to the hub that kubectl's flags name.
func (a *Env) Client() (client.WithWatch, error) { return a.ClientWithWarnings(a.WarningWriter()) }

func (a *Env) WarningWriter() rest.WarningHandler {
	return rest.NewWarningWriter(a.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
}

// ClientWithWarnings is Client for a command that handles the API server's warnings itself.
func (a *Env) ClientWithWarnings(warnings rest.WarningHandler) (client.WithWatch, error) {
	hub, err := a.RestConfig()
	if err != nil {
		return nil, err
	}
	hub.WarningHandler = warnings
	return ops.NewClient(hub)
}

// Fleet connects to the fleet of --namespace, or else of the current context's namespace.
func (a *Env) Fleet() (ops.Fleet, error) { return a.FleetWithWarnings(a.WarningWriter()) }

// FleetWithWarnings is Fleet for a command that handles the API server's warnings itself.
func (a *Env) FleetWithWarnings(warnings rest.WarningHandler) (ops.Fleet, error) {
	hub, err := a.RestConfig()
	if err != nil {
		return ops.Fleet{}, err
	}
	namespace, _, err := a.Kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return ops.Fleet{}, err
	}
	hub.WarningHandler = warnings
	return ops.Connect(hub, namespace)
}

func (a *Env) RestConfig() (*rest.Config, error) {
	restConfig, err := a.Kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the hub: %w", err)
	}
	restConfig.QPS = -1 // No client-side rate limit: API Priority and Fairness protects the server.
	return restConfig, nil
}

// ManagerNamespace returns the namespace that Tender is installed in: --namespace, or else the default one.
func (a *Env) ManagerNamespace() string { return cmp.Or(*a.Kube.Namespace, manifests.Namespace) }

// Warnf prints a warning, which may quote text from a cluster, on standard error.
func (a *Env) Warnf(format string, args ...any) {
	fmt.Fprintln(a.ErrOut, "warning:", display.Printable(fmt.Sprintf(format, args...)))
}

func (a *Env) WarnAll(warnings []string) {
	for _, warning := range warnings {
		a.Warnf("%s", warning)
	}
}
