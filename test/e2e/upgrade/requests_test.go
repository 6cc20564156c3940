package upgrade_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestARequestThatIsPendingAtTheUpgradeIsCarriedOut(t *testing.T) {
	t.Parallel()
	h := install(t, harness.Baseline, userConfig)
	h.startEarlierManager()
	canary, shop := h.joinTwoClusters()
	h.Kubectl(t, stagedStrategy, "apply", "-f", "-").OK(t)
	verbs := []string{"approve", "promote", "abort"}
	for _, verb := range verbs {
		h.stageSecondRevision(verb)
	}
	h.manager.Stop()
	for _, verb := range verbs {
		rollout := h.Kubectl(t, "", "get", "tso", verb, "-n", fleetNamespace, "-o", "jsonpath={.status.rollout.revision}:{.status.rollout.hash}").OK(t)
		h.Kubectl(t, "", "annotate", "tso", verb, "-n", fleetNamespace, fmt.Sprintf("tenderfleet.io/%s=%s:pending", verb, rollout)).OK(t)
	}

	h.upgradeObjects()
	h.mountConfig()
	h.manager.Program = ""
	h.manager.Start(t)
	waitHas(t, shop, "approve-2", "promote-2", "abort-1")
	waitHas(t, canary, "abort-1")
	h.WaitCondition(t, syncedObject("abort"), fleetv1.RolledOutCondition, metav1.ConditionFalse, string(fleetv1.RolloutRolledBack))

	// The stored annotation neither blocks an edit nor runs again.
	h.Kubectl(t, "", "label", "tso", "abort", "-n", fleetNamespace, "team=pos").OK(t)
	h.Tenderctl(t, "", "rollout", "promote", "-n", fleetNamespace, "abort").OK(t)
	waitHas(t, shop, "abort-2")
}
