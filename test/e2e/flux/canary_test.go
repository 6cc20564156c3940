package flux_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestACanaryReplacesItsReleaseInPlace(t *testing.T) {
	f := steadyFleet(t)
	f.north.label(t, "pos=yes")
	f.south.label(t, "pos=yes")
	f.sync(t, "pos", note("pos", "stable"), "--selector", "pos=yes", "--deletion-policy", "Delete", "--wait")
	north, south := f.north.waitNote(t, "pos", "stable"), f.south.waitNote(t, "pos", "stable")
	f.sync(t, "pos-canary", note("pos", "canary")+note("pos-extra", "new"),
		"--release", "pos", "--priority", "10", "--selector", "ring=canary", "--deletion-policy", "Delete")

	f.north.label(t, "ring=canary")
	f.north.waitNote(t, "pos", "canary")
	f.north.waitNote(t, "pos-extra", "new")
	f.north.mustKeep(t, "pos", "canary", north)
	f.south.mustKeep(t, "pos", "stable", south)

	t.Log("An invalid canary holds its clusters, which do not fall back.")
	f.Hub.MergePatch(t, f.syncedObject("pos-canary"), `{"spec": {"manifests": "kind: [ConfigMap"}}`)
	f.north.waitState(t, "pos", fleetv1.ReleaseHeld, "not valid YAML")
	f.north.catchUp(t, "pos")
	f.north.mustKeep(t, "pos", "canary", north)

	t.Log("Back to stable by label, which prunes what only the canary had.")
	f.sync(t, "pos-canary", note("pos", "canary")+note("pos-extra", "mended"))
	f.north.waitNote(t, "pos-extra", "mended")
	f.north.label(t, "ring-")
	f.north.waitGone(t, noteObject("pos-extra"))
	f.north.mustKeep(t, "pos", "stable", north)

	t.Log("Back to stable by unsync.")
	f.north.label(t, "ring=canary")
	f.north.waitNote(t, "pos", "canary")
	f.unsync(t, "pos-canary")
	f.north.waitGone(t, noteObject("pos-extra"))
	f.north.mustKeep(t, "pos", "stable", north)
}

func TestSyncWaitFailsForACanaryThatWasJustLabelled(t *testing.T) {
	f := steadyFleet(t)
	// The label's value is the namespace, so the release fails on a cluster that is labelled with one that it lacks.
	const manifests = "{apiVersion: v1, kind: ConfigMap, metadata: {name: trial, namespace: '${cluster.labels.trial}'}}"
	f.north.label(t, "trial=default")
	f.sync(t, "trial", manifests, "--selector", "trial", "--substitute", "--wait")

	// If an edge stalls for a few seconds, it counts as offline, and the command does not wait for it.
	waitEndsWith := func(code int, stdout, stderr string) {
		t.Helper()
		harness.Eventually(t, func() error {
			out := f.tenderctl(t, "", "sync", "trial", "--wait", "--timeout", harness.Patience.String())
			switch {
			case out.Code == code && strings.Contains(out.Stdout, stdout) && strings.Contains(out.Stderr, stderr):
			case strings.Contains(out.Stdout+out.Stderr, "offline"):
				return fmt.Errorf("an edge is offline: %+v", out)
			default:
				t.Fatalf("sync --wait ended with %+v, want %d, %q and %q", out, code, stdout, stderr)
			}
			return nil
		})
	}
	f.south.label(t, "trial=absent")
	waitEndsWith(1, "", "south: Failed")
	f.south.label(t, "trial=default")
	waitEndsWith(0, "2 of 2 applied", "")
}
