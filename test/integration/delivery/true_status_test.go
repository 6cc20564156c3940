package delivery_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func (m *member) send(event *state.Event) {
	m.t.Helper()
	if response, err := m.Post(m.EventsURL(), event); err != nil || response.Status != http.StatusAccepted {
		m.t.Fatalf("the hub answered %d, %v", response.Status, err)
	}
}

func TestARevertedEditThatAShopHasFetchedIsNotApplied(t *testing.T) {
	t.Parallel()
	for _, restart := range []string{"after the revert", "before the revert"} {
		t.Run(restart, func(t *testing.T) {
			t.Parallel()
			s := openShops(t, "shop")
			for i := range 21 {
				s.Hub.MustCreate(t, build.Cluster(s.Fleet, fmt.Sprint("other-", i)))
			}
			s.wait(build.Cluster(s.Fleet, "other-20"), fleetv1.PublishedCondition, yes, "")
			s.waitRunning("shop", 1)
			shop, first := s.members["shop"], s.members["shop"].Releases["pos"].Digest
			s.setOffline("shop")

			s.edit(s.pos, version("v2"))
			s.waitRevisions("pos-1:Complete pos-2:")
			harness.Eventually(t, func() error {
				return errorUnless(shop.TakeIndex() == nil && shop.Releases["pos"].Digest != first, "the shop has not fetched the edit")
			})
			s.Kill()
			if restart == "before the revert" {
				s.Start(t)
				s.waitUntil(func() error {
					return errorUnless(s.pos.Status.ObservedGeneration == s.pos.Generation, "pos is not counted")
				})
				s.edit(s.pos, version("v1"))
			} else {
				s.edit(s.pos, version("v1"))
				s.Start(t)
			}
			s.waitUntil(func() error {
				return errorUnless(s.pos.Status.ObservedGeneration == 3 && s.pos.Status.Clusters.Applied == 0, describeStatus(s.pos))
			})
			shop.waitReleases("pos:Pending")

			harness.Must(t, shop.Poll())
			harness.Must(t, shop.Repeat())
			shop.waitReleases("pos:Applied")
		})
	}
}

func TestTheHistorySaysHowAReleaseLeft(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store", "tier=edge")
	f.sync("kept", build.ConfigMaps("1", "kept"), build.Selecting("tier=edge"))
	f.sync("pruned", build.ConfigMaps("1", "pruned"), build.Selecting("tier=edge"), build.Removing)
	m.converge("kept=1 pruned=1")
	m.waitReleases("kept:Applied pruned:Applied")
	f.Hub.MergePatch(t, m.object, `{"metadata":{"labels":{"tier":null}}}`)
	m.converge("kept=1")
	m.waitReleases("")

	last := map[string]string{}
	for _, change := range m.object.Status.Delivery.History {
		last[change.Release] = change.Outcome()
	}
	if last["kept"] != "Orphaned" || last["pruned"] != "Removed" {
		t.Errorf("the history is %+v", m.object.Status.Delivery.History)
	}
}

func TestARemovalIsNotConfirmedByAFluxThatForgetsAFailedPrune(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m, so := f.join("store"), f.sync("pos", version("v1"), build.Removing)
	m.converge("pos=v1")
	f.wait(so, fleetv1.AppliedCondition, yes, "")
	f.delete(so)
	m.waitReleases("pos:Removing")
	harness.Must(t, m.TakeIndex())
	empty := m.Releases["pos"].Digest
	failure := simulated.Failed("pos", empty, "ConfigMap/default/pos delete failed: the webhook denied it")
	failure.Reason = "PruneFailed"
	m.send(failure)
	m.send(simulated.Succeeded("pos", empty))

	expectUnconfirmed := func() error {
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(m.object), m.object))
		releases := m.object.Status.Delivery.Releases
		return errorUnless(len(releases) == 1 && strings.Contains(releases[0].Message, "the webhook denied it"), fmt.Sprint(releases))
	}
	harness.Eventually(t, expectUnconfirmed)
	f.Kill()
	f.Start(t)
	harness.Eventually(t, m.TakeIndex)
	m.send(simulated.Succeeded("pos", empty))
	harness.Consistently(t, 2*time.Second, expectUnconfirmed)
}

