package delivery

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/kube/owned"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// verified is a version of the Secret <cluster>-delivery that was right for that hub and token, and need not be read again.
type verified struct {
	resourceVersion string
	hub             *identity.Hub
	generation      int64
}

// lastingError is one that only a person can fix. The fix triggers a watch, so there is no point in retrying.
type lastingError struct{ error }

// secretVersion is the resourceVersion of a cluster's <cluster>-delivery in the cache, if it is there.
func (r *reporter) secretVersion(cluster types.NamespacedName) string {
	secret := reconciler.SecretMetadata()
	_ = r.fleet.cache.Get(context.Background(), types.NamespacedName{Namespace: cluster.Namespace, Name: fleetv1.DeliverySecretName(cluster.Name)}, secret)
	return secret.ResourceVersion
}

// ensureCredentials keeps <cluster>-delivery, the copy from which the cluster's owner joins it.
func (r *reporter) ensureCredentials(ctx context.Context, cluster *fleetv1.Cluster) error {
	hub, err := r.Identity.Current()
	if err == nil {
		err = hub.CertificateErr
	}
	if err != nil {
		return lastingError{err}
	}
	key := client.ObjectKeyFromObject(cluster)
	state := verified{resourceVersion: r.secretVersion(key), hub: hub, generation: cluster.Spec.Token.Generation}
	if r.verified.Get(key) == state {
		return nil
	}

	data := hub.Credentials(key, state.generation).Data()
	owner := owned.Owner{Cluster: cluster, Component: r.fleet.Name}
	secret := &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: key.Namespace, Name: fleetv1.DeliverySecretName(key.Name), Labels: owner.Labels(),
	}}
	owner.Adopt(secret)
	writer := client.FieldOwner(statuswriter.FieldManager(r.fleet.Name))
	if state.resourceVersion == "" {
		err = r.client.Create(ctx, secret, writer)
	}
	if state.resourceVersion != "" || apierrors.IsAlreadyExists(err) {
		name := client.ObjectKeyFromObject(secret)
		secret = &corev1.Secret{}
		switch err = r.client.Get(ctx, name, secret); {
		case err != nil:
		case !owner.Owns(secret):
			return lastingError{fmt.Errorf("the Secret %s is not Tender's, so the cluster's credentials cannot go there: rename or delete it", name)}
		case !maps.EqualFunc(secret.Data, data, bytes.Equal):
			log.FromContext(ctx).V(1).Info("Renewing the copy of the credentials", "tokenGeneration", state.generation)
			secret.Data = data
			err = r.client.Update(ctx, secret, writer)
		}
	}
	switch {
	case err == nil:
		state.resourceVersion = secret.ResourceVersion
		r.verified.Set(key, state)
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("writing the Secret %s: %w", fleetv1.DeliverySecretName(key.Name), err)
	}
	// The write that conflicted with this one triggers another reconcile.
	return nil
}
