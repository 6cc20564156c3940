package cluster

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func (a *app) kubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig (NAME... | --selector S | --all)",
		Short: "Print the kubeconfig of clusters",
		Long: `Print the kubeconfig that the hub keeps for a cluster.

For several names, --selector or --all, print one kubeconfig with a context for each cluster, named as the
cluster, and no current context. If some clusters have no kubeconfig, it holds the others, and the exit code is 1.`,
		Example: `  tenderctl cluster kubeconfig -n stores store-0042 > store-0042.kubeconfig
  tenderctl cluster kubeconfig -n stores --selector region=emea > emea.kubeconfig`,
	}
	return a.onClusters(cmd, func(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, names []string) error {
		if len(names) != 1 {
			return a.printMergedKubeconfig(ctx, f, clusters)
		}
		text, _, err := a.readKubeconfig(ctx, f, &clusters[0])
		if err != nil {
			return err
		}
		_, err = a.Out.Write(text)
		return err
	})
}

func (a *app) printMergedKubeconfig(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster) error {
	merged := clientcmdapi.NewConfig()
	var errs []error
	for i := range clusters {
		name := clusters[i].Name
		_, kubeconfig, err := a.readKubeconfig(ctx, f, &clusters[i])
		if err != nil {
			errs = append(errs, err)
			continue
		}
		// Every entry is renamed, because names can clash: k3s always uses "default".
		current := kubeconfig.Contexts[kubeconfig.CurrentContext]
		merged.Clusters[name] = kubeconfig.Clusters[current.Cluster]
		merged.AuthInfos[name] = kubeconfig.AuthInfos[current.AuthInfo]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: current.Namespace}
	}
	if len(merged.Contexts) == 0 {
		return errors.Join(errs...)
	}
	text, err := clientcmd.Write(*merged)
	if err == nil {
		_, err = a.Out.Write(text)
	}
	return errors.Join(append(errs, err)...)
}

func (a *app) readKubeconfig(ctx context.Context, f ops.Fleet, cluster *fleetv1.Cluster) ([]byte, *clientcmdapi.Config, error) {
	kubeconfig, err := f.Kubeconfig(ctx, cluster)
	if err != nil {
		return nil, nil, err
	}
	if kubeconfig.Warning != "" {
		a.Warnf("%s: %s", cluster.Name, kubeconfig.Warning)
	}
	return kubeconfig.Text, kubeconfig.Config, nil
}
