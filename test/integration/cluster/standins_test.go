package cluster_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// addFinalizer is a patch that adds a finalizer like the one with which Config Connector or a provider keeps an object while it deletes the real thing.
const addFinalizer = `{"metadata":{"finalizers":["example.com/hold"]}}`
const removeFinalizer = `{"metadata":{"finalizers":null}}`

var configConnectorCRDs sync.Once

// installConfigConnectorCRDs installs Config Connector's real CRDs.
func installConfigConnectorCRDs(t *testing.T) {
	t.Helper()
	dir := harness.SharedData(t, "config-connector")
	configConnectorCRDs.Do(func() { suite.Hub().InstallCRDs(t, dir) })
}

func (f fleet) google(kind, name string) *unstructured.Unstructured {
	service := "container"
	if strings.HasPrefix(kind, "IAM") {
		service = "iam"
	}
	return clusterclient.Object(configconnector.Kind(service, kind), client.ObjectKey{Namespace: f.namespace, Name: name})
}

func (f fleet) gkeObjects(cluster *fleetv1.Cluster) (containerCluster, nodePool *unstructured.Unstructured) {
	f.Helper()
	containerCluster, nodePool = f.google("ContainerCluster", cluster.Name), f.google("ContainerNodePool", cluster.Name)
	f.await(containerCluster)
	f.await(nodePool)
	return containerCluster, nodePool
}

func (f fleet) patchStatus(obj client.Object, status string) {
	f.Helper()
	harness.Must(f, f.hub.Status().Patch(context.Background(), obj, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// report gives an object Config Connector's Ready condition, at its current generation.
func (f fleet) report(obj *unstructured.Unstructured, reason, message string) {
	f.Helper()
	f.await(obj)
	status := isFalse
	if reason == "UpToDate" {
		status = isTrue
	}
	f.patchStatus(obj, fmt.Sprintf(`{"observedGeneration":%d,"conditions":[{"type":"Ready","status":%q,"reason":%q,"message":%q}]}`,
		obj.GetGeneration(), status, reason, message))
}

func (f fleet) provisionGKE(cluster *fleetv1.Cluster) {
	f.Helper()
	containerCluster, nodePool := f.gkeObjects(cluster)
	f.patchStatus(containerCluster, fmt.Sprintf(`{"endpoint":"192.0.2.7","observedState":{"masterAuth":{"clusterCaCertificate":%q}}}`,
		base64.StdEncoding.EncodeToString(f.hub.CA.CertPEM)))
	f.report(containerCluster, "UpToDate", "")
	f.report(nodePool, "UpToDate", "")
}

// account holds the objects that agent-monitoring-sa creates for one Cluster.
type account struct{ account, logs, metrics, key *unstructured.Unstructured }

func (f fleet) accountOf(cluster *fleetv1.Cluster) account {
	name := cluster.Name + "-" + agentMonitoring
	return account{
		f.google("IAMServiceAccount", name), f.google("IAMPolicyMember", name+"-logs"),
		f.google("IAMPolicyMember", name+"-metrics"), f.google("IAMServiceAccountKey", name),
	}
}

func (a account) all() []*unstructured.Unstructured {
	return []*unstructured.Unstructured{a.account, a.logs, a.metrics, a.key}
}

func (f fleet) provisionAccount(a account) {
	f.Helper()
	for _, obj := range a.all() {
		f.report(obj, "UpToDate", "")
	}
}

// issueKey writes a key's Secret as Config Connector does, and returns the file and its private part.
func (f fleet) issueKey(a account) (file, private string) {
	f.Helper()
	private = "private-" + rand.String(40)
	data, err := json.Marshal(map[string]string{
		"client_email": field(a.account, "spec.resourceID") + "@acme-shops.iam.gserviceaccount.com", "private_key_id": "1", "private_key": private,
	})
	harness.Must(f, err)
	f.patchStatus(a.key, fmt.Sprintf(`{"privateKey":%q}`, base64.StdEncoding.EncodeToString(data)))
	harness.Must(f, f.writeKeySecret(a.key, data))
	return string(data), private
}

// field returns the value at a dotted path as text, or "" if there is none.
func field(obj *unstructured.Unstructured, path string) string {
	value, found, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
	if !found {
		return ""
	}
	return fmt.Sprint(value)
}

// provider is a provider's kind that one test defines for itself.
type provider struct {
	fleet
	kind schema.GroupVersionKind
}

func (f fleet) newProvider(kind string) provider {
	return provider{f, schema.GroupVersionKind{Group: "p" + rand.String(8) + ".example.com", Version: "v1", Kind: kind}}
}

// install creates the CRD, with a contract label unless that is empty. Its plural is deliberately unlike its kind.
func (p provider) install(contract string) *apiextensionsv1.CustomResourceDefinition {
	p.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "things." + p.kind.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: p.kind.Group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: p.kind.Kind, Plural: "things"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
	if contract != "" {
		crd.Labels = map[string]string{"cluster.x-k8s.io/" + contract: "v1alpha1_v1"}
	}
	p.hub.MustCreate(p, crd)
	return crd
}

// grant creates the provider's ClusterRole, and waits until the manager has its permissions.
func (p provider) grant() {
	p.Helper()
	suite.HubWithControllerManager(p.T).MustCreate(p, &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: p.kind.Group, Labels: map[string]string{fleetv1.AggregateLabel: "true"}},
		Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{p.kind.Group}, Resources: []string{"things"}, Verbs: []string{"get", "list", "watch", "patch", "delete"}},
		},
	})
	harness.Eventually(p, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + p.manager.Namespace + ":" + manifests.ServiceAccount,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Group: p.kind.Group, Resource: "things", Verb: "list"},
		}}
		if err := p.hub.Create(context.Background(), review); err != nil || !review.Status.Allowed {
			return fmt.Errorf("the role is not aggregated: %w", err)
		}
		return nil
	})
}

func (f fleet) installedProvider(kind, contract string) provider {
	f.Helper()
	p := f.newProvider(kind)
	p.install(contract)
	p.grant()
	return p
}

func (p provider) create(name string) *unstructured.Unstructured {
	p.Helper()
	obj := clusterclient.Object(p.kind, client.ObjectKey{Namespace: p.namespace, Name: name})
	harness.Eventually(p, func() error { return p.hub.Create(context.Background(), obj) }) // Until the CRD is served.
	return obj
}

func (p provider) ref(name string) *fleetv1.ProviderRef {
	return &fleetv1.ProviderRef{APIGroup: p.kind.Group, Kind: p.kind.Kind, Name: name}
}

func (p provider) asInfrastructure(name string) option {
	return func(c *fleetv1.Cluster) { c.Spec.InfrastructureRef = p.ref(name) }
}

func (p provider) asControlPlane(name string) option {
	return func(c *fleetv1.Cluster) { c.Spec.ControlPlaneRef = p.ref(name) }
}
