// Package agentmonitoring is the plugin that gives each cluster a Google service
// account of its own, with which its agents write logs and metrics.
package agentmonitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/configconnector"
	"github.com/tenderfleet/tender/internal/owned"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/watched"
)

// +kubebuilder:rbac:groups=iam.cnrm.cloud.google.com,resources=iamserviceaccounts;iampolicymembers;iamserviceaccountkeys,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;update

const component = "agent-monitoring-sa"

// Plugin keeps the account, its roles and its key.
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

// Watches follows Config Connector's progress, and has edits undone.
func (*Plugin) Watches() []schema.GroupKind {
	return []schema.GroupKind{accountKind().GroupKind(), memberKind().GroupKind(), keyKind().GroupKind(), watched.SecretKind(), watched.SyncedObjectKind()}
}

// Close releases the connection to Secret Manager.
func (p *Plugin) Close() error { return p.secrets.Close() }

// Reconcile takes a Cluster as far as Config Connector's progress allows.
func (p *Plugin) Reconcile(ctx context.Context, cl client.Client, log logr.Logger, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	owner := owned.Owner{Cluster: cluster, Component: component}
	account, key, err := p.keepObjects(ctx, cl, owner)
	if _, missing := errors.AsType[*watched.MissingError](err); missing {
		return ctrl.Result{}, plugins.Waiting(fmt.Sprintf("the hub has no CRDs for %s: install Config Connector", accountKind().Group))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := p.storeKey(ctx, cl, log, cluster, account, key); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, owner.Deliver(ctx, cl, owned.Release{
		Name:       component,
		Objects:    []client.Object{owned.Namespace(p.settings.TargetNamespace)},
		SecretRefs: []fleetv1.SecretRef{{Name: key.GetName(), TargetNamespace: p.settings.TargetNamespace, TargetName: p.settings.TargetName}},
	})
}

// keepObjects returns the account and the key once they and the roles are ready.
func (p *Plugin) keepObjects(ctx context.Context, cl client.Client, owner owned.Owner) (account, key *unstructured.Unstructured, err error) {
	cluster := owner.Cluster
	account, key = object(cluster, accountKind(), ""), object(cluster, keyKind(), "")
	if _, err := owner.Ensure(ctx, cl, account, func() error {
		project, err := p.project(cluster, account)
		if err != nil {
			return err
		}
		return shapeAccount(account, cluster, project)
	}); err != nil {
		return nil, nil, err
	}
	objects := []*unstructured.Unstructured{account}
	for _, grant := range grants() {
		member := object(cluster, memberKind(), grant.suffix)
		if _, err := owner.Ensure(ctx, cl, member, func() error { return shapeMember(member, account, grant.role) }); err != nil {
			return nil, nil, err
		}
		objects = append(objects, member)
	}
	if _, err := owner.Ensure(ctx, cl, key, func() error { return shapeKey(key, account) }); err != nil {
		return nil, nil, err
	}
	return account, key, ready(append(objects, key))
}

// project never changes once the account exists, since Google cannot move one.
func (p *Plugin) project(cluster *fleetv1.Cluster, account *unstructured.Unstructured) (string, error) {
	if project := cmp.Or(configconnector.Project(account), cluster.Status.GKE.ProjectID); project != "" {
		return project, nil
	}
	if cluster.Spec.GKE != nil {
		return "", plugins.Waiting("waiting for the GKE cluster, whose project the account goes in")
	}
	if p.settings.ProjectID == "" {
		return "", errors.New("the cluster has no project of its own: set plugins." + component + ".config.projectID")
	}
	return p.settings.ProjectID, nil
}

// ready returns the first failure, or else the first wait.
func ready(objects []*unstructured.Unstructured) (waiting error) {
	for _, obj := range objects {
		switch readiness := configconnector.Read(obj); {
		case readiness.Failed:
			return errors.New(readiness.Message)
		case !readiness.Ready && waiting == nil:
			waiting = plugins.Waiting(readiness.Message)
		}
	}
	return waiting
}
