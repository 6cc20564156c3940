package delivery_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// The test looks at the order of the writes, which the manager's own rate limit spaces out.
func TestNothingWaitsBehindARolloutsStatusWrites(t *testing.T) {
	t.Parallel()
	const size = 150
	f := start(t, suite.Hub(), func(c *harness.Config) {
		c.Controllers.Cluster.Enabled, c.Controllers.Cluster.FluentBit.Enabled, c.Controllers.Kubeconfig.Enabled = true, false, true
		c.Controllers.Delivery.Concurrency = 2
	})
	withKubeconfig := func(name string) *fleetv1.Cluster {
		cluster := build.Cluster(f.Fleet, name)
		cluster.Spec.ControlPlaneEndpoint = fleetv1.Endpoint{Host: "192.0.2.10", Port: 6443}
		f.Hub.MustCreate(t, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: fleetv1.CASecretName(name)},
			Data:       map[string][]byte{corev1.TLSCertKey: f.Hub.CA.CertPEM, corev1.TLSPrivateKeyKey: f.Hub.CA.KeyPEM},
		}, cluster)
		return cluster
	}
	recorded := func(releases int) func() error {
		return func() error {
			var list fleetv1.ClusterList
			err := f.Hub.List(context.Background(), &list, client.InNamespace(f.Fleet))
			for _, cluster := range list.Items {
				if status := cluster.Status; status.Phase == "" || status.Delivery.Digest == "" || len(status.Delivery.Releases) != releases {
					return fmt.Errorf("%s has the status %+v", cluster.Name, status)
				}
			}
			return err
		}
	}
	for i := range size {
		f.Hub.MustCreate(t, build.Cluster(f.Fleet, fmt.Sprint("store-", i)))
	}
	moving := withKubeconfig("moving")
	last := f.join("last")
	f.wait(moving, fleetv1.ReadyCondition, yes, "")
	harness.Eventually(t, recorded(0))

	f.Edit(t, func(c *harness.Config) { c.ClientConnection = configv1.ClientConnection{QPS: 2, Burst: 1} })
	harness.Eventually(t, func() error {
		if !strings.Contains(f.Log(), "clientConnection.qps") {
			return fmt.Errorf("the limit is not in force")
		}
		return nil
	})
	f.sync("pos", build.ConfigMaps("1", "a"))
	last.converge("a=1")
	newcomer := withKubeconfig("newcomer")
	f.Hub.MergePatch(t, moving, `{"spec":{"controlPlaneEndpoint":{"host":"192.0.2.11"}}}`)
	f.wait(newcomer, fleetv1.ReadyCondition, yes, "")
	f.wait(newcomer, fleetv1.PublishedCondition, yes, "")
	f.wait(moving, fleetv1.KubeconfigReadyCondition, yes, fleetv1.KubeconfigGeneratedReason)
	served := len(f.Hub.Writes(t, f.Namespace))

	f.Edit(t, func(c *harness.Config) { c.ClientConnection = configv1.Default().ClientConnection })
	harness.Eventually(t, recorded(1))
	later := slices.DeleteFunc(f.Hub.Writes(t, f.Namespace)[served:], func(w harness.Write) bool { return !strings.HasPrefix(w.ObjectRef.Name, "store-") })
	if len(later) < size/10 {
		t.Errorf("only %d of the rollout's %d statuses were still to be written", len(later), size)
	}
}
