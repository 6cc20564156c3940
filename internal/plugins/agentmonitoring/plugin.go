// Package agentmonitoring is the plugin that gives each cluster a Google service
// account of its own, with which its agents write logs and metrics.
package agentmonitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/owned"
	"github.com/tenderfleet/tender/internal/plugins"
)

// +kubebuilder:rbac:groups=iam.cnrm.cloud.google.com,resources=iamserviceaccounts;iamserviceaccountkeys,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=iam.cnrm.cloud.google.com,resources=iampolicymembers,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;update;delete

const component = "agent-monitoring-sa"

// Plugin manages each cluster's service account, its roles and its key.
type Plugin struct {
	settings Settings
	secrets  SecretManagerProvider
}

var _ interface {
	plugins.Watcher
	plugins.Cleaner
} = (*Plugin)(nil)

// New returns the plugin.
func New(settings Settings) *Plugin {
	return &Plugin{settings: settings, secrets: &googleSecretManager{endpoint: settings.SecretManager.Endpoint}}
}

// Component names the plugin, and its release.
func (*Plugin) Component() string { return component }

// Watches lets the plugin follow Config Connector's progress, and revert a manual edit of its own objects.
func (*Plugin) Watches() []schema.GroupKind {
	return []schema.GroupKind{accountKind().GroupKind(), memberKind().GroupKind(), keyKind().GroupKind(), clusterclient.SecretKind(), clusterclient.SyncedObjectKind()}
}

// Close releases the connection to Secret Manager.
func (p *Plugin) Close() error { return p.secrets.Close() }

// Reconcile takes a Cluster as far as Config Connector's progress allows.
func (p *Plugin) Reconcile(ctx context.Context, cl client.Client, _ logr.Logger, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	owner := owned.Owner{Cluster: cluster, Component: component}
	objects, err := p.ensureIAMObjects(ctx, cl, owner)
	if _, missing := errors.AsType[*clusterclient.MissingCRDError](err); missing {
		return ctrl.Result{}, plugins.Waiting(fmt.Sprintf("the hub has no CRDs for %s: install Config Connector", accountKind().Group))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	// A cluster's first key waits until it can be used. From then on, trouble with a role does not keep the key from being current.
	notReady := objects.checkReady()
	if notReady != nil && objects.account.GetAnnotations()[storedAtAnnotation] == "" {
		return ctrl.Result{}, notReady
	}
	return ctrl.Result{}, firstProblem(notReady, p.deliverKey(ctx, cl, owner, objects))
}

// firstProblem returns the first error that is a failure, or else the first that is a plugins.Waiting.
func firstProblem(errs ...error) error {
	for _, err := range errs {
		if _, waiting := errors.AsType[plugins.Waiting](err); err != nil && !waiting {
			return err
		}
	}
	return cmp.Or(errs...)
}
