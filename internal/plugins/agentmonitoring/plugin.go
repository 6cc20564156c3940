// Package agentmonitoring is the plugin that gives each cluster a Google service
// account of its own, with which its agents write logs and metrics.
package agentmonitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
)

// +kubebuilder:rbac:groups=iam.cnrm.cloud.google.com,resources=iamserviceaccounts;iamserviceaccountkeys,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=iam.cnrm.cloud.google.com,resources=iampolicymembers,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;update;delete

const component = "agent-monitoring-sa"

// Plugin manages each cluster's service account, its roles and its key.
type Plugin struct {
	settings Settings
	secrets  *googleSecretManager
}

var _ interface {
	plugin.Watcher
	plugin.Cleaner
} = (*Plugin)(nil)

// New returns the plugin.
func New(settings Settings) *Plugin {
	return &Plugin{settings: settings, secrets: &googleSecretManager{endpoint: settings.SecretManager.Endpoint}}
}

// Component returns the name of the plugin, which is also the name of its release.
func (*Plugin) Component() string { return component }

// Watches lets the plugin follow Config Connector's progress, and revert a manual edit of its own objects.
func (*Plugin) Watches() []schema.GroupKind {
	return []schema.GroupKind{
		accountKind().GroupKind(), memberKind().GroupKind(), keyKind().GroupKind(),
		{Kind: "Secret"}, {Group: fleetv1.Group, Kind: fleetv1.SyncedObjectKind},
	}
}

// Close releases the connection to Secret Manager.
func (p *Plugin) Close() error { return p.secrets.Close() }

// Reconcile creates a Cluster's IAM objects, and delivers the key once Config Connector has issued it.
func (p *Plugin) Reconcile(ctx context.Context, c client.Client, _ logr.Logger, cluster *fleetv1.Cluster) (reconcile.Result, error) {
	owner := plugin.Owner{Cluster: cluster, Component: component}
	objects, err := p.ensureIAMObjects(ctx, c, owner)
	if meta.IsNoMatchError(err) {
		return reconcile.Result{}, plugin.Waiting(fmt.Sprintf("the hub has no CRDs for %s: install Config Connector", accountKind().Group))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	// The first key is delivered only when the roles are granted. Later keys are delivered even if there is a problem with a role.
	notReady := objects.checkReady()
	if notReady != nil && objects.account.GetAnnotations()[storedAtAnnotation] == "" {
		return reconcile.Result{}, notReady
	}
	return reconcile.Result{}, mostSevere(notReady, p.deliverKey(ctx, c, owner, objects))
}

// mostSevere returns the first error that is a failure, or else the first that is a plugin.Waiting.
func mostSevere(errs ...error) error {
	for _, err := range errs {
		if isFailure(err) {
			return err
		}
	}
	return cmp.Or(errs...)
}

// isFailure reports whether err is an error other than a plugin.Waiting.
func isFailure(err error) bool {
	_, waiting := errors.AsType[plugin.Waiting](err)
	return err != nil && !waiting
}
