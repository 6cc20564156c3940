package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// shop is a cluster with real Flux, behind a link that counts its traffic.
type shop struct {
	*harness.Edge
	link    *harness.Link
	cluster *fleetv1.Cluster
}

// shops is a manager with the default settings, and two shops.
type shops struct {
	*fleet
	both [2]shop
}

// withRealFlux measures what a user feels: how soon a change is on a cluster, and what an idle cluster sends.
func (b *bench) withRealFlux() {
	s := b.newShops()
	var edits, aborts, rounds []float64
	for range 10 {
		edits = append(edits, s.timeUntil(len(s.both), func() { s.sendEdit("") }))
	}
	b.atMost("Real Flux: from an edit until it is applied and reported, median of ten", "s", median(edits), 2)

	// Without an approval of its second stage, a revision stays on the first shop.
	strategy := s.createStrategy("shops", fleetv1.Stage{Name: "first", UpTo: new(intstr.FromInt(1))},
		fleetv1.Stage{Name: "second", UpTo: new(intstr.FromString("100%")), Approval: true})
	s.manager.Hub.MergePatch(b, s.edited, fmt.Sprintf(`{"spec": {"rolloutStrategy": %q}}`, strategy.Name))
	for round := range b.rounds {
		rounds = append(rounds, s.roundOfARamp(fmt.Sprint("round-", round)))
	}
	for range b.rounds {
		s.sendEdit(strategy.Name)
		s.waitPhase(fleetv1.RolloutAwaitingApproval)
		aborts = append(aborts, s.timeUntil(1, func() { s.manager.Hub.Steer(b, s.edited, fleetv1.ActionAbort) }))
	}
	b.say("edits took %.2f s, aborts %.2f s and rounds %.2f s", edits, aborts, rounds)
	b.atMost("Real Flux: the slowest abort, until it is applied and reported", "s", slices.Max(aborts), 7)
	b.atMost("Real Flux: the slowest round of a ramp", "s", slices.Max(rounds), 7)
	if b.idleDay > 0 {
		s.idleTraffic()
	}
}

func (b *bench) newShops() *shops {
	m := b.newHub()
	s := &shops{fleet: &fleet{bench: b, manager: m, size: 2}}
	s.createReleases(b.releases)
	m.Start(b)
	m.AwaitControllers(b)
	for i := range s.both {
		joining := shop{harness.StartEdge(b), harness.StartLink(b, m.Config.Delivery.BindAddress), build.Cluster(namespace, clusterName(i), "id=0")}
		m.Hub.MustCreate(b, joining.cluster)
		joining.Join(b, m.Hub, joining.cluster.Name, "--namespace", namespace, "--url", "https://"+joining.link.Address)
		s.both[i] = joining
	}
	s.waitAllApplied()
	return s
}

func (s *shops) waitAllApplied() {
	s.idle(s.manager)
	for _, shop := range s.both {
		s.manager.Hub.WaitCondition(s, shop.cluster, fleetv1.AppliedCondition, "True", "")
	}
}

// contents returns what each shop has of the edited release.
func (s *shops) contents() (versions [2]string) {
	for i, shop := range s.both {
		var object corev1.ConfigMap
		harness.Must(s, shop.Get(context.Background(), client.ObjectKey{Namespace: "default", Name: "pos-0"}, &object))
		versions[i] = object.Data["version"]
	}
	return versions
}

// awaitChanged returns once that many shops have other content than before.
func (s *shops) awaitChanged(count int, before [2]string) {
	for start := time.Now(); time.Since(start) < fleetTimeout; time.Sleep(25 * time.Millisecond) {
		changed := 0
		for i, version := range s.contents() {
			if version != before[i] {
				changed++
			}
		}
		if changed >= count {
			return
		}
	}
	s.Fatalf("fewer than %d shops have changed", count)
}

// timeUntil returns the seconds from a change to a fleet at rest until that many shops have applied it, and the hub has their reports.
func (s *shops) timeUntil(count int, change func()) float64 {
	reports := func() float64 { return s.metric("tender_delivery_events_total") }
	s.idle(s.manager)
	s.awaitHeld()
	before, reported, start := s.contents(), reports(), time.Now()
	change()
	for s.awaitChanged(count, before); reports() < reported+float64(count); {
		time.Sleep(25 * time.Millisecond)
	}
	return time.Since(start).Seconds()
}

// roundOfARamp gives both shops a new value, and returns the seconds from one having it until the other has.
func (s *shops) roundOfARamp(value string) float64 {
	s.idle(s.manager)
	s.awaitHeld()
	before := s.contents()
	s.setValues(value)
	s.awaitChanged(1, before)
	start := time.Now()
	s.awaitChanged(2, before)
	return time.Since(start).Seconds()
}

// idleTraffic gives the second shop the settings for a metered link, and works out a day's traffic from that of a shorter time.
func (s *shops) idleTraffic() {
	s.manager.Hub.MergePatch(s, s.edited, `{"spec": {"rolloutStrategy": null}}`)
	s.sendEdit("")
	s.waitAllApplied()
	s.manager.Hub.MergePatch(s, s.both[1].cluster, `{"spec": {"longPoll": false, "pollInterval": "15m"}}`)
	time.Sleep(6 * time.Minute) // The last edit is settled when a hold ends.
	for _, shop := range s.both {
		shop.link.Connections.Store(0)
		shop.link.Bytes.Store(0)
	}
	s.say("counting for %s", s.idleDay)
	time.Sleep(s.idleDay)
	aDay := func(count *atomic.Int64) float64 {
		return float64(count.Load()) * float64(24*time.Hour) / float64(s.idleDay)
	}
	s.atMost("Real Flux, an idle day: connections", "", aDay(&s.both[0].link.Connections), 900)
	s.atMost("Real Flux, an idle day: bytes", "MB", aDay(&s.both[0].link.Bytes)/1e6, 4)
	s.add(row{Work: "Real Flux, an idle day on a metered link: connections", Tender: aDay(&s.both[1].link.Connections)})
	s.atMost("Real Flux, an idle day on a metered link: bytes", "MB", aDay(&s.both[1].link.Bytes)/1e6, 1)
}
