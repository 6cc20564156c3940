package flux_test

import (
	"fmt"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestABadEditHoldsTheReleaseAndDriftIsStillRepaired(t *testing.T) {
	f := steadyFleet(t)
	synced := f.sync(t, "held", note("held", "one"), "--cluster", "north", "--deletion-policy", "Delete", "--wait")
	uid := f.north.waitNote(t, "held", "one")

	for _, edit := range []struct{ patch, message string }{
		{`{"manifests": "kind: [ConfigMap"}`, "not valid YAML"},
		{`{"manifests": "# nothing\n---\n"}`, "nothing to deliver"},
		{fmt.Sprintf(`{"substitute": true, "manifests": %q}`, note("held", "${cluster.values.absent}")), "absent"},
		{fmt.Sprintf(`{"paused": true, "manifests": %q}`, note("held", "two")), "paused"},
	} {
		f.Hub.MergePatch(t, synced, `{"spec": `+edit.patch+`}`)
		f.north.waitState(t, "held", fleetv1.ReleaseHeld, edit.message)
		f.north.catchUp(t, "held")
		f.north.mustKeep(t, "held", "one", uid)
	}
	uid = f.north.mustRepair(t, "held", "held", "one")

	f.tenderctl(t, "", "sync", "held", "--paused=false", "--wait").OK(t)
	f.north.mustKeep(t, "held", "two", uid)
}

func TestATypoInASelectorPrunesOnlyUnderDelete(t *testing.T) {
	f := steadyFleet(t)
	f.south.label(t, "typo=none")
	f.sync(t, "typo-orphan", note("typo-orphan", "stays"), "--selector", "typo=none")
	f.sync(t, "typo-delete", note("typo-delete", "goes"), "--selector", "typo=none", "--deletion-policy", "Delete", "--wait")
	uid := f.south.waitNote(t, "typo-orphan", "stays")

	for _, name := range []string{"typo-orphan", "typo-delete"} {
		f.tenderctl(t, "", "sync", name, "--selector", "tpyo=none").OK(t)
	}
	f.south.waitGone(t, noteObject("typo-delete"))
	for _, name := range []string{"typo-orphan", "typo-delete"} {
		f.south.waitState(t, name, "")
		f.south.waitGone(t, kustomization("tender-"+name))
	}
	f.south.catchUp(t)
	f.south.mustKeep(t, "typo-orphan", "stays", uid)

	f.sync(t, "typo-orphan", note("typo-orphan", "is taken up again"), "--selector", "typo=none", "--wait")
	f.south.mustKeep(t, "typo-orphan", "is taken up again", uid)
}
