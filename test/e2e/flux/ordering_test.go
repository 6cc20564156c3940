package flux_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func crd(kind string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, kind, strings.ToLower(kind))
}

func TestACustomResourceArrivesWithItsCRD(t *testing.T) {
	f := steadyFleet(t)
	f.sync(t, "with-crd", "{apiVersion: example.com/v1, kind: Till, metadata: {name: one}}\n"+crd("Till"), "--cluster", "north", "--wait")
	if !f.north.has(t, object("example.com/v1", "Till", "default", "one")) {
		t.Error("the Till did not arrive")
	}
}

func TestDependsOnOrdersReleasesAndNamesWhatCannotBeMet(t *testing.T) {
	f := steadyFleet(t)
	f.sync(t, "scale", "{apiVersion: example.com/v1, kind: Scale, metadata: {name: one, namespace: default}}", "--cluster", "south", "--depends-on",
		"scale-crd")
	f.sync(t, "scale-crd", crd("Scale"), "--cluster", "north")
	f.south.waitState(t, "scale", fleetv1.ReleaseHeld, "scale-crd", "does not get")

	f.sync(t, "scale-crd", crd("Scale"), "--cluster", "south")
	f.south.waitState(t, "scale", fleetv1.ReleaseApplied)
	scale := object("example.com/v1", "Scale", "default", "one")
	if !f.south.has(t, scale) {
		t.Fatal("the Scale did not arrive")
	}

	f.sync(t, "scale-crd", crd("Scale"), "--depends-on", "scale")
	f.south.waitState(t, "scale", fleetv1.ReleaseHeld, "scale -> scale-crd -> scale")
	f.south.waitState(t, "scale-crd", fleetv1.ReleaseHeld, "scale-crd -> scale -> scale-crd")
	f.south.catchUp(t, "scale", "scale-crd")
	if !f.south.has(t, scale) {
		t.Error("the cycle took the Scale away")
	}

	t.Log("The edge has nothing new to apply after the cycle, and the hub must still see it as applied.")
	f.sync(t, "scale-crd", crd("Scale"), "--depends-on", "", "--wait")
	f.south.waitState(t, "scale", fleetv1.ReleaseApplied)
}

func TestTheLastOfAHundredEditsWins(t *testing.T) {
	f := steadyFleet(t)
	synced := f.sync(t, "busy", note("busy", "0"), "--cluster", "north", "--wait")
	uid := f.north.waitNote(t, "busy", "0")
	for i := 1; i <= 100; i++ {
		f.Hub.MergePatch(t, synced, fmt.Sprintf(`{"spec": {"manifests": %q}}`, note("busy", fmt.Sprint(i))))
	}
	f.tenderctl(t, "", "sync", "busy", "--wait").OK(t)
	f.north.mustKeep(t, "busy", "100", uid)
}
