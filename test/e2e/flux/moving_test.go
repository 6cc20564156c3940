package flux_test

import (
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestAnObjectMovesBetweenReleasesWithItsUID(t *testing.T) {
	f := steadyFleet(t)
	f.sync(t, "move-from", note("moved", "one")+note("move-from", "stays"), "--cluster", "south", "--wait")
	uid := f.south.waitNote(t, "moved", "one")

	t.Log("Copies that differ hold both releases.")
	f.sync(t, "move-to", note("moved", "two")+note("move-to", "stays"), "--cluster", "south")
	f.south.waitState(t, "move-from", fleetv1.ReleaseHeld, "move-to", "ConfigMap default/moved")
	f.south.waitState(t, "move-to", fleetv1.ReleaseHeld, "move-from")
	f.south.catchUp(t, "move-from", "move-to")
	f.south.mustKeep(t, "moved", "one", uid)

	f.sync(t, "move-to", note("moved", "one")+note("move-to", "stays"), "--wait")
	f.south.waitState(t, "move-from", fleetv1.ReleaseApplied)
	f.sync(t, "move-from", note("move-from", "stays"), "--wait")
	f.south.catchUp(t, "move-from", "move-to")
	f.south.mustKeep(t, "moved", "one", uid)

	t.Log("Its new release now has it like any other object.")
	f.sync(t, "move-to", note("move-to", "stays"), "--wait")
	f.south.waitGone(t, noteObject("moved"))
}
