package flux_test

import (
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAReleaseThatTheRegistryLostFailsAndIsPushedAgain(t *testing.T) {
	f := fleetWithOwnEdge(t)
	edge, registry := f.north, harness.StartRegistry(t, harness.Passwords)
	f.joinThroughRegistry(t, registry)
	f.sync(t, "lost", note("lost", "one"), "--all", "--wait")
	uid := edge.waitNote(t, "lost", "one")

	t.Log("The registry loses an update before the cluster has pulled it.")
	edge.setSuspended(t, flux.ReleasePrefix+"lost", true)
	f.sync(t, "lost", note("lost", "two"))
	edge.waitState(t, "lost", fleetv1.ReleasePending)
	digest := edge.offeredRevision(t, "lost")
	registry.DeleteManifest(t, "fleet/"+join.SharedRepository, digest)
	registry.SetReadOnly(true) // Otherwise the hub would repair it before the test could see the failure.
	edge.catchUp(t)
	edge.setSuspended(t, flux.ReleasePrefix+"lost", false)
	edge.waitState(t, "lost", fleetv1.ReleaseFailed, "MANIFEST_UNKNOWN", digest)
	edge.mustKeep(t, "lost", "one", uid)

	t.Log("The hub pushes it again, with no edit and no restart.")
	registry.SetReadOnly(false)
	edge.waitState(t, "lost", fleetv1.ReleaseApplied)
	edge.mustKeep(t, "lost", "two", uid)
}
