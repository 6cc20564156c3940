package gke_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/gke"
)

func object(spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
}

func TestEachValueComesFromSpecThenStatusThenObjectsThenDefaults(t *testing.T) {
	cluster := &fleetv1.Cluster{Spec: fleetv1.ClusterSpec{GKE: &fleetv1.GKESpec{Name: "spec"}}}
	cluster.Status.GKE = fleetv1.GKEStatus{Name: "status", Location: "status"}
	plan, err := gke.NewPlan(cluster,
		object(map[string]any{"resourceID": "object", "location": "object"}),
		object(map[string]any{"initialNodeCount": int64(2), "nodeConfig": map[string]any{"machineType": "object"}}),
		configv1.GKE{ProjectID: "default", Location: "default", MachineType: "default", DiskSizeGB: 30, NodeCount: 9})
	want := fleetv1.GKEStatus{Name: "spec", Location: "status", MachineType: "object", NodeCount: 2, ProjectID: "default", DiskSizeGB: 30}
	if err != nil || plan.GKEStatus != want {
		t.Fatalf("got %+v, %v", plan.GKEStatus, err)
	}
}

func TestAnAutoscaledPoolStartsWithinItsBoundsAndKeepsThatNumber(t *testing.T) {
	for count, want := range map[int32]string{1: "2", 3: "3", 9: "4"} {
		plan := gke.Plan{GKEStatus: fleetv1.GKEStatus{NodeCount: count}, Autoscaling: &fleetv1.Autoscaling{MinNodeCount: 2, MaxNodeCount: 4}}
		spec := map[string]any{}
		pool := object(spec)
		for _, when := range []string{"new", "existing"} {
			if err := plan.NodePool(pool); err != nil || fmt.Sprint(spec["initialNodeCount"]) != want || spec["nodeCount"] != nil {
				t.Errorf("%s, from %d: got %v, %v", when, count, spec, err)
			}
			pool.SetResourceVersion("1")
			plan.Autoscaling.MinNodeCount = 4
		}
	}
}
