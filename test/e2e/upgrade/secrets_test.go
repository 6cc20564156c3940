package upgrade_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestTheFirstChangeOfASharedSecretAfterAnUpgradeCanBeRolledBack(t *testing.T) {
	t.Parallel()
	h := install(t, harness.Baseline, "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n"+patientLease)
	h.startEarlierManager()
	h.Kubectl(t, "", "create", "namespace", fleetNamespace).OK(t)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: fleetNamespace, Name: "pay", Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		StringData: map[string]string{"key": "right"},
	}
	pos := build.SyncedObject(fleetNamespace, "pos", "", build.Copying("pay", ""))
	h.MustCreate(t, secret, pos, build.Cluster(fleetNamespace, "lab"))
	lab := h.JoinSimulated(t, fleetNamespace, "lab")
	waitKey := func(want string, revision int32, staged bool) {
		t.Helper()
		harness.Eventually(t, func() error {
			if err := errors.Join(lab.Poll(), h.Get(t.Context(), client.ObjectKeyFromObject(pos), pos)); err != nil {
				return err
			}
			has, rollout, counts := lab.Objects["Secret default/pay"].JSON, pos.Status.Rollout, pos.Status.Clusters
			if !strings.Contains(has, base64.StdEncoding.EncodeToString([]byte(want))) || counts.Applied+counts.Waiting != 1 ||
				rollout == nil || rollout.Revision != revision || (rollout.Secrets["pay"] != "") != staged {
				return fmt.Errorf("want %q at revision %d; the cluster has %s, and pos %+v with %+v", want, revision, has, pos.Status, rollout)
			}
			return nil
		})
	}
	waitKey("right", 1, false)
	// The baseline does not write the reports that it has accepted before it stops.
	harness.Eventually(t, func() error {
		cluster := build.Cluster(fleetNamespace, "lab")
		if err := errors.Join(lab.Poll(), h.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster)); err != nil {
			return err
		}
		if release := view.ReleaseOf(cluster, "pos"); release.Running != 1 {
			return fmt.Errorf("the status of lab has %+v", release)
		}
		return nil
	})

	h.upgradeObjects()
	h.replaceManager()
	waitKey("right", 1, true)
	h.waitRevisions(map[string]map[int32]fleetv1.RolloutPhase{"pos": firstRevision(fleetv1.RolloutComplete)})

	h.Kubectl(t, "apiVersion: tenderfleet.io/v1alpha1\nkind: RolloutStrategy\nmetadata: {name: default}\nspec: {stages: [{name: lab, upTo: 1, soak: 1h}]}",
		"apply", "-n", fleetNamespace, "-f", "-").OK(t)
	h.MergePatch(t, secret, `{"stringData": {"key": "wrong"}}`)
	waitKey("wrong", 2, true)
	h.Steer(t, pos, fleetv1.ActionAbort)
	waitKey("right", 2, true)
}
