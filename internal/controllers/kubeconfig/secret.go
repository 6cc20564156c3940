package kubeconfig

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/kube/conditions"
)

// The API server requires the delete permission to change an owner reference, which is needed after a restore.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update;delete

// reconcileSecret validates the kubeconfig Secret, and generates it if it is missing, or is Tender's own and outdated.
func (s *reconcileScope) reconcileSecret(ctx context.Context) (kubeconfigState, error) {
	name := fleetv1.KubeconfigSecretName(s.cluster.Name)
	secret, err := s.getSecret(ctx, name)
	if err != nil {
		return kubeconfigState{}, err
	}
	if secret != nil && s.owner.Owns(secret) && s.inputs.clusterAPI && !s.inputs.paused {
		if err := s.handOver(ctx, secret); err != nil {
			return kubeconfigState{}, err
		}
	}
	var current *credentials
	var broken *finding
	if secret != nil {
		if current, broken = inspect(name, secret.Data); !s.owner.Owns(secret) {
			return s.stateOf(current, broken, fleetv1.KubeconfigProvidedReason,
				"Secret "+name+" is well formed; it is not Tender's, so Tender does not renew it"), nil
		}
	}

	spec, missing, err := s.desiredSpec(ctx)
	if err != nil {
		return kubeconfigState{}, err
	}
	why := causeAbsent
	if secret != nil && missing == nil {
		why = spec.outdated(current, s.now)
	}
	if missing == nil && why != "" && s.inputs.paused {
		missing = &finding{fleetv1.ClusterPausedReason, "the Cluster is paused: set spec.paused to false"}
	}
	switch {
	case missing != nil && secret == nil:
		return kubeconfigState{finding: *missing}, nil
	case missing != nil:
		state := s.stateOf(current, broken, fleetv1.RenewalBlockedReason, "Secret "+name+" is kept as it is")
		state.message += "; Tender cannot renew it: " + missing.message
		return state, nil
	case why != "":
		current, err = s.generateSecret(ctx, secret, spec, why)
	case !s.inputs.paused:
		err = s.ensureOwnerReference(ctx, secret)
	}
	if err != nil {
		return kubeconfigState{}, err
	}
	state := s.stateOf(current, nil, fleetv1.KubeconfigGeneratedReason, "Secret "+name+" is generated and kept current by Tender")
	if current.client != nil {
		state.renewAt = spec.renewAt(current.client)
	}
	return state, nil
}

// stateOf returns a ready state with the given reason and message, unless the kubeconfig is invalid or has expired.
func (s *reconcileScope) stateOf(current *credentials, broken *finding, reason, message string) kubeconfigState {
	if broken != nil {
		return kubeconfigState{finding: *broken}
	}
	expiresAt, which := current.expiry()
	if !expiresAt.IsZero() && !s.now.Before(expiresAt) {
		return kubeconfigState{expiresAt: expiresAt, finding: finding{fleetv1.CertificateExpiredReason, fmt.Sprintf(
			"the %s under the key %q of Secret %s expired at %s: replace the kubeconfig, or delete the Secret and supply Secret %s to have one generated",
			which, fleetv1.KubeconfigKey, fleetv1.KubeconfigSecretName(s.cluster.Name), formatTime(expiresAt), fleetv1.CASecretName(s.cluster.Name))}}
	}
	return kubeconfigState{ready: true, expiresAt: expiresAt, finding: finding{reason, message}}
}

// generateSecret writes a new kubeconfig into the Secret. If that is nil, it creates one.
func (s *reconcileScope) generateSecret(ctx context.Context, secret *corev1.Secret, spec kubeconfigSpec, why cause) (*credentials, error) {
	file, current, err := spec.generate(s.now)
	if err != nil {
		return nil, err
	}
	if secret == nil {
		secret = &corev1.Secret{Type: contract.SecretType, ObjectMeta: metav1.ObjectMeta{
			Namespace: s.cluster.Namespace, Name: fleetv1.KubeconfigSecretName(s.cluster.Name),
			Labels: map[string]string{contract.ClusterNameLabel: s.cluster.Name},
		}}
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[fleetv1.KubeconfigKey] = file
	if err := s.save(ctx, secret); err != nil {
		return nil, err
	}
	s.generated.WithLabelValues(string(why)).Inc()
	log.FromContext(ctx).V(1).Info("Generated a kubeconfig", "cause", why, "server", spec.server)
	// In any other case the condition changes, which records an Event of its own.
	old := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	if old != nil && old.Reason == fleetv1.KubeconfigGeneratedReason {
		conditions.RecordWriteEvent(ctx, s.recorder, s.cluster, secret, "Renew", fleetv1.KubeconfigRenewedReason,
			"generated Secret "+secret.Name+" anew: "+why.explain())
	}
	return current, nil
}

// ensureOwnerReference points a Secret at its Cluster again after a restore, which gives the Cluster a new UID.
func (s *reconcileScope) ensureOwnerReference(ctx context.Context, secret *corev1.Secret) error {
	if slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == s.cluster.UID }) {
		return nil
	}
	return s.save(ctx, secret)
}

func (s *reconcileScope) save(ctx context.Context, secret *corev1.Secret) (err error) {
	s.owner.Adopt(secret)
	if secret.ResourceVersion == "" {
		err = s.client.Create(ctx, secret)
	} else if err = plugin.CheckAdoption(ctx, s.client, secret); err == nil {
		err = s.client.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
	}
	s.inputs.kubeconfig = secret.ResourceVersion
	return nil
}
