package install_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

const poolCRD = "pools.ipam.example.com"

// provider returns the flag for a bundle of a CRD with that description, and a ConfigMap.
func (s *site) provider(name, description, configMap string) string {
	return "--provider=" + s.file(name+".yaml", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: ipam.example.com
  names: {kind: Pool, plural: pools}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, description: %q}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: %s}
data: {region: "${POOL_REGION:=emea}"}
`, poolCRD, description, configMap))
}

func object(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

func TestTwoProvidersShareACRD(t *testing.T) {
	s := newSite(t)
	const text = "Expands $(VAR) and ${VAR}; $$ escapes."
	s.wantNoWrites(func() {
		wantRefusal(t, s.init(s.provider("metal", text, "metal"), s.provider("cloud", "Other.", "cloud")), "provider metal", "provider cloud",
			"different copies", "openAPIV3Schema.description")
	})
	t.Setenv("POOL_REGION", "apac")
	s.init(s.provider("metal", text, "metal")).OK(t)
	if got := get[apiextensionsv1.CustomResourceDefinition](s, poolCRD).Spec.Versions[0].Schema.OpenAPIV3Schema.Description; got != text {
		t.Errorf("the CRD's text is %q", got)
	}
	if got := get[corev1.ConfigMap](s, "metal").Data["region"]; got != "apac" {
		t.Errorf("the variable is %q", got)
	}
	pool := object("ipam.example.com/v1", "Pool", s.namespace, "shops")
	pool.SetFinalizers([]string{"ipam.example.com/release"})
	s.createWhenServed(pool)

	s.wantNoWrites(func() {
		wantRefusal(t, s.init(s.provider("cloud", "Other.", "cloud")), "provider cloud", "different CustomResourceDefinition "+poolCRD, "provider metal")
		wantRefusal(t, s.init(s.provider("cloud", text, "metal")), "only a CRD or a Namespace can be shared")
	})
	s.init(s.provider("cloud", text, "cloud")).OK(t)
	wantParts(t, get[corev1.ConfigMap](s, "tender-provider-cloud").Data["inventory.txt"], poolCRD, "ConfigMap "+s.namespace+"/cloud")

	// One provider cannot change the shared CRD alone, but both can in one command.
	wantRefusal(t, s.ctl("", "upgrade", "apply", s.provider("metal", "Newer.", "metal")), "upgrade them in one command")
	s.ctl("", "upgrade", "apply", "--wait=false", s.provider("metal", "Newer.", "metal-2"), s.provider("cloud", "Newer.", "cloud")).OK(t)
	if s.has(&corev1.ConfigMap{}, s.namespace, "metal") {
		t.Error("what the provider no longer ships is still there")
	}

	wantPool := func(want bool) {
		t.Helper()
		if got := s.has(pool, s.namespace, "shops") && pool.GetDeletionTimestamp() == nil; got != want {
			t.Fatalf("the Pool is there: %t", got)
		}
	}
	wantParts(t, s.ctl("", "delete", "--provider=metal", "--include-crds", "--yes").OK(t), "Kept: CustomResourceDefinition "+poolCRD+", which provider cloud")
	wantPool(true)
	if s.has(&corev1.ConfigMap{}, s.namespace, "metal-2") || !s.has(&corev1.ConfigMap{}, s.namespace, "cloud") {
		t.Error("want the deleted provider's ConfigMap gone, and the other's there")
	}
	wantRefusal(t, s.ctl("", "delete", "--provider=metal"), "no provider named metal", "these are: cloud")
	wantParts(t, s.ctl("", "delete", "--provider=cloud").OK(t), "--include-crds deletes them")
	wantPool(true)
	wantRefusal(t, s.init(s.provider("metal", "Other.", "metal")), "which it did not install")
	s.ctl("", "delete", "--provider=cloud", "--include-crds", "--yes").OK(t)
	if s.has(&apiextensionsv1.CustomResourceDefinition{}, "", poolCRD) {
		t.Error("the CRD outlived its last user")
	}
}

func TestALabelledCRDCanBeUpgradedByTwoProvidersAtOnce(t *testing.T) {
	s := newSite(t)
	s.init().OK(t)
	s.kubectl("", "create -f", strings.TrimPrefix(s.provider("metal", "Older.", "metal"), "--provider="))
	both := []string{s.provider("metal", "Newer.", "metal"), s.provider("cloud", "Newer.", "cloud")}
	wantRefusal(t, s.init(both...), "which it did not install", "cluster.x-k8s.io/provider=metal")
	s.kubectl("", "label crd "+poolCRD+" cluster.x-k8s.io/provider=metal")
	s.init(both...).OK(t)
	if got := get[apiextensionsv1.CustomResourceDefinition](s, poolCRD).Spec.Versions[0].Schema.OpenAPIV3Schema.Description; got != "Newer." {
		t.Errorf("the CRD's text is %q", got)
	}
}

func TestAProviderCannotChangeTendersCRDs(t *testing.T) {
	s := newSite(t)
	crds := readFile(t, harness.Root(), "manifests", "crds.yaml")
	wantRefusal(t, s.init("--provider", s.file("copier.yaml", strings.Replace(crds, "- tcl", "- cl", 1))),
		"different copies of CustomResourceDefinition "+fleetv1.ClusterCRD, "shortNames")
	s.init("--provider", s.file("copier.yaml", crds)).OK(t)
	s.ctl("", "delete", "--provider=copier", "--include-crds", "--yes").OK(t)
	get[apiextensionsv1.CustomResourceDefinition](s, fleetv1.ClusterCRD)
}

func TestTheSampleProviderProvisionsACluster(t *testing.T) {
	s := newSite(t)
	s.init("--provider", sampleProvider()).OK(t)
	harness.Eventually(t, func() error {
		if len(get[rbacv1.ClusterRole](s, "tender-providers-"+s.namespace).Rules) == 0 {
			return fmt.Errorf("the provider's role is not aggregated")
		}
		return nil
	})
	m := s.startManager(s.NewNamespace(t, "fleet"))
	infrastructure := object("infrastructure.example.com/v1alpha1", "StaticCluster", m.Fleet, "store")
	cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: m.Fleet, Name: "store"}}
	s.createWhenServed(infrastructure)
	s.Kubectl(t, fmt.Sprintf(`apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata: {name: store, namespace: %s}
spec: {type: edge, infrastructureRef: {apiGroup: infrastructure.example.com, kind: StaticCluster, name: store}}
`, m.Fleet), "create", "-f", "-").OK(t)
	s.Kubectl(t, "", "patch", "staticcluster", "store", "-n", m.Fleet, "--subresource=status", "--type=merge",
		"-p", `{"status":{"initialization":{"provisioned":true}}}`, "--as=builder", "--as-group=cluster-builders").OK(t)
	s.WaitCondition(t, cluster, "InfrastructureReady", metav1.ConditionTrue, "")
}
