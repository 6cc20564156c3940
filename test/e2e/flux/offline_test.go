package flux_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAClusterThatWasOfflineCatchesUp(t *testing.T) {
	f := ownFleet(t, world.hub)
	link := harness.StartLink(t, f.Config.Delivery.BindAddress)
	f.north.join(t, "--url", "https://"+link.Address)
	f.sync(t, "offline-removed", note("offline-removed", "one"), "--all")
	edited := f.sync(t, "offline-edited", note("offline-edited", "one"), "--all", "--deletion-policy", "Delete", "--wait")
	uid, removedUID := f.north.waitNote(t, "offline-edited", "one"), f.north.waitNote(t, "offline-removed", "one")

	link.Cut()
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionFalse, fleetv1.DisconnectedReason)
	f.sync(t, "offline-edited", note("offline-edited", "two"))
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	f.sync(t, "offline-edited", note("offline-edited", "three"))
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	f.unsync(t, "offline-removed") // This waits until the SyncedObject is gone, which no cluster may hold up.
	f.north.waitState(t, "offline-removed", fleetv1.ReleaseRemoving)
	f.Hub.WaitCondition(t, edited, fleetv1.AppliedCondition, metav1.ConditionFalse, fleetv1.NoConnectedClusterReason)
	if want := (fleetv1.ClusterCounts{Targeted: 1, Offline: 1}); edited.Status.Clusters != want {
		t.Errorf("counts: want %+v, got %+v", want, edited.Status.Clusters)
	}
	f.north.mustKeep(t, "offline-removed", "one", removedUID)
	f.Kill()
	f.Start(t)

	link.Restore()
	f.north.waitNote(t, "offline-edited", "three")
	f.north.waitGone(t, noteObject("offline-removed"))
	f.north.waitState(t, "offline-removed", "")
	f.north.waitToken(t, 3)
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionTrue, "")
	f.Hub.WaitCondition(t, edited, fleetv1.AppliedCondition, metav1.ConditionTrue, "")

	t.Log("It pulls and reports with the new token, which stays once the index no longer carries it.")
	f.sync(t, "offline-edited", note("offline-edited", "four"), "--wait")
	f.north.mustKeep(t, "offline-edited", "four", uid)

	t.Log("A Cluster that is deleted while offline is gone at once, and the edge keeps what it has.")
	link.Cut()
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionFalse, "")
	harness.Must(t, f.Hub.Delete(t.Context(), f.north.cluster()))
	if err := f.Hub.Get(t.Context(), client.ObjectKeyFromObject(f.north.cluster()), f.north.cluster()); !apierrors.IsNotFound(err) {
		t.Errorf("the Cluster lingers: %v", err)
	}
	link.Restore()
	f.north.waitRefused(t)
	f.north.mustKeep(t, "offline-edited", "four", uid)
}

func TestARevokedClusterKeepsWhatItHasUntilItJoinsAgain(t *testing.T) {
	f := ownFleet(t, world.hub)
	f.north.join(t)
	f.sync(t, "revoked", note("revoked", "one"), "--all", "--deletion-policy", "Delete", "--wait")
	uid := f.north.waitNote(t, "revoked", "one")

	f.tenderctl(t, "", "cluster", "rotate-token", "north", "--revoke").OK(t)
	f.north.waitRefused(t)
	f.sync(t, "revoked", note("revoked", "two"))
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionFalse, "")
	f.north.mustKeep(t, "revoked", "one", uid)

	f.north.join(t)
	f.north.waitToken(t, 2)
	f.tenderctl(t, "", "sync", "revoked", "--wait").OK(t)
	f.north.mustKeep(t, "revoked", "two", uid)

	t.Log("A plain rotation still works after that, and so does a join after it.")
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	f.north.waitToken(t, 3)
	f.north.join(t)
	f.sync(t, "revoked", note("revoked", "three"), "--wait")
}

// waitToken waits until the edge signs with a token, and the hub has seen it used.
func (s *site) waitToken(t *testing.T, generation int64) {
	t.Helper()
	harness.Eventually(t, func() error {
		var issued, held corev1.Secret
		cluster := s.cluster()
		if err := errors.Join(
			s.fleet.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster),
			s.fleet.Hub.Get(t.Context(), client.ObjectKey{Namespace: cluster.Namespace, Name: fleetv1.DeliverySecretName(s.name)}, &issued),
			s.Get(t.Context(), client.ObjectKey{Namespace: harness.FluxNamespace, Name: "tender-events"}, &held),
		); err != nil {
			return err
		}
		if used, same := cluster.Status.Delivery.TokenGeneration, bytes.Equal(issued.Data["password"], held.Data["token"]); used != generation || !same {
			return fmt.Errorf("want token %d; the hub has seen %d; the edge has the newest: %t", generation, used, same)
		}
		return nil
	})
}
