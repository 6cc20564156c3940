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
func (env *Env) Client() (client.WithWatch, error) {
	return env.ClientWithWarnings(env.WarningWriter())
}

// WarningWriter prints each of the API server's warnings once.
func (env *Env) WarningWriter() rest.WarningHandler {
	return rest.NewWarningWriter(env.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
}

// ClientWithWarnings is Client for a command that handles the API server's warnings itself.
func (env *Env) ClientWithWarnings(warnings rest.WarningHandler) (client.WithWatch, error) {
	hub, err := env.RestConfig()
	if err != nil {
		return nil, err
	}
	hub.WarningHandler = warnings
	return ops.NewClient(hub)
}

// Fleet connects to the fleet of --namespace, or else of the current context's namespace.
func (env *Env) Fleet() (ops.Fleet, error) { return env.FleetWithWarnings(env.WarningWriter()) }

// FleetWithWarnings is Fleet for a command that handles the API server's warnings itself.
func (env *Env) FleetWithWarnings(warnings rest.WarningHandler) (ops.Fleet, error) {
	hub, err := env.RestConfig()
	if err != nil {
		return ops.Fleet{}, err
	}
	namespace, _, err := env.Kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return ops.Fleet{}, err
	}
	hub.WarningHandler = warnings
	return ops.Connect(hub, namespace)
}

// RestConfig says how to reach the hub that kubectl's flags name.
func (env *Env) RestConfig() (*rest.Config, error) {
	restConfig, err := env.Kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the hub: %w", err)
	}
	restConfig.QPS = -1 // No client-side rate limit: API Priority and Fairness protects the server.
	return restConfig, nil
}

// ManagerNamespace returns the namespace that Tender is installed in: --namespace, or else the default one.
func (env *Env) ManagerNamespace() string { return cmp.Or(*env.Kube.Namespace, manifests.Namespace) }

// Warnf prints a warning, which may quote text from a cluster, on standard error.
func (env *Env) Warnf(format string, args ...any) {
	fmt.Fprintln(env.ErrOut, "warning:", display.Printable(fmt.Sprintf(format, args...)))
}

// WarnAll prints each warning as Warnf does.
func (env *Env) WarnAll(warnings []string) {
	for _, warning := range warnings {
		env.Warnf("%s", warning)
	}
}
