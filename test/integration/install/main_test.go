// Package install_test runs init, upgrade and delete against a real API server. The
// tests create and delete the CRDs, so they run one at a time, and each leaves the hub empty.
package install_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	image  = "registry.example.com/tender:test"
	header = "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n"
)

var suite struct {
	session *harness.Session
	once    sync.Once
	hub     *harness.APIServer
}

func TestMain(m *testing.M) {
	suite.session = harness.NewSession()
	suite.session.Exit(m.Run())
}

// site is a namespace for a manager, on a hub where Tender is not installed.
type site struct {
	*harness.APIServer
	t         *testing.T
	namespace string
}

// newSite names the namespace after the test, unless it is given one.
func newSite(t *testing.T, namespace ...string) *site {
	t.Helper()
	harness.Tool(t, "kubernetes", "kube-controller-manager")
	suite.once.Do(func() {
		suite.hub = harness.StartAPIServer(suite.session, harness.APIServerOptions{})
		suite.hub.StartControllerManager(suite.session)
	})
	s := &site{APIServer: suite.hub, t: t, namespace: fmt.Sprintf("%.40s", strings.ToLower(t.Name()))}
	if len(namespace) > 0 {
		s.namespace = namespace[0]
	}
	t.Cleanup(s.empty)
	return s
}

func (s *site) empty() {
	ctx, installer := context.Background(), s.installer(install.Distribution{Objects: manifests.Objects})
	var configMaps corev1.ConfigMapList
	harness.Must(s.t, s.List(ctx, &configMaps, client.InNamespace(s.namespace)))
	remove := func(provider string) {
		removal, err := installer.PlanDelete(ctx, install.DeleteOptions{Provider: provider, IncludeCRDs: true})
		harness.Must(s.t, err)
		harness.Must(s.t, installer.Delete(ctx, removal))
	}
	for _, configMap := range configMaps.Items {
		if provider, ok := strings.CutPrefix(configMap.Name, "tender-provider-"); ok {
			remove(provider)
		}
	}
	if s.has(&corev1.ConfigMap{}, s.namespace, manifests.ConfigMap) {
		remove("")
	}
	harness.Must(s.t, s.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(s.namespace)))
}

func (s *site) installer(distribution install.Distribution) *install.Installer {
	// Each installer gets a new client, because a client caches the kinds that it has seen.
	cl, err := client.New(s.Config, client.Options{Scheme: s.Scheme()})
	harness.Must(s.t, err)
	return &install.Installer{
		Client: cl, Discovery: discovery.NewDiscoveryClientForConfigOrDie(s.Config),
		Namespace: s.namespace, Distribution: distribution, Timeout: harness.Patience, Progress: io.Discard,
	}
}

// ctl runs tenderctl on the site's namespace.
func (s *site) ctl(stdin string, args ...string) harness.Output {
	s.t.Helper()
	return s.Tenderctl(s.t, stdin, append(args, "--namespace", s.namespace)...)
}

// init runs tenderctl init. No pod runs on this hub, so it does not wait.
func (s *site) init(args ...string) harness.Output {
	s.t.Helper()
	return s.ctl("", append([]string{"init", "--image", image, "--wait=false"}, args...)...)
}

func (s *site) file(name, text string) string {
	return harness.WriteFile(s.t, s.t.TempDir(), name, []byte(text))
}

// has reads an object, and reports whether there is one.
func (s *site) has(obj client.Object, namespace, name string) bool {
	s.t.Helper()
	err := s.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, obj)
	if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		s.t.Fatal(err)
	}
	return err == nil
}

// get returns an object that has to be in the site's namespace, or cluster-scoped.
func get[T any, P interface {
	*T
	client.Object
}](s *site, name string) P {
	s.t.Helper()
	obj := P(new(T))
	if !s.has(obj, s.namespace, name) {
		s.t.Fatalf("there is no %T %s", obj, name)
	}
	return obj
}

