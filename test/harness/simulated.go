package harness

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/simulated"
)

// JoinSimulated waits for a Cluster's credentials, and returns a simulated cluster that has them.
func (s *APIServer) JoinSimulated(t T, namespace, name string) *simulated.Cluster {
	t.Helper()
	secret := &corev1.Secret{}
	Eventually(t, func() error {
		return s.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: fleetv1.DeliverySecretName(name)}, secret)
	})
	credentials, err := join.ReadCredentials(secret)
	Must(t, err)
	return simulated.Join(credentials)
}
