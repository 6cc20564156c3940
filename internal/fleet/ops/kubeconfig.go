package ops

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Kubeconfig is the one that the hub keeps for a cluster.
type Kubeconfig struct {
	// Text is as it is stored. Config has a current context, with a cluster and a user.
	Text   []byte
	Config *clientcmdapi.Config
	// Warning is what the hub finds wrong with it, if anything.
	Warning string
}

// Kubeconfig reads a cluster's kubeconfig.
func (f Fleet) Kubeconfig(ctx context.Context, cluster *fleetv1.Cluster) (*Kubeconfig, error) {
	// The hub has looked at the Secret already, and has the most exact message.
	diagnosis := view.FirstMessage(view.Conditions(cluster, cluster.Status.Conditions), metav1.ConditionFalse, fleetv1.KubeconfigReadyCondition)
	unusable := func(cause string) error {
		if diagnosis != "" {
			cause = diagnosis
		}
		return fmt.Errorf("%s has no kubeconfig: %s", cluster.Name, cause)
	}

	var secret corev1.Secret
	name := fleetv1.KubeconfigSecretName(cluster.Name)
	if err := f.Get(ctx, f.Key(name), &secret); apierrors.IsNotFound(err) {
		return nil, unusable(fmt.Sprintf("there is no Secret %s: see `tenderctl status cluster/%s`", name, cluster.Name))
	} else if err != nil {
		return nil, err
	}
	text := secret.Data[fleetv1.KubeconfigKey]
	kubeconfig, err := clientcmd.Load(text)
	if err != nil || len(kubeconfig.Contexts) == 0 {
		return nil, unusable(fmt.Sprintf("the key %q of Secret %s does not hold one", fleetv1.KubeconfigKey, name))
	}
	if kubeconfig.CurrentContext == "" && len(kubeconfig.Contexts) == 1 {
		for only := range kubeconfig.Contexts {
			kubeconfig.CurrentContext = only
		}
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	if current == nil || kubeconfig.Clusters[current.Cluster] == nil || kubeconfig.AuthInfos[current.AuthInfo] == nil {
		return nil, unusable(fmt.Sprintf("the one in Secret %s has no current context with a cluster and a user", name))
	}
	return &Kubeconfig{Text: text, Config: kubeconfig, Warning: diagnosis}, nil
}
