package flux_test

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAChangedJobNamesTheWayOutAndAPauseDoesNotHideIt(t *testing.T) {
	f := steadyFleet(t)
	read := func(name string) string {
		text, err := os.ReadFile("testdata/immutable-job/" + name)
		harness.Must(t, err)
		return string(text)
	}
	const force = "kustomize.toolkit.fluxcd.io/force: enabled"
	// The edge runs no pods, so the Job never completes.
	synced := f.sync(t, "changed-job", read("job1.yaml"), "--cluster", "north", "--deletion-policy", "Delete", "--health-check=false", "--wait")
	f.sync(t, "changed-job", read("job-next.yaml"))
	f.north.waitState(t, "changed-job", fleetv1.ReleaseFailed, "Job/default/migrate dry-run failed", "field is immutable", force)

	f.Hub.MergePatch(t, synced, `{"spec": {"paused": true}}`)
	f.north.waitState(t, "changed-job", fleetv1.ReleaseFailed, "field is immutable", "is paused")

	forced := strings.Replace(read("job-next.yaml"), "{name: migrate}", "{name: migrate, annotations: {"+force+"}}", 1)
	f.sync(t, "changed-job", forced, "--paused=false", "--wait")
	f.unsync(t, "changed-job")
}

func TestAHeldFailureHealsWhenFluxSucceeds(t *testing.T) {
	f := steadyFleet(t)
	const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: heals, namespace: heals}\n"
	synced := f.sync(t, "heals", manifest, "--cluster", "south")
	f.south.waitState(t, "heals", fleetv1.ReleaseFailed, "not found")
	f.Hub.MergePatch(t, synced, `{"spec": {"paused": true}}`)
	f.south.waitState(t, "heals", fleetv1.ReleaseFailed, "not found", "is paused")
	f.south.catchUp(t)

	f.south.MustCreate(t, object("v1", "Namespace", "", "heals"))
	f.south.requestReconcile(t, kustomization("tender-heals"))
	f.south.waitState(t, "heals", fleetv1.ReleaseHeld, "paused")
}

func TestFluxWithARevokedTokenIsReportedAsRefused(t *testing.T) {
	f := ownFleet(t, world.hub)
	f.north.join(t)
	f.tenderctl(t, "", "cluster", "rotate-token", "north", "--revoke").OK(t)
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionFalse, fleetv1.TokenRefusedReason, "is revoked")
	f.north.join(t)
}
