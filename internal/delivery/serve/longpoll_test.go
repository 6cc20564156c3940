package serve

import (
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// pollTest plays one cluster's long polls, five seconds apart.
type pollTest struct {
	*testing.T
	longPoll
	now time.Time
}

var withLongPoll = flux.Link{LongPoll: true, LinkSettings: flux.LinkSettings{PollInterval: time.Minute, Hold: 5 * time.Minute}}

func (p *pollTest) call() arrival {
	p.now = p.now.Add(5 * time.Second)
	return p.arrive(true, p.now)
}

// mustAnswer returns the digest of an answer that comes at once.
func (p *pollTest) mustAnswer() string {
	p.Helper()
	if p.call().hold != nil {
		p.Fatal("the long poll is held")
	}
	return p.answer(false, p.now).Digest
}

func (p *pollTest) mustHold() *hold {
	p.Helper()
	h := p.call().hold
	if h == nil {
		p.Fatal("the long poll is not held")
	}
	return h
}

func (p *pollTest) endWith(h *hold, how ending, unpolled bool) string {
	p.finish(h, how, unpolled, p.now)
	return p.answer(true, p.now).Digest
}

// heldPoll returns a cluster that is held, and the digest that it was told last.
func heldPoll(t *testing.T) (*pollTest, *hold, string) {
	p := &pollTest{T: t, now: time.Unix(1e9, 0)}
	p.follow(withLongPoll, true, p.now)
	p.polled()
	told := p.mustAnswer() // Flux has no artifact yet.
	return p, p.mustHold(), told
}

func TestAChangeEndsTheHoldAndOneThatOnlySettlesWaitsForItsEnd(t *testing.T) {
	p, h, first := heldPoll(t)
	if p.follow(withLongPoll, false, p.now); h.ended.Err() != nil {
		t.Fatal("an index that only settles ends the hold")
	}
	second := p.endWith(h, timeIsUp, true)
	p.polled()
	h = p.mustHold()
	if again := p.endWith(h, timeIsUp, false); second == first || again != second {
		t.Fatalf("the answers are %s, %s and %s", first, second, again)
	}
	h = p.mustHold()
	if p.follow(withLongPoll, true, p.now); h.ended.Err() == nil || p.endWith(h, recalled, true) == second {
		t.Error("a change does not wake the cluster")
	}
}

func TestAChangeBetweenTwoLongPollsIsAnsweredAtOnce(t *testing.T) {
	p, h, first := heldPoll(t)
	p.endWith(h, timeIsUp, false)
	p.follow(withLongPoll, true, p.now)
	if p.mustAnswer() == first {
		t.Error("the answer is the old one")
	}
}

func TestAClusterThatDoesNotPollItsIndexIsToldAgainButNotForEver(t *testing.T) {
	p, h, _ := heldPoll(t)
	p.follow(withLongPoll, true, p.now)
	p.endWith(h, recalled, true)
	for range maxWakeUps - 1 {
		p.mustAnswer()
	}
	p.mustHold()
}

func TestOnlyAReturnInTimeShowsThatAHoldWorks(t *testing.T) {
	for away, want := range map[time.Duration]bool{0: true, maxPause: false} {
		p, h, _ := heldPoll(t)
		p.endWith(h, timeIsUp, false)
		p.now = p.now.Add(away)
		if got := p.call(); got.afterHold != want || (got.hold != nil) != want {
			t.Errorf("after %s away: %+v", away, got)
		}
	}
}

func TestHoldsThatBreakOffInARowAreGivenUp(t *testing.T) {
	for name, breakOff := range map[string]func(*pollTest, *hold){
		"the connection ends":      func(p *pollTest, h *hold) { p.finish(h, brokenOff, false, p.now) },
		"a proxy only abandons it": func(*pollTest, *hold) {},
	} {
		p, h, _ := heldPoll(t)
		for range 2 {
			for range maxBreaks - 1 {
				breakOff(p, h)
				p.mustAnswer()
				h = p.mustHold()
			}
			if p.keepsBreaking() {
				t.Fatalf("%s: it is given up too soon", name)
			}
			p.endWith(h, timeIsUp, false)
			h = p.mustHold()
		}
		for range maxBreaks {
			breakOff(p, h)
			p.mustAnswer()
			h = p.mustHold()
		}
		if !p.keepsBreaking() {
			t.Errorf("%s: it is never given up", name)
		}
	}
}
