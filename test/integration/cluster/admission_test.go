package cluster_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func unmanagedFleet(t *testing.T) fleet {
	return fleet{T: t, hub: suite.Hub(), namespace: suite.Hub().NewNamespace(t, "admission")}
}

func refused(t *testing.T, what string, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestAdmissionChecksANewCluster(t *testing.T) {
	t.Parallel()
	f := unmanagedFleet(t)
	for _, c := range []struct{ name, spec, refusal string }{
		{strings.Repeat("a", 63), `{type: edge}`, ""},
		{strings.Repeat("a", 64), `{type: edge}`, "at most 63 characters"},
		{"a", `{type: GKE, gke: {}}`, ""},
		{"a", `{type: GKE}`, "needs spec.gke"},
		{"a", `{type: gke, gke: {}}`, "in capitals"},
		{"a", `{type: Gke}`, "in capitals"},
		{"a", `{type: edge, gke: {}}`, "only for type GKE"},
		{"a", `{type: GKE, gke: {}, controlPlaneRef: {apiGroup: a.b, kind: C, name: d}}`, "has no provider"},
		{"a", `{type: GKE, gke: {name: ` + strings.Repeat("a", 41) + `}}`, "40"},
		{"a", `{type: GKE, gke: {nodePool: {autoscaling: {minNodeCount: 3, maxNodeCount: 2}}}}`, "cannot be above"},
		{"a", `{type: edge, infrastructureRef: {apiGroup: a.b/v1, kind: C, name: d}}`, "has no version"},
		{"a", `{type: edge, controlPlaneEndpoint: {host: "2001:db8::1"}}`, ""},
		{"a", `{type: edge, controlPlaneEndpoint: {host: "https://example.com"}}`, "no scheme"},
		{"a", `{type: edge, controlPlaneEndpoint: {host: "example.com:6443"}}`, "no scheme, port"},
	} {
		obj := &unstructured.Unstructured{}
		harness.Must(t, yaml.Unmarshal([]byte("{apiVersion: tenderfleet.io/v1alpha1, kind: Cluster, spec: "+c.spec+"}"), obj))
		obj.SetNamespace(f.namespace)
		obj.SetName(c.name)
		refused(t, c.spec, f.hub.Create(context.Background(), obj, client.DryRunAll), c.refusal)
	}
}

func TestAdmissionRefusesWhatGoogleCannotChange(t *testing.T) {
	t.Parallel()
	f := unmanagedFleet(t)
	explicit := f.register("explicit", onGKE, func(c *fleetv1.Cluster) {
		c.Spec.GKE.Name, c.Spec.GKE.NodePool = "named", fleetv1.NodePool{MachineType: "n2-standard-2", DiskSizeGB: 50}
	})
	uncreated := f.register("uncreated", onGKE, func(c *fleetv1.Cluster) { c.Spec.GKE = &fleetv1.GKESpec{} })
	defaulted := f.register("defaulted", onGKE, func(c *fleetv1.Cluster) { c.Spec.GKE = &fleetv1.GKESpec{} })
	f.patchStatus(defaulted, `{"gke":{"projectID":"acme-cloud","location":"us-east1","name":"n","machineType":"e2-small","diskSizeGB":100}}`)

	for _, c := range []struct {
		cluster       *fleetv1.Cluster
		spec, refusal string
	}{
		{explicit, `{"type":"edge","gke":null}`, "type is immutable"},
		{explicit, `{"gke":{"projectID":"other-project"}}`, "projectID is immutable"},
		{explicit, `{"gke":{"location":"us-east1"}}`, "location is immutable"},
		{explicit, `{"gke":{"name":null}}`, "name is immutable"},
		{explicit, `{"gke":{"nodePool":{"machineType":"e2-small"}}}`, "machineType is immutable"},
		{explicit, `{"gke":{"nodePool":{"diskSizeGB":60}}}`, "diskSizeGB is immutable"},
		{explicit, `{"gke":{"nodePool":null}}`, "machineType is immutable"},
		{explicit, `{"gke":{"nodePool":{"nodeCount":4,"autoscaling":{"maxNodeCount":9}}}}`, ""},
		{uncreated, `{"gke":{"projectID":"acme-cloud"}}`, ""},
		{defaulted, `{"gke":{"location":"us-east1"}}`, ""},
		{defaulted, `{"gke":{"location":"us-west1"}}`, "status.gke"},
		{defaulted, `{"gke":{"nodePool":{"machineType":"e2-medium"}}}`, "status.gke"},
	} {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":`+c.spec+`}`))
		refused(t, c.cluster.Name+" "+c.spec, f.hub.Patch(context.Background(), c.cluster.DeepCopy(), patch, client.DryRunAll), c.refusal)
	}
}
