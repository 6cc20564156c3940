package flux_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

func TestALockedDownFluxAppliesAsTheServiceAccountOfTheJoin(t *testing.T) {
	f := fleetWithOwnEdge(t, "--default-service-account=default", "--no-cross-namespace-refs=true", "--no-remote-bases=true")
	edge := f.north
	edge.join(t)
	f.Hub.WaitCondition(t, edge.cluster(), fleetv1.AppliedCondition, metav1.ConditionFalse, fleetv1.IndexFailedReason, "forbidden", "--service-account")

	edge.Kubectl(t, "", "create", "serviceaccount", "-n", flux.Namespace, "tender").OK(t)
	edge.Kubectl(t, "", "create", "clusterrolebinding", "tender", "--clusterrole=cluster-admin", "--serviceaccount="+flux.Namespace+":tender").OK(t)
	edge.join(t, "--service-account", "tender")
	f.sync(t, "base", note("base", "one"), "--all")
	f.sync(t, "shop", note("shop", "one"), "--all", "--depends-on", "base", "--deletion-policy", "Delete")
	edge.waitNote(t, "shop", "one")
	f.Hub.WaitCondition(t, edge.cluster(), fleetv1.AppliedCondition, metav1.ConditionTrue, "")

	t.Log("Helm acts as that account too.")
	chart := edge.shop(t, "locked")
	chart.sync("--depends-on base --chart " + shopChart).OK(t)
	helmRelease := chart.helmRelease()
	if !edge.has(t, helmRelease) || helmRelease.Object["spec"].(map[string]any)["serviceAccountName"] != "tender" {
		t.Errorf("the HelmRelease is %v", helmRelease)
	}
	f.unsync(t, "locked")
	chart.mustLeaveNothingInFlux()

	t.Log("Without helm-controller, a chart fails with the cure. The other releases go on, and it can be removed.")
	edge.Helm.Kill()
	edge.Kubectl(t, "", "delete", "crd", "helmreleases.helm.toolkit.fluxcd.io").OK(t)
	edge.RestartFlux(t)
	chart.sync("--wait=false --chart " + shopChart).OK(t)
	edge.waitState(t, "locked", fleetv1.ReleaseFailed, "the cluster has no helm-controller")
	f.sync(t, "shop", note("shop", "two"), "--wait")
	f.unsync(t, "locked")

	t.Log("A new token and a removal need the account's rights too.")
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	edge.waitToken(t, 2)
	f.unsync(t, "shop")
	edge.waitGone(t, noteObject("shop"))
	edge.waitGone(t, kustomization(flux.GatePrefix+"base"))
}
