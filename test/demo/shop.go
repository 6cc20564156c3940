package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// fault is what is wrong with a shop.
type fault int

const (
	none fault = iota
	neverJoins
	goesOffline
	cannotPullImage
	diskIsFull
	lacksAValue
	drifts
	isSuspended
)

// firstFaults are those of the first shops, so that a small fleet has one of each.
var firstFaults = []fault{none, none, isSuspended, cannotPullImage, goesOffline, none, lacksAValue, neverJoins, drifts, cannotPullImage, none, diskIsFull}

type shop struct {
	*simulated.Cluster
	number int
	name   string
	fault  fault
}

func newShop(number int) *shop {
	s := &shop{number: number, name: fmt.Sprintf("shop-%04d", number+1)}
	if number < len(firstFaults) {
		s.fault = firstFaults[number]
		return s
	}
	// These are the faults of each hundred shops, on average.
	faults := [100]fault{neverJoins, goesOffline, goesOffline, goesOffline, goesOffline, cannotPullImage, cannotPullImage, cannotPullImage, lacksAValue, drifts}
	s.fault = faults[rand.New(rand.NewPCG(uint64(number), 1)).IntN(len(faults))]
	return s
}

func (s *shop) inLab() bool { return s.number < 3 }

// row returns the shop's line in the spreadsheet.
func (s *shop) row() string {
	regions := []string{"Europe/Berlin,true,europe", "America/Chicago,true,americas", "Europe/London,true,europe", "Asia/Tokyo,true,asia-pacific"}
	formats := []string{"supermarket", "express", "supermarket", "express", "outlet"}
	ring, terminal := "stable", fmt.Sprintf("T%06d", 7919*(s.number+1))
	if s.inLab() {
		ring = "lab"
	} else if s.fault == lacksAValue {
		terminal = ""
	}
	tills := fmt.Sprint(2 + s.number%7)
	return strings.Join([]string{s.name, "simulated", regions[s.number%len(regions)], formats[s.number%len(formats)], ring, tills, terminal}, ",")
}

// open has the shop apply its releases, and then develop its fault.
func (s *shop) open() error {
	s.Unhealthy = harness.Unhealthy
	switch s.fault {
	case cannotPullImage:
		s.FailureOf = map[string]string{"payments": fmt.Sprintf(
			"health check failed after 2m0.%03ds: timeout waiting for: [Deployment/default/payments status: 'InProgress']", s.number%1000)}
	case diskIsFull:
		s.FailureOf = map[string]string{"signage": "PersistentVolumeClaim/default/signage dry-run failed (Forbidden): exceeded quota: storage"}
	}
	// The hub may not have published the shop's index yet, or not with every release in it.
	var err error
	for range 100 {
		if err = s.Poll(); err == nil && s.Releases["pos"] != nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	if s.fault == isSuspended {
		s.Suspended = "lab-tools"
	}
	return err
}

// run polls and reports as Flux would. Like Flux, it goes on after an error.
func (s *shop) run(ctx context.Context, interval, offset time.Duration) {
	reportInterval, reported := 5*interval, time.Now() // That is twice for each heartbeat.
	if s.inLab() {
		reportInterval = 5 * time.Second // The release lab-tools has a short repairInterval.
	}
	for wait, polls := offset, 0; s.fault != goesOffline; wait, polls = interval, polls+1 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if _ = s.Poll(); time.Since(reported) > reportInterval {
			_, reported = s.Repeat(), time.Now()
		}
		if release := s.Releases["signage"]; s.fault == drifts && polls == 1 && release != nil {
			_, _ = s.Post(s.EventsURL(), simulated.Repaired("signage", release.Applied, "ConfigMap/default/signage"))
		}
	}
}
