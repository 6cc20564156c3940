package flux_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// The release is too large for spec.manifests, and its layer has a gzip member that clusters share and one of the cluster's own.
func TestALargeReleaseArrivesWithTheClustersOwnValueAndIsUndone(t *testing.T) {
	f := steadyFleet(t)
	filler, text := strings.Repeat("dashboard ", 60_000)+"end", ""
	for i := range 3 {
		text += note(fmt.Sprint("large-", i), filler) + "\n---\n"
	}
	so := f.sync(t, "large", text+note("large-own", "at ${cluster.name}"), "--cluster", "north", "--substitute", "--deletion-policy", "Delete", "--wait")
	harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(so), so))
	if len(so.Spec.Archive) == 0 || so.Spec.Manifests != "" {
		t.Errorf("the archive has %d bytes, and manifests %d", len(so.Spec.Archive), len(so.Spec.Manifests))
	}
	uid := f.north.waitNote(t, "large-2", filler)
	f.north.waitNote(t, "large-own", "at north")

	f.sync(t, "large", text+note("large-own", "still at ${cluster.name}"), "--wait")
	f.north.waitNote(t, "large-own", "still at north")
	if diff := f.tenderctl(t, "", "rollout", "diff", "large").OK(t); !strings.Contains(diff, "still at") || len(diff) > 1000 {
		t.Errorf("the diff of %d bytes begins:\n%.1000s", len(diff), diff)
	}
	f.tenderctl(t, "", "rollout", "undo", "large", "--to-revision", "1", "--wait").OK(t)
	f.north.waitNote(t, "large-own", "at north")

	f.Hub.MergePatch(t, so, `{"spec": {"archive": "ZGFtYWdlZA=="}}`)
	f.north.waitState(t, "large", fleetv1.ReleaseHeld, "damaged")
	f.north.mustKeep(t, "large-2", filler, uid)
	f.unsync(t, "large")
}

func TestAChangedValueRestartsTheWorkloadThatUsesIt(t *testing.T) {
	f := steadyFleet(t)
	f.Hub.MergePatch(t, f.south.cluster(), `{"spec": {"values": {"greeting": "hello"}}}`)
	f.sync(t, "greeter", note("greeter", "${cluster.values.greeting}")+`
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter}
spec:
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec: {containers: [{name: greeter, image: greeter, envFrom: [{configMapRef: {name: greeter}}]}]}
`, "--cluster", "south", "--substitute", "--restart-on-change", "--health-check=false", "--wait")
	hash := func() string {
		var deployment appsv1.Deployment
		harness.Must(t, f.south.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "greeter"}, &deployment))
		return deployment.Spec.Template.Annotations[fleetv1.ConfigHashAnnotation]
	}
	before := hash()
	f.Hub.MergePatch(t, f.south.cluster(), `{"spec": {"values": {"greeting": "hallo"}}}`)
	harness.Eventually(t, func() error {
		if before == "" || hash() == before {
			return errors.New("the pod template is unchanged")
		}
		return nil
	})
}
