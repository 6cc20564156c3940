package install_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/test/harness"
)

// withClusterVersion returns a Distribution whose Cluster CRD has only the given API version.
func withClusterVersion(distribution install.Distribution, version string) install.Distribution {
	objects := distribution.Objects
	distribution.Objects = func(namespace string) ([]*unstructured.Unstructured, error) {
		all, err := objects(namespace)
		for _, obj := range all {
			if obj.GetName() == fleetv1.ClusterCRD {
				obj.Object["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)["name"] = version
			}
		}
		return all, err
	}
	return distribution
}

func TestADroppedVersionIsRewrittenFirst(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{}))
	const clusters = 20
	for n := range clusters {
		s.createWhenServed(&fleetv1.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: fmt.Sprint("store-", n)},
			Spec:       fleetv1.ClusterSpec{Type: "edge", Values: map[string]string{"storeID": "0042"}},
		})
	}
	for _, step := range []struct {
		distribution install.Distribution
		version      string
	}{{withClusterVersion(second(), "v1beta1"), "v1beta1"}, {first(), "v1alpha1"}} {
		harness.Must(t, upgradeWith(s.installer(step.distribution), install.Options{}))

		crd := get[apiextensionsv1.CustomResourceDefinition](s, fleetv1.ClusterCRD)
		if len(crd.Spec.Versions) != 1 || !slices.Equal(crd.Status.StoredVersions, []string{step.version}) {
			t.Errorf("want only %s, got %d versions, and %v stored", step.version, len(crd.Spec.Versions), crd.Status.StoredVersions)
		}
		// An object left in the old version could not be read now, and a field manager left in it would fail an apply.
		got := s.Kubectl(t, "", "get", "clusters."+step.version+".tenderfleet.io", "-n", s.namespace, "--show-managed-fields",
			"-o=jsonpath={range .items[*]}{.spec.values.storeID} {.metadata.managedFields[*].apiVersion};{end}").OK(t)
		if want := strings.Repeat("0042 tenderfleet.io/"+step.version+";", clusters); got != want {
			t.Errorf("the Clusters are %s", got)
		}
	}
}
