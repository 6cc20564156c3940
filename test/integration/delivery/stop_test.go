package delivery_test

import (
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestAnAcceptedReportIsWrittenBeforeTheExit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		beforeReport func(*fleet)
	}{
		"while the controllers run": {},
		"while the controllers are rebuilt": {beforeReport: func(f *fleet) {
			f.Edit(f.t, func(c *harness.Config) { c.Controllers.Delivery.Concurrency++ })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, suite.Hub(), func(c *harness.Config) { c.LeaderElection.LeaderElect = true })
			m := f.join("store")
			for _, release := range []string{"fails", "silent", "works"} {
				f.sync(release, build.ConfigMaps("1", release))
			}
			m.waitReleases("fails:Pending silent:Pending works:Pending")
			harness.Must(t, m.TakeIndex())

			if test.beforeReport != nil {
				test.beforeReport(f)
			}
			m.sendEvent(simulated.Succeeded("works", m.Releases["works"].Digest))
			m.sendEvent(simulated.Failed("fails", m.Releases["fails"].Digest, "it does not start"))
			if code := f.Stop(); code != 0 {
				t.Fatalf("the manager exited with %d", code)
			}

			harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(m.object), m.object))
			var got []fleetv1.ReleaseState
			for _, release := range m.object.Status.Delivery.Releases {
				got = append(got, release.State)
			}
			if want := []fleetv1.ReleaseState{fleetv1.ReleaseFailed, fleetv1.ReleasePending, fleetv1.ReleaseApplied}; !slices.Equal(got, want) {
				t.Errorf("after the exit, the releases are %v, and should be %v", got, want)
			}
		})
	}
}
