package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAnAbortWinsOverARequestThatStillWaits(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"approve", "promote"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			s := openShops(t, "lab shop")
			s.setStrategy(awaitsApproval)
			s.edit(s.pos, version("v2"))
			s.waitRollout("AwaitingApproval", "", "lab=v1 shop=v1")
			s.waitUntil(func() error {
				return errorUnless(s.pos.Status.ObservedGeneration == s.pos.Generation, "pos is not counted")
			})

			s.Kill()
			request := func(verb string, count int) *harness.Process {
				command := harness.Start(t, []string{"KUBECONFIG=" + s.Hub.Kubeconfig}, harness.Binary(t, "tenderctl"),
					"rollout", verb, "pos", "-n", s.Fleet, "--timeout", (3 * harness.Patience).String())
				harness.Eventually(t, func() error {
					var pending fleetv1.RolloutRequestList
					err := s.Hub.List(t.Context(), &pending, client.InNamespace(s.Fleet), client.MatchingLabelsSelector{Selector: rollout.Unanswered()})
					if err != nil || len(pending.Items) == count {
						return err
					}
					return fmt.Errorf("%s has not made its request: %s", verb, command.Log())
				})
				return command
			}
			first, abort := request(verb, 1), request("abort", 2)
			s.tenderctlRefuses("rollout "+verb+" pos", "has yet to carry out an abort")
			s.Start(t)

			<-first.Done()
			<-abort.Done()
			if first.ExitCode() == 0 || !strings.Contains(first.Log(), "an abort has overtaken") || abort.ExitCode() != 0 {
				t.Errorf("%s said: %s\nabort said: %s", verb, first.Log(), abort.Log())
			}
			s.waitRollout("RolledBack", "", "lab=v1 shop=v1")
			s.staysAt("lab=v1 shop=v1")
		})
	}
}
