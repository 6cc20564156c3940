package delivery_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestASnapshotOfEtcdMovesNoClusterBack(t *testing.T) {
	t.Parallel()
	for name, strategy := range map[string]string{"with no strategy": "", "in stages": labFirst, "in a freeze": frozen} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openShops(t, "lab shop", build.Removing)
			if strategy != "" {
				s.setStrategy(strategy)
			}
			s.waitRevisions("pos-1:Complete")
			s.waitRunning("lab", 1)
			s.waitRunning("shop", 1)
			snapshot := s.Snapshot(t)
			if strategy == frozen {
				s.setStrategy(labFirst)
			}
			s.edit(s.pos, build.ConfigMaps("v2", "pos", "till"))
			const newer = "lab=v2 till=v2 shop=v2 till=v2"
			s.waitRollout("Complete", "", newer)

			s.Kill()
			snapshot.Restore(t)
			s.Start(t)
			s.staysAt(newer)
			s.reportAgain()
			s.waitUnexplained("lab", "shop")
			s.staysAt(newer)

			t.Log("The hold outlasts a restart, and an edit that gets the number of the lost revision ends it.")
			s.restart(false)
			s.staysAt(newer)
			s.reportAgain()
			s.waitUnexplained("lab", "shop")
			s.edit(s.pos, build.ConfigMaps("v3", "pos", "till"))
			if strategy == frozen {
				s.staysAt(newer)
				s.setStrategy(labFirst)
			}
			s.waitRollout("Complete", "", "lab=v3 till=v3 shop=v3 till=v3")
			s.members["lab"].keeps("pos=v3 till=v3")
			s.members["shop"].keeps("pos=v3 till=v3")
		})
	}
}

func (s *shops) waitUnexplained(names ...string) {
	s.t.Helper()
	for _, name := range names {
		if release := s.waitRelease(name, fleetv1.ReleaseHeld, "restore"); release.Reason != fleetv1.ReleaseUnexplained {
			s.t.Fatalf("%s has %+v", name, release)
		}
	}
}

func TestAHubThatWasAwayForLongGoesOnByItself(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab shop")
	s.waitRunning("lab", 1)
	s.waitRunning("shop", 1)
	s.Stop()
	s.edit(s.pos, version("v2")) // The hub cannot tell this from a snapshot that has an edit which was taken back later.
	s.AgeLease(t, 24*time.Hour)
	s.Start(t)
	s.waitRelease("shop", fleetv1.ReleaseWaiting, "may have been restored")
	s.staysAt("lab=v1 shop=v1")
	s.reportAgain()
	s.waitRollout("Complete", "", "lab=v2 shop=v2")
}

func TestOnlyALongAbsenceIsRecordedOnTheLease(t *testing.T) {
	t.Parallel()
	for _, elects := range []bool{true, false} {
		t.Run(fmt.Sprint("leaderElect=", elects), func(t *testing.T) {
			t.Parallel()
			f := start(t, suite.Hub(), func(c *harness.Config) { c.LeaderElection.LeaderElect = elects })
			if f.restoredAt() == "" {
				t.Error("a missing Lease did not count as an absence")
			}
			const earlier = "2020-01-01T00:00:00Z"
			f.Stop()
			f.Hub.MergePatch(t, f.Lease(), `{"metadata":{"annotations":{"tenderfleet.io/restored-at":"`+earlier+`"}}}`)
			f.AgeLease(t, time.Minute)
			f.Start(t)
			if got := f.restoredAt(); got != earlier {
				t.Errorf("a restart changed the time to %q", got)
			}

			f.Kill()
			f.AgeLease(t, 6*time.Minute)
			f.Start(t)
			recorded := f.restoredAt()
			f.Kill()
			f.Start(t)
			if got := f.restoredAt(); got != recorded || recorded <= earlier {
				t.Errorf("an absence recorded %q, and a crash left %q", recorded, got)
			}
			shop := f.join("shop")
			f.wait(shop.object, fleetv1.PublishedCondition, yes, "")
			if got := shop.object.Status.Delivery.HubRestoredAt.UTC().Format(time.RFC3339); got != recorded {
				t.Errorf("the Cluster's status has %s, want %s", got, recorded)
			}
		})
	}
}

func TestAManagerThatRunsThroughARestoreLeavesTheEvidenceToTheNext(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	f.restoredAt()
	f.AgeLease(t, time.Hour)
	harness.Eventually(t, func() error {
		if !f.Exited() {
			return errors.New("the manager still runs")
		}
		return nil
	})
	lease := f.Lease()
	harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	if time.Since(lease.Spec.RenewTime.Time) < time.Hour || !strings.Contains(f.Log(), "gone back in time") {
		t.Errorf("the Lease was renewed at %s, and the manager ended with:\n%s", lease.Spec.RenewTime, f.Tail(5))
	}
}

// restoredAt waits for the controllers to start, and returns the time of the last absence that the Lease has then.
func (f *fleet) restoredAt() string {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		if workers, err := f.Metric("controller_runtime_max_concurrent_reconciles", `controller="delivery"`); workers == 0 {
			return fmt.Errorf("the controllers have not started: %w", err)
		}
		return nil
	})
	lease := f.Lease()
	harness.Must(f.t, f.Hub.Get(f.t.Context(), client.ObjectKeyFromObject(lease), lease))
	return lease.Annotations["tenderfleet.io/restored-at"]
}
