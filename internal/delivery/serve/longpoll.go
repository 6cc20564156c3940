package serve

import (
	"sync"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// A long poll does not say what the cluster has. But its only purpose is to make the cluster poll its index, and the hub sees that.
// Each wake-up has a digest that no earlier one had, so it is always safe to hold a cluster that has polled since its index changed.
const (
	// maxWakeUps is how often a cluster that does not poll its index is answered at once. Its ordinary polls then have to do.
	maxWakeUps = 4
	// maxPause is how soon after an answer a long poll has to come. After any longer gap, Flux may have lost its artifact.
	maxPause = time.Minute
	// maxBreaks is how many holds in a row may break off. One does whenever Flux restarts.
	maxBreaks = 3
)

// longPoll is what the endpoint knows about one cluster's long polls.
type longPoll struct {
	mu   sync.Mutex
	link flux.Link
	// changedAt is when the index last changed in a way that the cluster has to hear of. heeded says that it has polled since, and
	// wakeUps counts the answers since.
	changedAt time.Time
	heeded    bool
	wakeUps   int
	// told is the last answer, which the cluster may go on to pull. answeredAt is zero if a hold has broken off since.
	told       *artifact.Artifact
	answeredAt time.Time
	// wasHeld says that the last answer ended a hold.
	wasHeld bool
	open    *hold
	breaks  int
}

// follow notes a new index, and ends the hold if the cluster has to hear of that.
func (p *longPoll) follow(link flux.Link, urgent bool, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if link.LongPoll != p.link.LongPoll {
		p.breaks = 0
	}
	p.link = link
	if urgent {
		p.noteChange(now)
		p.open.end()
	}
}

func (p *longPoll) noteChange(now time.Time) {
	p.changedAt, p.heeded, p.wakeUps = now, false, 0
}

// polled notes that the cluster has polled its index.
func (p *longPoll) polled() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heeded = true
}

// recall ends the hold, if there is one, so that the cluster calls again.
func (p *longPoll) recall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open.end()
}

// arrival is the verdict on a long poll that has just come.
type arrival struct {
	// hold is nil if it is to be answered at once.
	hold *hold
	// afterHold says that the answer to the last hold has reached the cluster.
	afterHold bool
}

// arrive decides whether to hold a long poll. If the cluster has another open, a proxy has given up on that one.
func (p *longPoll) arrive(mayHold bool, now time.Time) arrival {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open != nil {
		p.open.end()
		p.noteBreak()
	}
	onTime := now.Sub(p.answeredAt) < maxPause
	verdict := arrival{afterHold: onTime && p.wasHeld}
	if mayHold && onTime && p.link.LongPoll && p.wakeUps > 0 && (p.heeded || p.wakeUps >= maxWakeUps) {
		p.open = newHold(p.link.Hold)
		verdict.hold = p.open
	}
	return verdict
}

func (p *longPoll) noteBreak() {
	p.open, p.answeredAt, p.wasHeld = nil, time.Time{}, false
	p.breaks++
}

// keepsBreaking reports whether so many holds have broken off that the cluster is better off without.
func (p *longPoll) keepsBreaking() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.breaks >= maxBreaks
}

// finish notes how a hold has ended, and reports whether it was still the cluster's. unpolled says that the cluster has yet to
// see its index. It is woken for one that only settles a release once the time is up.
func (p *longPoll) finish(h *hold, how ending, unpolled bool, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.open != h:
		return false
	case how == brokenOff:
		p.noteBreak()
	case how == timeIsUp:
		p.breaks = 0
		if unpolled {
			p.noteChange(now)
		}
	}
	p.open = nil
	return true
}

// answer returns the wake-up that the cluster is told of.
func (p *longPoll) answer(wasHeld bool, now time.Time) *artifact.Artifact {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wakeUps == 0 {
		p.told = artifact.WakeUp(p.link, p.changedAt)
	}
	p.wakeUps, p.answeredAt, p.wasHeld = p.wakeUps+1, now, wasHeld
	return p.told
}

// pullable returns the wake-up that the cluster may pull, if there is one.
func (p *longPoll) pullable() []*artifact.Artifact {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.told == nil {
		return nil
	}
	return []*artifact.Artifact{p.told}
}
