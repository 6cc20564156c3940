package flux_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAWrongSecretStopsAtTheCanaryAndIsRolledBack(t *testing.T) {
	f := steadyFleet(t)
	till := f.deliverTill(t, "keyed", "30s", f.north, f.south)
	f.setSoak(t, till.name, "0s")
	// An edge that stalls for a few seconds would count as having gone silent on the change.
	f.Hub.Kubectl(t, "", "patch", "rolloutstrategy", till.name, "-n", f.Fleet, "--type=merge", "-p", `{"spec": {"maxFailed": 1}}`).OK(t)
	original := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: till.name, Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		StringData: map[string]string{"key": "right"},
	}
	f.Hub.MustCreate(t, original)
	f.tenderctl(t, "", "sync", till.name, "--secret", till.name, "--wait").OK(t)
	copyOn := func(s *site, want string) (copied corev1.Secret) {
		t.Helper()
		harness.Eventually(t, func() error {
			if err := s.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: till.name}, &copied); err != nil || string(copied.Data["key"]) != want {
				return fmt.Errorf("%s: want %q, got %q, %w", s.name, want, copied.Data, err)
			}
			return nil
		})
		return copied
	}
	before := copyOn(f.south, "right")

	t.Log("The canary gets the wrong key, and its pods crash during the soak.")
	f.setSoak(t, till.name, "1h")
	f.Hub.MergePatch(t, original, `{"stringData": {"key": "wrong"}}`)
	copyOn(f.north, "wrong")
	till.waitRollout(t, fleetv1.RolloutProgressing, "soaks until")
	till.setAvailable(t, f.north, 0)
	f.setSoak(t, till.name, "1s")
	till.waitRollout(t, fleetv1.RolloutHalted, "north: ", "Deployment/default/keyed")

	t.Log("The rollback brings the earlier key back, although the hub's Secret is still wrong.")
	f.Hub.Kubectl(t, "", "patch", "rolloutstrategy", "-n", f.Fleet, till.name, "--type", "merge", "-p", `{"spec": {"rollbackAfter": "1s"}}`).OK(t)
	till.waitRollout(t, fleetv1.RolloutRolledBack, "revision 2")
	till.setAvailable(t, f.north, 1)
	copyOn(f.north, "right")
	f.north.waitState(t, till.name, fleetv1.ReleaseApplied)

	f.south.catchUp(t, till.name)
	if after := copyOn(f.south, "right"); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the Secret of the second stage was written: its version went from %s to %s", before.ResourceVersion, after.ResourceVersion)
	}
}
