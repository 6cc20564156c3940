package cluster_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/netip"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

const expiryMetric = "tender_kubeconfig_expiry_timestamp_seconds"

func endpointOf(server *harness.APIServer) fleetv1.Endpoint {
	return fleetv1.Endpoint{Host: "127.0.0.1", Port: int32(netip.MustParseAddrPort(server.Address).Port())}
}

func at(server *harness.APIServer) option {
	return func(c *fleetv1.Cluster) { c.Spec.ControlPlaneEndpoint = endpointOf(server) }
}

func (f fleet) createSecret(name string, data map[string][]byte) *corev1.Secret {
	f.Helper()
	secret := f.secret(name)
	exists := f.get(secret) == nil
	if secret.Data = data; exists {
		harness.Must(f, f.hub.Update(context.Background(), secret))
	} else {
		f.hub.MustCreate(f, secret)
	}
	return secret
}

func (f fleet) createCASecret(name string, ca *pki.KeyPair) *corev1.Secret {
	f.Helper()
	return f.createSecret(name, map[string][]byte{corev1.TLSCertKey: ca.CertPEM, corev1.TLSPrivateKeyKey: ca.KeyPEM})
}

func (f fleet) kubeconfig(cluster *fleetv1.Cluster) []byte {
	f.Helper()
	secret := f.secret(fleetv1.KubeconfigSecretName(cluster.Name))
	f.await(secret)
	return secret.Data[fleetv1.KubeconfigKey]
}

// awaitAccepted waits for a kubeconfig, other than the old one, that an API server accepts as an administrator's.
func (f fleet) awaitAccepted(cluster *fleetv1.Cluster, server string, old []byte) (file []byte) {
	f.Helper()
	harness.Eventually(f, func() error {
		file = f.kubeconfig(cluster)
		config, err := clientcmd.RESTConfigFromKubeConfig(file)
		if err != nil || bytes.Equal(file, old) || config.Host != "https://"+server {
			return fmt.Errorf("no new kubeconfig for %s: %w", server, err)
		}
		holder, err := client.New(config, client.Options{})
		if err != nil {
			return err
		}
		review := &authenticationv1.SelfSubjectReview{}
		if err := holder.Create(context.Background(), review); err != nil {
			return err
		}
		equal(f, "the user", fmt.Sprint(review.Status.UserInfo.Username, review.Status.UserInfo.Groups),
			"kubernetes-admin[system:masters system:authenticated]")
		return nil
	})
	return file
}

func TestAKubeconfigIsGeneratedOnceItsInputsExist(t *testing.T) {
	t.Parallel()
	suite.HubWithControllerManager(t)
	f := sharedFleet(t)
	cluster := f.register("generated")
	f.condition(cluster, fleetv1.KubeconfigReadyCondition, isFalse, fleetv1.NoEndpointReason, "spec.controlPlaneEndpoint")
	f.ready(cluster)
	f.patch(cluster, `{"spec":{"controlPlaneEndpoint":{"host":"127.0.0.1","port":%d}}}`, endpointOf(f.hub).Port)
	f.condition(cluster, fleetv1.KubeconfigReadyCondition, isFalse, fleetv1.NoCertificateAuthorityReason, "generated-ca")
	f.ready(cluster)
	f.createSecret("generated-ca", map[string][]byte{"ca.crt": f.hub.CA.CertPEM})
	f.notReady(cluster, fleetv1.InvalidCertificateAuthorityReason, "tls.crt", `"ca.crt"`)

	ca := f.createCASecret("generated-ca", f.hub.CA)
	file := f.awaitAccepted(cluster, f.hub.Address, nil)
	f.ready(cluster)
	secret := f.secret("generated-kubeconfig")
	f.await(secret)
	equal(t, "the Secret's type", secret.Type, contract.SecretType)
	equal(t, "Cluster API's label", secret.Labels[contract.ClusterNameLabel], cluster.Name)
	expiry, err := f.manager.Metric(expiryMetric, `cluster="generated"`)
	harness.Must(t, err)
	equal(t, "the metric", int64(expiry), cluster.Status.Kubeconfig.ExpiresAt.Unix())

	f.delete(secret)
	file = f.awaitAccepted(cluster, f.hub.Address, file)
	f.patch(secret, `{"stringData":{"value":"oops"}}`)
	f.awaitEvent(cluster, "Normal Renewed: generated Secret generated-kubeconfig anew: it was edited")
	f.awaitAccepted(cluster, f.hub.Address, file)

	f.await(secret)
	f.delete(ca)
	f.condition(cluster, fleetv1.KubeconfigReadyCondition, isTrue, fleetv1.RenewalBlockedReason, "generated-ca")
	f.mustBeUntouched(secret)

	f.delete(cluster)
	f.awaitGone(secret)
	f.awaitGone(f.release(cluster.Name, fleetv1.FluentBitRelease))
	harness.Eventually(t, func() error {
		if _, err := f.manager.Metric(expiryMetric, `cluster="generated"`); err == nil {
			return fmt.Errorf("%s outlives its Cluster", expiryMetric)
		}
		return nil
	})
}

