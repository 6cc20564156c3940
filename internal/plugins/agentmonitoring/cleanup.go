package agentmonitoring

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

// CleanUp revokes the key and the roles first, so that no outage of Secret Manager
// delays that. The account goes last, because it records where the key was stored,
// and because Config Connector needs it to revoke a key that refers to it by name.
func (p *Plugin) CleanUp(ctx context.Context, c client.Client, _ logr.Logger, cluster *fleetv1.Cluster) error {
	owner := plugin.Owner{Cluster: cluster, Component: component}
	keyAndRoles := []*unstructured.Unstructured{object(cluster, keyKind(), "")}
	for _, grant := range grants() {
		keyAndRoles = append(keyAndRoles, object(cluster, memberKind(), grant.suffix))
	}
	var pending error
	for _, obj := range keyAndRoles {
		found, err := find(ctx, c, owner, obj)
		if found {
			err = remove(ctx, c, obj)
		}
		pending = cmp.Or(pending, err)
	}
	if pending != nil {
		return pending
	}

	account := object(cluster, accountKind(), "")
	if found, err := find(ctx, c, owner, account); !found {
		return err
	}
	if storedAt := account.GetAnnotations()[storedAtAnnotation]; storedAt != "" && checkStoredAt(cluster, storedAt) == nil {
		if err := p.secrets.Delete(ctx, storedAt); err != nil {
			return err
		}
	}
	return remove(ctx, c, account)
}

// find reads an object, and reports whether it exists and is the plugin's.
func find(ctx context.Context, c client.Client, owner plugin.Owner, obj *unstructured.Unstructured) (bool, error) {
	err := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && owner.Owns(obj), err
}

// remove deletes an object, and with it the resource at Google. It never returns nil: CleanUp is called again once the object is gone.
func remove(ctx context.Context, c client.Client, obj *unstructured.Unstructured) error {
	if configconnector.Unprotect(obj) {
		if err := c.Update(ctx, obj); err != nil {
			return fmt.Errorf("removing the deletion policy of %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	if err := deleteIfUnchanged(ctx, c, obj); err != nil {
		return err
	}
	if err := checkObjectReady(obj); isFailure(err) && obj.GetDeletionTimestamp() != nil {
		return err
	}
	return plugin.Waiting(fmt.Sprintf("waiting for Config Connector to delete %s %s", obj.GetKind(), obj.GetName()))
}

// deleteIfUnchanged deletes an object, unless it has changed since it was read or its deletion has already begun.
func deleteIfUnchanged(ctx context.Context, c client.Client, obj *unstructured.Unstructured) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	err := c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	return nil
}
