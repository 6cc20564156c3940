package identity

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/pki"
)

// ErrInvalidCA means that the identity Secret exists, but its CA is damaged or has expired.
var ErrInvalidCA = errors.New("the hub's CA cannot be used")

// StoredCA reads the hub's CA from the identity Secret, for the listeners that only need a certificate from it.
// The error is NotFound until the identity Reconciler has created the Secret.
func StoredCA(ctx context.Context, reader client.Reader, namespace string) (*pki.KeyPair, error) {
	key, secret := client.ObjectKey{Namespace: namespace, Name: SecretName}, &corev1.Secret{}
	if err := reader.Get(ctx, key, secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	ca, err := pki.ParseCA(secret.Data[caCertKey], secret.Data[caKeyKey])
	if err != nil {
		return nil, fmt.Errorf("%w: Secret %s: %w", ErrInvalidCA, key, err)
	}
	if now := time.Now(); now.Before(ca.Cert.NotBefore) || now.After(ca.Cert.NotAfter) {
		return nil, fmt.Errorf("%w: Secret %s: it is valid only from %s to %s", ErrInvalidCA, key, ca.Cert.NotBefore, ca.Cert.NotAfter)
	}
	return ca, nil
}