func (s *site) configText() string {
	s.t.Helper()
	return get[corev1.ConfigMap](s, manifests.ConfigMap).Data[manifests.ConfigKey]
}

func (s *site) setConfig(text string) {
	s.t.Helper()
	configMap := get[corev1.ConfigMap](s, manifests.ConfigMap)
	configMap.Data[manifests.ConfigKey] = text
	harness.Must(s.t, s.Update(context.Background(), configMap))
}

func (s *site) container() corev1.Container {
	s.t.Helper()
	return get[appsv1.Deployment](s, manifests.Deployment).Spec.Template.Spec.Containers[0]
}

// waitCRDsSettled waits for the API server's own writes to the status of a CRD that was just created or renamed.
func (s *site) waitCRDsSettled() {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		var crds apiextensionsv1.CustomResourceDefinitionList
		err := s.List(context.Background(), &crds)
		for _, crd := range crds.Items {
			if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) || !reflect.DeepEqual(crd.Spec.Names, crd.Status.AcceptedNames) {
				return fmt.Errorf("%s has the status %+v", crd.Name, crd.Status)
			}
		}
		return err
	})
}

// state lists everything that an install writes, with its resourceVersion.
func (s *site) state() string {
	s.t.Helper()
	s.waitCRDsSettled()
	var state strings.Builder
	for _, kind := range []string{
		"v1 Namespace", "v1 ConfigMap", "v1 Service", "v1 ServiceAccount", "apps/v1 Deployment",
		"apiextensions.k8s.io/v1 CustomResourceDefinition", "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration",
		"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration",
		"admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding",
		"rbac.authorization.k8s.io/v1 Role", "rbac.authorization.k8s.io/v1 RoleBinding",
		"rbac.authorization.k8s.io/v1 ClusterRole", "rbac.authorization.k8s.io/v1 ClusterRoleBinding",
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.APIVersion, list.Kind, _ = strings.Cut(kind+"List", " ")
		harness.Must(s.t, s.List(context.Background(), list))
		for _, obj := range list.Items {
			// kube-controller-manager updates aggregated roles asynchronously.
			aggregated := strings.HasPrefix(obj.Name, "tender-providers") || !strings.Contains(obj.Name, "-")
			if strings.HasSuffix(kind, "ClusterRole") && aggregated || obj.Namespace == "kube-system" {
				obj.ResourceVersion = ""
			}
			fmt.Fprintln(&state, kind, obj.Namespace, obj.Name, obj.ResourceVersion)
		}
	}
	return state.String()
}

func sampleProvider() string {
	return filepath.Join(harness.Root(), "config", "samples", "provider", "infrastructure-static.yaml")
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.600s", part, text)
		}
	}
}

func wantRefusal(t *testing.T, out harness.Output, parts ...string) {
	t.Helper()
	if out.Code != 1 {
		t.Fatalf("want exit code 1, got %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
	wantParts(t, out.Stderr, parts...)
}

// wantNoWrites fails if do changes anything that an install writes.
func (s *site) wantNoWrites(do func()) {
	s.t.Helper()
	before := s.state()
	do()
	for line := range strings.Lines(s.state()) {
		if !strings.Contains(before, line) {
			s.t.Errorf("this was written: %s", line)
		}
		before = strings.Replace(before, line, "", 1)
	}
	if before != "" {
		s.t.Errorf("these were changed or deleted:\n%s", before)
	}
}

// createWhenServed creates an object of a kind whose CRD has just been created, and may not be served yet.
func (s *site) createWhenServed(obj client.Object) {
	s.t.Helper()
	harness.Eventually(s.t, func() error { return s.Create(context.Background(), obj) })
}

// startManager runs the binary under the roles that init installed, as the kubelet would run its pod.
func (s *site) startManager(fleet string) *harness.Manager {
	s.t.Helper()
	m := s.NewManager(s.t, s.namespace, fleet)
	m.Edit(s.t)
	m.Start(s.t)
	return m
}
