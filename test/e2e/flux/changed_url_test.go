package flux_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

// The edge keeps dialling the loopback address that it joined with, and nothing looks up the new name.
func TestAnEdgeKeepsWorkingAfterTheURLChanges(t *testing.T) {
	f := ownFleet(t, world.hub)
	f.north.join(t)
	f.Edit(t, func(c *harness.Config) { c.Delivery.URL = "https://new.example.com" })
	f.north.waitCredentials(t, func(c join.Credentials) bool { return strings.HasSuffix(c.URL, "new.example.com") })
	// The restart also closes the connections that were verified with the earlier certificate.
	f.Stop()
	f.Start(t)

	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	harness.Eventually(t, func() error {
		cluster := f.north.cluster()
		if err := f.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster); err != nil || cluster.Status.Delivery.TokenGeneration == 2 {
			return err
		}
		return fmt.Errorf("the edge has not used its new token: %+v", cluster.Status.Delivery)
	})
	f.sync(t, "changed-url", note("changed-url", "arrived"), "--all", "--wait")
	f.north.waitNote(t, "changed-url", "arrived")
}
