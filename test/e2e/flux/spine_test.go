package flux_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/cluster/gke"
	"github.com/tenderfleet/tender/test/harness"
)

func TestEachEdgeGetsItsOwnFluentBitConfiguration(t *testing.T) {
	f := steadyFleet(t)
	for s, other := range map[*site]*site{f.north: f.south, f.south: f.north} {
		s.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied)
		f.Hub.WaitCondition(t, s.cluster(), fleetv1.ReadyCondition, metav1.ConditionTrue, "")
		var configMap corev1.ConfigMap
		harness.Must(t, s.Get(t.Context(), client.ObjectKey{Namespace: "logging", Name: "fluent-bit"}, &configMap))
		if text := fmt.Sprint(configMap.Data); !strings.Contains(text, s.name) || !strings.Contains(text, f.Fleet) || strings.Contains(text, other.name) {
			t.Errorf("%s's configuration does not name it alone:\n%s", s.name, text)
		}
	}
}

func TestConfigConnectorAcceptsAGKEClusterWhole(t *testing.T) {
	crds := harness.SharedData(t, "config-connector")
	f := steadyFleet(t)
	f.Hub.InstallCRDs(t, crds)
	f.Hub.Kubectl(t, `
apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata: {name: cloud}
spec:
  type: GKE
  gke: {projectID: example-project, location: europe-west1, nodePool: {machineType: e2-standard-8, nodeCount: 2}}
`, "apply", "-n", f.Fleet, "-f", "-").OK(t)

	cluster := &fleetv1.Cluster{}
	harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKey{Namespace: f.Fleet, Name: "cloud"}, cluster))
	plan, err := gke.NewPlan(cluster, nil, nil, f.Config.Controllers.Cluster.GKE)
	harness.Must(t, err)

	for kind, fill := range map[schema.GroupVersionKind]func(*unstructured.Unstructured) error{gke.ClusterKind(): plan.Cluster,
		gke.NodePoolKind(): plan.NodePool} {
		sent := object(kind.GroupVersion().String(), kind.Kind, f.Fleet, "cloud")
		stored := sent.DeepCopy()
		harness.Must(t, fill(sent))
		harness.Eventually(t, func() error { return f.Hub.Get(t.Context(), client.ObjectKeyFromObject(stored), stored) })
		if diff := cmp.Diff(sent.Object["spec"], stored.Object["spec"]); diff != "" ||
			configconnector.StringField(stored, "spec", "location") != "europe-west1" {
			t.Errorf("the %s's spec is %v (-sent +stored):\n%s", kind.Kind, stored.Object["spec"], diff)
		}
	}
}

func TestRealManifestsReachOneEdgeAndFollowEdits(t *testing.T) {
	file := harness.SharedData(t, "manifests", "metallb-native.yaml")
	f := steadyFleet(t)
	f.north.label(t, "balancer=metallb")
	out := f.tenderctl(t, "", "sync", "metallb", "-f", file, "--selector", "balancer=metallb", "--health-check=false", "--wait").OK(t)
	if !strings.Contains(out, "26 objects for 1 cluster\n") || !strings.HasSuffix(out, "1 of 1 applied\n") {
		t.Errorf("sync printed:\n%s", out)
	}

	text, err := os.ReadFile(file)
	harness.Must(t, err)
	objects := decodeAll(t, text)
	if len(objects) != 26 {
		t.Fatalf("the file has %d objects", len(objects))
	}
	f.south.catchUp(t, "metallb")
	for _, obj := range objects {
		if north, south := f.north.has(t, obj.DeepCopy()), f.south.has(t, obj.DeepCopy()); !north || south {
			t.Errorf("%s %s: north has it: %t, south has it: %t", obj.GetKind(), obj.GetName(), north, south)
		}
	}

	named := func(kind, name string) func(*unstructured.Unstructured) bool {
		return func(obj *unstructured.Unstructured) bool { return obj.GetKind() == kind && obj.GetName() == name }
	}
	edited, dropped := objects[slices.IndexFunc(objects, named("Deployment", "controller"))], objects[slices.IndexFunc(objects, named("DaemonSet", "speaker"))]
	harness.Must(t, unstructured.SetNestedField(edited.Object, int64(2), "spec", "replicas"))
	var next strings.Builder
	for _, obj := range slices.DeleteFunc(objects, named("DaemonSet", "speaker")) {
		document, err := obj.MarshalJSON()
		harness.Must(t, err)
		fmt.Fprintf(&next, "---\n%s", document)
	}
	synced := f.sync(t, "metallb", next.String(), "--wait")

	harness.Must(t, f.north.Get(t.Context(), client.ObjectKeyFromObject(edited), edited))
	if replicas, _, _ := unstructured.NestedInt64(edited.Object, "spec", "replicas"); replicas != 2 {
		t.Errorf("the hub says applied, and the edge has %d replicas", replicas)
	}
	if f.north.has(t, dropped) {
		t.Error("the hub says applied, and the edge still has the DaemonSet that was taken out")
	}
	f.Hub.WaitCondition(t, synced, fleetv1.AppliedCondition, metav1.ConditionTrue, fleetv1.AppliedReason)
	if want := (fleetv1.ClusterCounts{Targeted: 1, Applied: 1}); synced.Status.Clusters != want {
		t.Errorf("counts: want %+v, got %+v", want, synced.Status.Clusters)
	}
	f.north.waitState(t, "metallb", fleetv1.ReleaseApplied)
}

