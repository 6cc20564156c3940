package main

import (
	"context"
	"fmt"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// The targets for 5,000 clusters that all hold a long poll.
const (
	maxHoldingPeakMiB = 450
	maxWakeUpSeconds  = 45
)

// use calls do with a cluster, which may be in a long poll meanwhile.
func (f *fleet) use(i int, do func(*simulated.Cluster) error) error {
	f.inUse[i].Lock()
	defer f.inUse[i].Unlock()
	return do(f.members[i])
}

// holdLongPolls has each cluster keep a long poll for as long as its index has one, and waits until the hub relies on them all.
func (f *fleet) holdLongPolls() {
	if f.members[0].Intervals().LongPoll == 0 {
		return
	}
	f.say("starting the long polls")
	ctx, stop := context.WithCancel(context.Background())
	f.Cleanup(stop)
	f.holding = true
	for i := range f.members {
		go f.keepLongPoll(ctx, i)
		time.Sleep(5 * time.Millisecond)
	}
	f.awaitHeld()
	// An edit of the settings ends every hold, and each cluster then shows that its long poll works.
	f.manager.EditAccepted(f, func(c *harness.Config) { c.Delivery.LongPoll.Duration.Duration += time.Second })
	harness.EventuallyWithin(f, fleetTimeout, func() error {
		f.idle(f.manager)
		return f.allHave("a long poll that works", func(status *fleetv1.DeliveryStatus) bool { return status.LongPoll == fleetv1.LongPollWorking })
	})
	f.awaitHeld()
}

func (f *fleet) keepLongPoll(ctx context.Context, i int) {
	for pause := time.Second; pause > 0 && ctx.Err() == nil; {
		woken, err := f.members[i].LongPoll(ctx)
		ended := time.Now()
		err = f.use(i, func(member *simulated.Cluster) error {
			if woken {
				err = member.Poll()
			}
			// Flux tries again too.
			for retried := err; woken && retried != nil && ctx.Err() == nil; retried = member.Poll() {
				time.Sleep(time.Second)
			}
			pause = member.Intervals().LongPoll
			return err
		})
		if err != nil && ctx.Err() == nil && f.failedPolls.Add(1) == 1 {
			f.say("the first failure: %v", err)
		}
		time.Sleep(time.Until(ended.Add(pause)))
	}
}

func (f *fleet) awaitHeld() {
	harness.EventuallyWithin(f, fleetTimeout, func() error {
		if held := f.metric("tender_delivery_held_long_polls"); held < 0.98*float64(f.size) { // A few are always between two.
			return fmt.Errorf("the hub holds %v long polls", held)
		}
		return nil
	})
}

func (f *fleet) allHave(what string, has func(*fleetv1.DeliveryStatus) bool) error {
	var clusters fleetv1.ClusterList
	harness.Must(f, f.manager.Hub.List(context.Background(), &clusters))
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; !has(&cluster.Status.Delivery) {
			return fmt.Errorf("%s lacks %s", cluster.Name, what)
		}
	}
	return nil
}

// wakeAll returns the seconds from an edit until every cluster, woken by its long poll, has applied it and reported.
func (f *fleet) wakeAll() float64 {
	start := time.Now()
	f.sendEdit("")
	for i := range f.members {
		harness.EventuallyWithin(f, fleetTimeout, func() error { return f.use(i, f.hasLastEdit) })
	}
	return time.Since(start).Seconds()
}

// editWhileHolding measures an edit of a fleet that holds long polls.
func (f *fleet) editWhileHolding() {
	work := fmt.Sprintf("%d Clusters: ", f.size)
	f.profile(f.manager, "holds-heap", "heap?gc=1")
	f.resetPeakMiB(f.manager.Process)
	failures := f.failedPolls.Load()
	go f.profile(f.manager, "holds-cpu", "profile?seconds=20")
	f.atMost(work+"with long polls, from an edit until every one has reported", "s", f.wakeAll(), maxWakeUpSeconds)
	f.waitApplied()
	f.atMost(work+"with long polls, requests that failed", "", float64(f.failedPolls.Load()-failures), 0)
	f.atMost(work+"with long polls, peak memory", "MiB", f.peakMiB(f.manager.Process), maxHoldingPeakMiB)
}
