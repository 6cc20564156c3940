package cli

import (
	"cmp"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/manifests"
)

// fieldManager is the name under which tenderctl writes.
const fieldManager = "tenderctl"

// app holds what every command needs: the streams, the configuration loader and kubectl's flags.
type app struct {
	genericiooptions.IOStreams
	loader config.Loader
	kube   *genericclioptions.ConfigFlags
}

// client connects to the hub that kubectl's flags name.
func (a *app) client() (client.WithWatch, error) { return a.clientWithWarnings(a.warningWriter()) }

func (a *app) warningWriter() rest.WarningHandler {
	return rest.NewWarningWriter(a.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
}

// clientWithWarnings is client for a command that handles the API server's warnings itself.
func (a *app) clientWithWarnings(warnings rest.WarningHandler) (client.WithWatch, error) {
	restConfig, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	restConfig.WarningHandler = warnings
	return client.NewWithWatch(restConfig, client.Options{Scheme: scheme.New(), FieldOwner: fieldManager})
}

func (a *app) restConfig() (*rest.Config, error) {
	restConfig, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the hub: %w", err)
	}
	restConfig.QPS = -1 // No client-side rate limit: API Priority and Fairness protects the server.
	return restConfig, nil
}

// namespace returns the namespace of the Clusters and SyncedObjects: --namespace, or else that of the current context.
func (a *app) namespace() (string, error) {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// managerNamespace returns the namespace that Tender is installed in: --namespace, or else the default one.
func (a *app) managerNamespace() string { return cmp.Or(*a.kube.Namespace, manifests.Namespace) }

// warnf prints a warning, which may quote text from a cluster, on standard error.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.ErrOut, "warning:", printable(fmt.Sprintf(format, args...)))
}

func (a *app) warnAll(warnings []string) {
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
}
