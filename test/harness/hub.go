package harness

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/manifests"
)

// StartHub starts an API server that has the release installed, with no manager running.
func StartHub(t T) *APIServer {
	t.Helper()
	hub := StartAPIServer(t, APIServerOptions{})
	hub.Install(t, manifests.Namespace)
	return hub
}

// Suite lets a package's tests share one hub, which starts when the first of them asks for it.
type Suite struct {
	session *Session
	once    sync.Once
	hub     *APIServer

	controllerManager sync.Once
}

// Main runs the package's tests; call it from TestMain.
func (s *Suite) Main(m *testing.M) {
	s.session = NewSession()
	// These tests mostly wait, so more can run at once than there are cores. A -parallel flag overrides this.
	Must(s.session, flag.Set("test.parallel", "5"))
	s.session.Exit(m.Run())
}

// Owner returns the T to start anything else with that the tests share. Its clean-ups run when all tests have ended.
func (s *Suite) Owner() T { return s.session }

// Hub returns the shared hub. Each test must use namespaces of its own.
func (s *Suite) Hub() *APIServer {
	s.once.Do(func() { s.hub = StartHub(s.session) })
	return s.hub
}

// HubWithControllerManager is Hub, for a test that needs garbage collection, namespace deletion or role aggregation.
func (s *Suite) HubWithControllerManager(t T) *APIServer {
	t.Helper()
	Tool(t, "kubernetes", "kube-controller-manager") // Skips this test, not the suite, if it is missing.
	s.controllerManager.Do(func() { s.Hub().StartControllerManager(s.session) })
	return s.Hub()
}

// Install applies the release for a manager in a namespace. It leaves out the
// Deployment and the webhook's registrations, which need a kubelet. See Manager.RegisterWebhooks.
func (s *APIServer) Install(t T, namespace string) {
	t.Helper()
	objects, err := manifests.Objects(namespace)
	Must(t, err)
	for _, obj := range objects {
		switch kind := obj.GetKind(); {
		case kind == "Deployment", kind == "ValidatingWebhookConfiguration", kind == "MutatingWebhookConfiguration":
		// The hub has these already. Each copy of the policy would be run for every request of every later test.
		case namespace != manifests.Namespace && (kind == "CustomResourceDefinition" || strings.HasPrefix(obj.GetName(), "tender-requests")):
		default:
			Must(t, s.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("harness"), client.ForceOwnership))
		}
	}
	if namespace == manifests.Namespace {
		s.waitForCRDs(t)
	}
}

func (s *APIServer) waitForCRDs(t T) {
	t.Helper()
	Eventually(t, func() error {
		var crds apiextensionsv1.CustomResourceDefinitionList
		if err := s.List(context.Background(), &crds); err != nil {
			return err
		}
		for _, crd := range crds.Items {
			if crd.DeletionTimestamp == nil && !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
				return fmt.Errorf("CRD %s is not established", crd.Name)
			}
		}
		return nil
	})
}

// ServiceAccountKubeconfig returns a kubeconfig file with a service account's token.
func (s *APIServer) ServiceAccountKubeconfig(t T, namespace, name string) string {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(certificateValidity.Seconds()))}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	Must(t, s.SubResource("token").Create(context.Background(), account, request))
	return s.WriteKubeconfig(t, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}
