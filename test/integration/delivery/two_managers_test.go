package delivery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestTwoManagersThatDivideANamespaceComeToRest(t *testing.T) {
	t.Parallel()
	east := start(t, suite.Hub(), func(c *harness.Config) { c.Cache.WatchFilter = "east" })
	west := start(t, suite.Hub(), func(c *harness.Config) { c.Cache.WatchFilter, c.Cache.Namespaces = "west", []string{east.Fleet} })
	west.Fleet = east.Fleet
	members := []*member{east.join("a", fleetv1.WatchFilterLabel+"=east"), west.join("b", fleetv1.WatchFilterLabel+"=west")}
	so := east.sync("pos", build.ConfigMaps("1", "a"))

	for _, version := range []string{"1", "2"} {
		east.edit(so, build.ConfigMaps(version, "a"))
		for _, m := range members {
			m.converge("a=" + version)
			m.waitReleases("pos:Applied")
		}
		// Each manager answers the other's write after a second.
		last, since := "", time.Now()
		harness.Eventually(t, func() error {
			harness.Must(t, east.Hub.Get(t.Context(), client.ObjectKeyFromObject(so), so))
			if so.ResourceVersion != last {
				last, since = so.ResourceVersion, time.Now()
			}
			if time.Since(since) < 4*time.Second || so.Status.ObservedGeneration != so.Generation {
				return fmt.Errorf("the status was written %s ago: %+v", time.Since(since), so.Status.ObservedClusters)
			}
			return nil
		})
	}
	out := east.Hub.Tenderctl(t, "", "status", "-n", east.Fleet, "--summary", "--exit-code")
	if out.Code != 2 || !strings.Contains(out.Stderr, "both watch namespace "+east.Fleet) {
		t.Errorf("the morning check gives %+v", out)
	}
}
