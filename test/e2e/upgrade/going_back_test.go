package upgrade_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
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

// The first release's CRD has no spec.archive, so what it sees of such a SyncedObject must be invalid. Less content would be pruned.
func TestTheFirstReleaseHoldsAReleaseThatIsInAnArchive(t *testing.T) {
	t.Parallel()
	h := install(t, harness.FirstRelease, userConfig)
	h.startEarlierManager()
	namespace := joinedCluster().Namespace
	h.Kubectl(t, "", "create", "namespace", namespace)
	h.MustCreate(t, build.Cluster(namespace, "archived"))
	alone := build.SyncedObject(namespace, "alone", "")
	marked := build.SyncedObject(namespace, "marked", fleetv1.ManifestsInArchive, build.Copying("key", ""))
	for _, so := range []*fleetv1.SyncedObject{alone, marked} {
		so.Spec.Archive = build.Gzip(build.ConfigMaps("1", "large"))
		h.MustCreate(t, so)
		h.WaitCondition(t, so, fleetv1.ReadyCondition, metav1.ConditionFalse, fleetv1.InvalidReason)
	}
}

// `kubectl rollout undo` brings back the first release's image, but leaves a configuration with fields that the first release rejects.
func TestTheFirstReleaseStillHasItsLastGoodConfigurationAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	h := install(t, harness.FirstRelease, userConfig)
	h.startEarlierManager()
	_, before := h.waitStatus(configstatus.Applied)

	h.upgradeObjects()
	wantContains(t, h.configText(), "historyLimit: 20")
	h.mountConfig()
	if _, during := h.waitStatus(configstatus.Rejected); during.Hash != before.Hash {
		t.Errorf("during the upgrade, the first release runs on %s instead of %s", during.Hash, before.Hash)
	}
	h.replaceManager()
	_, upgraded := h.waitStatus(configstatus.Applied)
	h.manager.Stop()

	h.manager.Program, h.manager.Name = h.release.Binary(t, "tender"), h.manager.Name+"-back"
	h.manager.Start(t)
	if _, after := h.waitStatus(configstatus.Rejected); after.Hash != before.Hash || after.Release == upgraded.Release {
		t.Errorf("%s runs on %s, want the first release on %s", after.Release, after.Hash, before.Hash)
	}
}
