package registry

import (
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	shortestPause = 2 * time.Second
	// longestPause keeps one mistaken header from holding up the fleet for a day.
	longestPause = 5 * time.Minute
)

// backoff is a while in which no cluster troubles a registry that is down or asks for less.
type backoff struct {
	now func() time.Time

	mu     sync.Mutex
	outage error
	until  time.Time
	// asked is the latest time that a Retry-After has named.
	asked time.Time
}

// begin starts a pause, which lasts as long as the registry has asked for.
func (p *backoff) begin(outage error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outage, p.until = outage, p.now().Add(shortestPause); p.asked.After(p.until) {
		p.until = p.asked
	}
}

// cause returns the error that began the pause, or nil if there is none now.
func (p *backoff) cause() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.now().Before(p.until) {
		return p.outage
	}
	return nil
}

// heed takes a Retry-After, in seconds or as a date. It ignores any other.
func (p *backoff) heed(retryAfter string) {
	now, wait := p.now(), time.Duration(0)
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		wait = date.Sub(now)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if asked := now.Add(min(wait, longestPause)); asked.After(p.asked) {
		p.asked = asked
	}
}

// retryAfterTransport tells a pause of each Retry-After, since the client's errors carry no headers.
type retryAfterTransport struct {
	next  http.RoundTripper
	pause *backoff
}

func (h retryAfterTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := h.next.RoundTrip(request)
	if err == nil && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable) {
		h.pause.heed(response.Header.Get("Retry-After"))
	}
	return response, err
}