func TestAKindThatTheEdgeLacksShowsFluxsMessageOnTheHub(t *testing.T) {
	f := steadyFleet(t)
	const message = `no matches for kind "Gizmo"`
	out := f.tenderctl(t, "{apiVersion: absent.example.com/v1, kind: Gizmo, metadata: {name: one, namespace: default}}",
		"sync", "gizmo", "-f", "-", "--cluster", "south", "--wait", "--timeout", harness.Patience.String())
	if out.Code != 1 || !strings.Contains(out.Stderr, "south: Failed: ") || !strings.Contains(out.Stderr, message) {
		t.Errorf("sync --wait ended with %+v", out)
	}
	f.south.waitState(t, "gizmo", fleetv1.ReleaseFailed, message)
	if status := f.tenderctl(t, "", "status", "syncedobject/gizmo", "--state", "failed").OK(t); !strings.Contains(status, message) {
		t.Errorf("status printed:\n%s", status)
	}

	// The failure blocks neither another release nor its own repair.
	f.sync(t, "beside-gizmo", note("beside-gizmo", "running"), "--cluster", "south", "--wait")
	f.sync(t, "gizmo", note("gizmo", "mended"), "--wait")
	f.south.waitNote(t, "gizmo", "mended")
}

func TestAnEdgeAcceptsItsGeneratedKubeconfig(t *testing.T) {
	f := steadyFleet(t)
	address := netip.MustParseAddrPort(f.south.Address)
	f.Hub.MustCreate(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: fleetv1.CASecretName("south")},
		Data:       map[string][]byte{corev1.TLSCertKey: f.south.CA.CertPEM, corev1.TLSPrivateKeyKey: f.south.CA.KeyPEM},
	})
	f.Hub.MergePatch(t, f.south.cluster(), fmt.Sprintf(`{"spec":{"controlPlaneEndpoint":{"host":%q,"port":%d}}}`, address.Addr(), address.Port()))
	f.Hub.WaitCondition(t, f.south.cluster(), fleetv1.KubeconfigReadyCondition, metav1.ConditionTrue, fleetv1.KubeconfigGeneratedReason)

	kubeconfig := harness.WriteFile(t, t.TempDir(), "kubeconfig", []byte(f.tenderctl(t, "", "cluster", "kubeconfig", "south").OK(t)))
	if user := f.Hub.Kubectl(t, "", "--kubeconfig", kubeconfig, "auth", "whoami").OK(t); !strings.Contains(user, "kubernetes-admin") {
		t.Errorf("the edge takes it for:\n%s", user)
	}
	f.Hub.Kubectl(t, "", "--kubeconfig", kubeconfig, "get", "kustomization", "tender", "-n", "flux-system").OK(t)
}

func decodeAll(t *testing.T, text []byte) (objects []*unstructured.Unstructured) {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		harness.Must(t, err)
		if len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
}
