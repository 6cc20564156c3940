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
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// verifiedSecret is a version of the Secret <cluster>-delivery that was found correct for a hub identity and a token.
// While all three stay the same, the Secret need not be read again.
type verifiedSecret struct {
	resourceVersion string
	hub             *identity.Hub
	token           tokens.ID
}

// permanentError is an error that only a person can fix. The fix triggers a watch event, so the reconcile is not retried.
type permanentError struct{ error }

// secretVersion returns the cached resourceVersion of the Secret <cluster>-delivery, or "" if the cache does not have it.
func (r *statusReconciler) secretVersion(cluster types.NamespacedName) string {
	secret := reconciler.SecretMetadata()
	key := types.NamespacedName{Namespace: cluster.Namespace, Name: fleetv1.DeliverySecretName(cluster.Name)}
	_ = r.cache.Get(context.Background(), key, secret, client.UnsafeDisableDeepCopy)
	return secret.ResourceVersion
}

// ensureCredentials creates or updates the Secret <cluster>-delivery, from which `tenderctl cluster join` reads the credentials.
func (r *statusReconciler) ensureCredentials(ctx context.Context, cluster *fleetv1.Cluster) error {
	hub, err := r.Identity.Current()
	if err == nil {
		err = hub.CertificateErr
	}
	if err != nil {
		return permanentError{err}
	}
	key := client.ObjectKeyFromObject(cluster)
	name := r.States.Ledger.Get(key)
	if !name.HeldBy(cluster) {
		return nil // The Published condition says why.
	}
	if oldest := name.Current.Oldest(); cluster.Spec.Token.Generation < oldest {
		return permanentError{fmt.Errorf("the cluster's tokens below generation %d were revoked or replaced before this Cluster was restored: "+
			"set spec.token.generation to %[1]d", oldest)}
	}
	token := tokens.ID{Incarnation: name.Current.Incarnation, Generation: cluster.Spec.Token.Generation}
	current := verifiedSecret{resourceVersion: r.secretVersion(key), hub: hub, token: token}
	if r.verified.Get(key) == current {
		return nil
	}

	data := hub.Credentials(key, current.token).Data()
	owner := plugin.Owner{Cluster: cluster, Component: r.options.Name}
	secret := &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: key.Namespace, Name: fleetv1.DeliverySecretName(key.Name), Labels: owner.Labels(),
	}}
	owner.Adopt(secret)
	writer := client.FieldOwner(statuswriter.FieldManager(r.options.Name))
	if current.resourceVersion == "" {
		err = r.client.Create(ctx, secret, writer)
	}
	if current.resourceVersion != "" || apierrors.IsAlreadyExists(err) {
		name := client.ObjectKeyFromObject(secret)
		secret = &corev1.Secret{}
		switch err = r.client.Get(ctx, name, secret); {
		case err != nil:
		case !owner.Owns(secret):
			return permanentError{fmt.Errorf("the Secret %s is not Tender's, so the cluster's credentials cannot go there: rename or delete it", name)}
		case !maps.EqualFunc(secret.Data, data, bytes.Equal) || !metav1.IsControlledBy(secret, cluster):
			log.FromContext(ctx).V(1).Info("Updating the cluster's credentials Secret", "tokenGeneration", current.token.Generation)
			secret.Data = data
			owner.Adopt(secret)
			if err = plugin.CheckAdoption(ctx, r.uncached, secret); err == nil {
				err = r.client.Update(ctx, secret, writer)
			}
		}
	}
	switch {
	case err == nil:
		current.resourceVersion = secret.ResourceVersion
		r.verified.Set(key, current)
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("writing the Secret %s: %w", fleetv1.DeliverySecretName(key.Name), err)
	}
	// The write that conflicted with this one triggers another reconcile.
	return nil
}
