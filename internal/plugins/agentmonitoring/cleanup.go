package agentmonitoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/owned"
	"github.com/tenderfleet/tender/internal/plugins"
)

// CleanUp revokes the key and the roles first, so that no outage of Secret Manager
// delays that. The account goes last, because it records where the key was stored,
// and because Config Connector needs it to revoke a key that refers to it by name.
func (p *Plugin) CleanUp(ctx context.Context, cl client.Client, _ logr.Logger, cluster *fleetv1.Cluster) error {
	owner := owned.Owner{Cluster: cluster, Component: component}
	access := []*unstructured.Unstructured{object(cluster, keyKind(), "")}
	for _, grant := range grants() {
		access = append(access, object(cluster, memberKind(), grant.suffix))
	}
	var pending error
	for _, obj := range access {
		found, err := find(ctx, cl, owner, obj)
		if found {
			err = remove(ctx, cl, obj)
		}
		pending = cmp.Or(pending, err)
	}
	if pending != nil {
		return pending
	}

	account := object(cluster, accountKind(), "")
	if found, err := find(ctx, cl, owner, account); !found {
		return err
	}
	if storedAt := account.GetAnnotations()[storedAtAnnotation]; storedAt != "" && checkStoredAt(cluster, storedAt) == nil {
		if err := p.secrets.Delete(ctx, storedAt); err != nil {
			return err
		}
	}
	return remove(ctx, cl, account)
}

// find reads an object, and reports whether it exists and is the plugin's.
func find(ctx context.Context, cl client.Client, owner owned.Owner, obj *unstructured.Unstructured) (bool, error) {
	err := cl.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if _, missing := errors.AsType[*clusterclient.MissingCRDError](err); missing || apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && owner.Owns(obj), err
}

// remove deletes an object here and at Google. It never returns nil: CleanUp is called again once the object is gone.
func remove(ctx context.Context, cl client.Client, obj *unstructured.Unstructured) error {
	if configconnector.Unprotect(obj) {
		if err := cl.Update(ctx, obj); err != nil {
			return fmt.Errorf("lifting the protection of %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	if err := owned.Delete(ctx, cl, obj); err != nil {
		return err
	}
	if readiness := configconnector.ReadinessOf(obj); readiness.Failed && obj.GetDeletionTimestamp() != nil {
		return errors.New(readiness.Message)
	}
	return plugins.Waiting(fmt.Sprintf("waiting for Config Connector to delete %s %s", obj.GetKind(), obj.GetName()))
}
