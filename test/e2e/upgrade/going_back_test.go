package upgrade_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// waitStatus returns the status ConfigMap once the manager leads in the given state, and has stored a last good configuration.
func (h *hub) waitStatus(state configstatus.State) (status configstatus.Status, leader configstatus.Replica) {
	h.t.Helper()
	harness.Eventually(h.t, func() error {
		configMap := &corev1.ConfigMap{}
		if err := h.Get(h.t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: configstatus.ConfigMap}, configMap); err != nil {
			return err
		}
		status = configstatus.Of(configMap)
		replicas := status.Replicas()
		at := slices.IndexFunc(replicas, func(r configstatus.Replica) bool { return r.Name == h.manager.Name && r.Leader && r.State == state })
		if at < 0 || status.LastGood(replicas[at].Release) == "" {
			return fmt.Errorf("the replicas report %+v", replicas)
		}
		leader = replicas[at]
		return nil
	})
	return status, leader
}

// `kubectl rollout undo` brings back the baseline's image, but leaves a configuration with fields that the baseline rejects.
func TestTheBaselineStillHasItsLastGoodConfigurationAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	h := installBaseline(t, userConfig)
	h.startBaselineManager()
	_, before := h.waitStatus(configstatus.Applied)

	h.upgradeObjects()
	wantContains(t, h.configText(), "historyLimit: 20")
	h.mountConfig()
	if _, during := h.waitStatus(configstatus.Rejected); during.Hash != before.Hash {
		t.Errorf("during the upgrade, the baseline runs on %s instead of %s", during.Hash, before.Hash)
	}
	h.replaceManager()
	_, upgraded := h.waitStatus(configstatus.Applied)
	h.manager.Stop()

	h.manager.Program, h.manager.Name = harness.BaselineBinary(t, "tender"), h.manager.Name+"-back"
	h.manager.Start(t)
	if _, after := h.waitStatus(configstatus.Rejected); after.Hash != before.Hash || after.Release == upgraded.Release {
		t.Errorf("%s runs on %s, want the baseline on %s", after.Release, after.Hash, before.Hash)
	}
}