func TestAKubeconfigFollowsTheEndpointAndBothAuthorities(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	f.createCASecret("moving-ca", f.hub.CA)
	cluster := f.register("moving", at(f.hub))
	file := f.awaitAccepted(cluster, f.hub.Address, nil)

	f.patch(cluster, `{"spec":{"controlPlaneEndpoint":{"host":"localhost"}}}`)
	file = f.awaitAccepted(cluster, fmt.Sprint("localhost:", endpointOf(f.hub).Port), file)
	f.awaitEvent(cluster, "Normal Renewed: generated Secret moving-kubeconfig anew: it had another endpoint")

	// Where clients have an authority of their own, the server's key need not leave the cluster.
	f.patch(cluster, `{"spec":{"controlPlaneEndpoint":{"host":"127.0.0.1","port":%d}}}`, endpointOf(k3s()).Port)
	f.createCASecret("moving-client-ca", f.hub.CA)
	f.createSecret("moving-ca", map[string][]byte{corev1.TLSCertKey: k3s().CA.CertPEM})
	harness.Eventually(t, func() error {
		if file = f.kubeconfig(cluster); !bytes.Contains(file, []byte(base64.StdEncoding.EncodeToString(k3s().CA.CertPEM))) {
			return fmt.Errorf("the kubeconfig of %s has the old server authority", cluster.Name)
		}
		return nil
	})
	f.createCASecret("moving-client-ca", k3s().ClientCA)
	f.awaitAccepted(cluster, k3s().Address, file)
}

func TestTheCAOfASimilarlyNamedClusterDoesNotSignClients(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	f.ready(f.register("twin-client"))
	f.createCASecret("twin-client-ca", k3s().CA)
	f.createCASecret("twin-ca", f.hub.CA)
	f.awaitAccepted(f.register("twin", at(f.hub)), f.hub.Address, nil)
}

func TestAPausedClusterKeepsItsKubeconfig(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	f.createCASecret("resting-ca", f.hub.CA)
	cluster := f.register("resting", at(f.hub))
	file := f.awaitAccepted(cluster, f.hub.Address, nil)
	f.patch(cluster, `{"spec":{"paused":true,"controlPlaneEndpoint":{"host":"localhost"}}}`)
	f.condition(cluster, fleetv1.KubeconfigReadyCondition, isTrue, fleetv1.RenewalBlockedReason, "paused")
	equal(t, "the kubeconfig", string(f.kubeconfig(cluster)), string(file))
	f.patch(cluster, `{"spec":{"paused":false}}`)
	f.awaitAccepted(cluster, fmt.Sprint("localhost:", endpointOf(f.hub).Port), file)
}

// userKubeconfig returns a kubeconfig that Tender did not generate. Its certificate expires after the duration, which may be negative.
func (f fleet) userKubeconfig(validity time.Duration, edits ...func(*clientcmdapi.Config)) []byte {
	pair, err := f.hub.CA.IssueClient("someone", nil, time.Now().Add(validity-time.Hour), time.Hour)
	harness.Must(f, err)
	config, err := clientcmd.LoadFromFile(f.hub.WriteKubeconfig(f, &clientcmdapi.AuthInfo{ClientCertificateData: pair.CertPEM, ClientKeyData: pair.KeyPEM}))
	harness.Must(f, err)
	for _, edit := range edits {
		edit(config)
	}
	file, err := clientcmd.Write(*config)
	harness.Must(f, err)
	return file
}

// No resync happens during a test, so each condition here results from the Secret's own event or from a timer.
func TestSomeoneElsesKubeconfigIsCheckedAndNeverChanged(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	good := f.userKubeconfig(time.Hour)
	f.createSecret("foreign-kubeconfig", map[string][]byte{"value": good})
	f.createCASecret("foreign-ca", f.hub.CA)
	cluster := f.register("foreign", at(f.hub))
	f.condition(cluster, fleetv1.KubeconfigReadyCondition, isTrue, fleetv1.KubeconfigProvidedReason)

	for _, c := range []struct {
		key    string
		file   []byte
		reason string
		parts  []string
	}{
		{"kubeconfig", good, fleetv1.MissingValueKeyReason, []string{"its keys are kubeconfig", "--from-file=value="}},
		{"value", nil, fleetv1.InvalidKubeconfigReason, []string{"is empty: put", "its keys are value"}},
		{"value", []byte(base64.StdEncoding.EncodeToString(good)), fleetv1.InvalidKubeconfigReason, []string{"encoded twice: encode it once"}},
		{"value", f.userKubeconfig(time.Hour, func(c *clientcmdapi.Config) { c.Contexts = nil }),
			fleetv1.InvalidKubeconfigReason, []string{"no context: add one"}},
		{"value", f.userKubeconfig(-time.Minute), fleetv1.CertificateExpiredReason, []string{"client certificate", "replace the kubeconfig"}},
	} {
		secret := f.createSecret("foreign-kubeconfig", map[string][]byte{c.key: c.file})
		f.condition(cluster, fleetv1.KubeconfigReadyCondition, isFalse, c.reason, c.parts...)
		f.notReady(cluster, c.reason)
		f.mustBeUntouched(secret)
	}
	f.awaitEvent(cluster, "Warning MissingValueKey")

	f.createSecret("foreign-kubeconfig", map[string][]byte{"value": good})
	f.ready(cluster)
	secret := f.createSecret("foreign-kubeconfig", map[string][]byte{"value": f.userKubeconfig(3 * time.Second)})
	f.notReady(cluster, fleetv1.CertificateExpiredReason)
	f.mustBeUntouched(secret)
}
