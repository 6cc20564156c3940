package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) kubeconfigCommand() *cobra.Command {
	var choice clusterChoice
	cmd := &cobra.Command{
		Use:   "kubeconfig (NAME... | --selector S | --all)",
		Short: "Print the kubeconfig of clusters",
		Long: `Print the kubeconfig that the hub keeps for a cluster.

For several names, --selector or --all, print one kubeconfig with a context for each cluster, named as the
cluster, and no current context. If some clusters have no kubeconfig, it holds the others, and the exit code is 1.`,
		Example: `  tenderctl cluster kubeconfig -n stores store-0042 > store-0042.kubeconfig
  tenderctl cluster kubeconfig -n stores --selector region=emea > emea.kubeconfig`,
		RunE: func(cmd *cobra.Command, names []string) error {
			f, clusters, err := a.chosenClusters(cmd.Context(), choice, names)
			if err != nil {
				return err
			}
			if len(names) != 1 {
				return a.printMergedKubeconfig(cmd.Context(), f, clusters)
			}
			text, _, err := a.readKubeconfig(cmd.Context(), f, &clusters[0])
			if err != nil {
				return err
			}
			_, err = a.Out.Write(text)
			return err
		},
	}
	a.addClusterChoice(cmd, &choice)
	return cmd
}

func (a *app) printMergedKubeconfig(ctx context.Context, f fleet, clusters []fleetv1.Cluster) error {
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

// readKubeconfig returns a kubeconfig as it is stored, and parsed, with a current context that has a cluster and a user.
func (a *app) readKubeconfig(ctx context.Context, f fleet, cluster *fleetv1.Cluster) ([]byte, *clientcmdapi.Config, error) {
	// The hub has looked at the Secret already, and has the most exact message.
	diagnosis := view.FirstMessage(reportConditions(cluster, cluster.Status.Conditions), metav1.ConditionFalse, fleetv1.KubeconfigReadyCondition)
	unusable := func(cause string) error {
		if diagnosis != "" {
			cause = diagnosis
		}
		return fmt.Errorf("%s has no kubeconfig: %s", cluster.Name, cause)
	}

	var secret corev1.Secret
	name := fleetv1.KubeconfigSecretName(cluster.Name)
	if err := f.Get(ctx, f.key(name), &secret); apierrors.IsNotFound(err) {
		return nil, nil, unusable(fmt.Sprintf("there is no Secret %s: see `tenderctl status cluster/%s`", name, cluster.Name))
	} else if err != nil {
		return nil, nil, err
	}
	text := secret.Data[fleetv1.KubeconfigKey]
	kubeconfig, err := clientcmd.Load(text)
	if err != nil || len(kubeconfig.Contexts) == 0 {
		return nil, nil, unusable(fmt.Sprintf("the key %q of Secret %s does not hold one", fleetv1.KubeconfigKey, name))
	}
	if kubeconfig.CurrentContext == "" && len(kubeconfig.Contexts) == 1 {
		for only := range kubeconfig.Contexts {
			kubeconfig.CurrentContext = only
		}
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	if current == nil || kubeconfig.Clusters[current.Cluster] == nil || kubeconfig.AuthInfos[current.AuthInfo] == nil {
		return nil, nil, unusable(fmt.Sprintf("the one in Secret %s has no current context with a cluster and a user", name))
	}
	if diagnosis != "" {
		a.warnf("%s: %s", cluster.Name, diagnosis)
	}
	return text, kubeconfig, nil
}
