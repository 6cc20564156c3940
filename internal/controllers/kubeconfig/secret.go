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
	"github.com/tenderfleet/tender/internal/conditions"
	"github.com/tenderfleet/tender/internal/contract"
)

// Changing an owner reference, as after a restore, takes the right to delete.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update;delete

// decide reads the Secrets, and writes ours if it is absent or outdated.
func (p *pass) decide(ctx context.Context) (verdict, error) {
	name := fleetv1.KubeconfigSecretName(p.cluster.Name)
	secret, err := p.secret(ctx, name)
	if err != nil {
		return verdict{}, err
	}
	var has *credentials
	var broken *finding
	if secret != nil {
		if has, broken = inspect(name, secret.Data); !p.owner.Owns(secret) {
			return p.judge(has, broken, fleetv1.KubeconfigProvidedReason, "Secret "+name+" is well formed; it is not Tender's, so Tender does not renew it"), nil
		}
	}

	r, missing, err := p.recipe(ctx)
	if err != nil {
		return verdict{}, err
	}
	why := causeAbsent
	if secret != nil && missing == nil {
		why = r.outdated(has, p.now)
	}
	if missing == nil && why != "" && p.inputs.paused {
		missing = &finding{fleetv1.ClusterPausedReason, "the Cluster is paused: set spec.paused to false"}
	}
	switch {
	case missing != nil && secret == nil:
		return verdict{finding: *missing}, nil
	case missing != nil:
		v := p.judge(has, broken, fleetv1.RenewalBlockedReason, "Secret "+name+" is kept as it is")
		v.message += "; Tender cannot renew it: " + missing.message
		return v, nil
	case why != "":
		has, err = p.write(ctx, secret, r, why)
	case !p.inputs.paused:
		err = p.readopt(ctx, secret)
	}
	if err != nil {
		return verdict{}, err
	}
	v := p.judge(has, nil, fleetv1.KubeconfigGeneratedReason, "Secret "+name+" is generated and kept current by Tender")
	if has.client != nil {
		v.renewAt = r.renewAt(has.client)
	}
	return v, nil
}

// judge gives a kubeconfig the reason and message of a good one, unless it is broken or expired.
func (p *pass) judge(has *credentials, broken *finding, reason, message string) verdict {
	if broken != nil {
		return verdict{finding: *broken}
	}
	expiresAt, which := has.expiry()
	if !expiresAt.IsZero() && !p.now.Before(expiresAt) {
		return verdict{expiresAt: expiresAt, finding: finding{fleetv1.CertificateExpiredReason, fmt.Sprintf(
			"the %s under the key %q of Secret %s expired at %s: replace the kubeconfig, or delete the Secret and supply Secret %s to have one generated",
			which, fleetv1.KubeconfigKey, fleetv1.KubeconfigSecretName(p.cluster.Name), stamp(expiresAt), fleetv1.CASecretName(p.cluster.Name))}}
	}
	return verdict{ready: true, expiresAt: expiresAt, finding: finding{reason, message}}
}

// write generates a kubeconfig into secret, which is nil if it is absent.
func (p *pass) write(ctx context.Context, secret *corev1.Secret, r recipe, why cause) (*credentials, error) {
	file, has, err := r.generate(p.now)
	if err != nil {
		return nil, err
	}
	if secret == nil {
		secret = &corev1.Secret{Type: contract.SecretType, ObjectMeta: metav1.ObjectMeta{
			Namespace: p.cluster.Namespace, Name: fleetv1.KubeconfigSecretName(p.cluster.Name),
			Labels: map[string]string{contract.ClusterNameLabel: p.cluster.Name},
		}}
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[fleetv1.KubeconfigKey] = file
	if err := p.save(ctx, secret); err != nil {
		return nil, err
	}
	p.generated.WithLabelValues(string(why)).Inc()
	log.FromContext(ctx).V(1).Info("Generated a kubeconfig", "cause", why, "server", r.server)
	// In any other case the condition turns, and that has an Event of its own.
	if old := meta.FindStatusCondition(p.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition); old != nil && old.Reason == fleetv1.KubeconfigGeneratedReason {
		conditions.AnnounceWrite(ctx, p.recorder, p.cluster, secret, "Renew", fleetv1.KubeconfigRenewedReason, "generated Secret "+secret.Name+" anew: "+why.explain())
	}
	return has, nil
}

// readopt ties a restored Secret to its restored Cluster.
func (p *pass) readopt(ctx context.Context, secret *corev1.Secret) error {
	if slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.cluster.UID }) {
		return nil
	}
	return p.save(ctx, secret)
}

func (p *pass) save(ctx context.Context, secret *corev1.Secret) (err error) {
	p.owner.Adopt(secret)
	if secret.ResourceVersion == "" {
		err = p.client.Create(ctx, secret)
	} else {
		err = p.client.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", secret.Name, err)
	}
	p.inputs.kubeconfig = secret.ResourceVersion
	return nil
}
