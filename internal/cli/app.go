package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/manifests"
)

// fieldManager is the name under which tenderctl writes.
const fieldManager = "tenderctl"

// app is what every command works with.
type app struct {
	genericiooptions.IOStreams
	loader config.Loader
	kube   *genericclioptions.ConfigFlags
}

// client connects to the hub that kubectl's flags name.
func (a *app) client() (client.WithWatch, error) {
	restConfig, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the hub: %w", err)
	}
	restConfig.QPS = -1 // The API server's own fairness is the limit.
	restConfig.WarningHandler = rest.NewWarningWriter(a.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), fleetv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(restConfig, client.Options{Scheme: scheme, FieldOwner: fieldManager})
}

// namespace is where Clusters and SyncedObjects are: --namespace, or the context's.
func (a *app) namespace() (string, error) {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// managerNamespace is where Tender is installed: --namespace, or the usual place.
func (a *app) managerNamespace() string { return cmp.Or(*a.kube.Namespace, manifests.Namespace) }

// read returns the content of a file, or of standard input for "-".
func (a *app) read(file string) ([]byte, error) {
	if file == "-" {
		return io.ReadAll(a.In)
	}
	return os.ReadFile(file)
}
