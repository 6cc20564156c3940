package flux_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/build"
)

// outdated are releases that are edited after a backup. There is one for each way to end the hold, with a strategy and without.
type outdated struct {
	*fleet
	promoted, edited []string
	// versions has the resourceVersion of each of their notes on the edge, after the edit.
	versions map[string]string
}

func (o *outdated) releases() []string { return append(o.promoted, o.edited...) }

func (f *fleet) deliverBeforeTheBackup(t *testing.T) *outdated {
	o := &outdated{f, []string{"plain-promoted", "staged-promoted"}, []string{"plain-edited", "staged-edited"}, map[string]string{}}
	f.setSoak(t, "staged", "0s")
	// On a slow machine the edge can seem to go silent, which must not halt a rollout here.
	f.Hub.Kubectl(t, "", "patch", "-n", f.Fleet, "trs/staged", "--type=merge", "-p", `{"spec": {"maxFailed": 1}}`).OK(t)
	f.north.label(t, "staged=canary")
	for i, name := range o.releases() {
		synced := build.SyncedObject(f.Fleet, name, note(name, "old"), build.Removing)
		if i%2 == 1 {
			synced.Spec.RolloutStrategy = "staged"
		}
		f.Hub.MustCreate(t, synced)
	}
	o.waitComplete(t)
	return o
}

func (o *outdated) waitComplete(t *testing.T) {
	t.Helper()
	for _, name := range o.releases() {
		o.Hub.WaitCondition(t, o.syncedObject(name), fleetv1.RolledOutCondition, metav1.ConditionTrue, "")
	}
}

func (o *outdated) editAfterTheBackup(t *testing.T) {
	for _, name := range o.releases() {
		o.sync(t, name, note(name, "new")+note(name+"-added", "new"))
	}
	o.waitComplete(t)
	for _, release := range o.releases() {
		for _, name := range []string{release, release + "-added"} {
			o.north.waitNote(t, name, "new")
			o.versions[name] = o.north.noteVersion(t, name)
		}
	}
}

// mustBeHeld has Flux report, as it does every ten minutes, and checks that no object has been touched since the edit.
func (o *outdated) mustBeHeld(t *testing.T) {
	t.Helper()
	for _, name := range o.releases() {
		o.north.requestReconcile(t, kustomization(flux.ReleasePrefix+name))
	}
	for _, name := range o.releases() {
		o.north.waitState(t, name, fleetv1.ReleaseHeld, "restore from an older backup", "rollout promote")
	}
	o.north.catchUp(t, o.releases()...)
	for name, want := range o.versions {
		if got := o.north.noteVersion(t, name); got != want {
			t.Errorf("the resourceVersion of %s went from %s to %s", name, want, got)
		}
	}
}

func (o *outdated) endTheHolds(t *testing.T) {
	for _, name := range o.promoted {
		o.tenderctl(t, "", "rollout", "promote", name).OK(t)
	}
	for _, name := range o.edited {
		o.sync(t, name, note(name, "newer")+note(name+"-added", "new"))
	}
	for _, name := range o.promoted {
		o.north.waitNote(t, name, "old")
		o.north.waitGone(t, noteObject(name+"-added"))
	}
	for _, name := range o.edited {
		o.north.waitNote(t, name, "newer")
	}
	for _, name := range o.releases() {
		o.north.waitState(t, name, fleetv1.ReleaseApplied)
	}
}

func (s *site) noteVersion(t *testing.T, name string) string {
	t.Helper()
	got := noteObject(name)
	if !s.has(t, got) {
		t.Fatalf("%s has lost %s", s.name, name)
	}
	return got.ResourceVersion
}