func TestAFailureThatKeepsChangingCostsFewWrites(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m, so := f.join("store"), f.sync("pos", version("v1"))
	m.converge("pos=v1")
	digest, pods := m.Releases["pos"].Digest, 0
	fail := func() {
		pods++
		m.send(simulated.Failed("pos", digest, "the pod till-"+strings.Repeat("x", pods%400)+" is not ready"))
	}
	began := time.Now()
	for range 5 { // The first failure, and the four changes that count at once.
		fail()
	}
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "till-xxxxx ")
	f.wait(m.object, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "till-xxxxx ")
	f.AwaitNoWrites(t, 2*time.Second)
	writes := m.clusterStatusWrites()
	// A further change counts after 15 seconds, less the hub's rounding. Only a slow machine gets that far.
	due := func() int { return int(time.Since(began) / (14 * time.Second)) }
	harness.Consistently(t, 3*time.Second, func() error {
		fail()
		more := m.clusterStatusWrites() - writes
		return errorUnless(more <= due(), fmt.Sprintf("the status was written %d more times", more))
	})
	if due() == 0 {
		f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "till-xxxxx ")
	}

	m.send(simulated.Succeeded("pos", digest))
	m.waitReleases("pos:Applied")
}

func TestAStatusIsWrittenWhenEveryReleaseDrifts(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store")
	for i := range 100 {
		f.sync(fmt.Sprint("r", i), build.ConfigMaps("1", fmt.Sprint("r", i)))
	}
	harness.Eventually(t, func() error {
		return errorUnless(m.Poll() == nil && len(m.Objects) == 100, "the cluster lacks releases")
	})
	f.wait(m.object, fleetv1.AppliedCondition, yes, "")

	var objects []string
	for i := range 10 {
		objects = append(objects, fmt.Sprint("ConfigMap/default/", i, strings.Repeat("<", 300)))
	}
	for name, release := range m.Releases {
		repair := simulated.Repaired(name, release.Digest, objects...)
		repair.Timestamp, repair.InvolvedObject.ResourceVersion = time.Now(), "1000000"
		m.send(repair)
	}
	m.send(simulated.Failed("r0", m.Releases["r0"].Digest, "it broke"))
	f.wait(m.object, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "it broke")
	for _, release := range m.object.Status.Delivery.Releases {
		if release.LastDrift == nil {
			t.Fatalf("%s has no drift", release.Name)
		}
	}
	if text, _ := json.Marshal(m.object.Status); len(text) > 200<<10 {
		t.Errorf("the status has %d bytes", len(text))
	}
}

func TestANamespaceThatIsNoLongerWatchedIsQuiet(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Logging.Verbosity, c.Reload.Probation.Duration = 2, 0 })
	m, so := f.join("store"), f.sync("pos", version("v1"))
	m.converge("pos=v1")
	f.wait(so, fleetv1.AppliedCondition, yes, "")
	other := f.Hub.NewNamespace(t, "other")
	f.Edit(t, func(c *harness.Config) { c.Cache.Namespaces = []string{other} })

	harness.Eventually(t, func() error {
		_ = m.Poll()
		for line := range strings.Lines(f.Log()) {
			if strings.Contains(line, "Refused a pull") && strings.Contains(line, "cache.namespaces") {
				return nil
			}
		}
		return fmt.Errorf("no refusal names the setting:\n%s", f.Tail(3))
	})
	harness.Consistently(t, 3*time.Second, func() error {
		m.keeps("pos=v1")
		return errorUnless(!strings.Contains(f.Log(), "unknown namespace"), f.Tail(3))
	})
}
