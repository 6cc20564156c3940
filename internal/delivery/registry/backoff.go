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

// backoff pauses the pushes for all clusters while the registry is down or is rate limiting.
type backoff struct {
	now func() time.Time

	mu     sync.Mutex
	outage error
	until  time.Time
	// retryAt is the latest time that a Retry-After has named.
	retryAt time.Time
}

// begin starts a pause, which lasts as long as the registry has asked for.
func (b *backoff) begin(outage error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage, b.until = outage, b.now().Add(shortestPause); b.retryAt.After(b.until) {
		b.until = b.retryAt
	}
}

// cause returns the error that began the pause, or nil if there is none now.
func (b *backoff) cause() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.now().Before(b.until) {
		return b.outage
	}
	return nil
}

// recordRetryAfter reads a Retry-After header, in seconds or as a date. It ignores any other value.
func (b *backoff) recordRetryAfter(retryAfter string) {
	now, wait := b.now(), time.Duration(0)
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		wait = date.Sub(now)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if retryAt := now.Add(min(wait, longestPause)); retryAt.After(b.retryAt) {
		b.retryAt = retryAt
	}
}

// retryAfterTransport passes each Retry-After header to a backoff, because the registry client's errors carry no headers.
type retryAfterTransport struct {
	next  http.RoundTripper
	pause *backoff
}

func (t retryAfterTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable) {
		t.pause.recordRetryAfter(response.Header.Get("Retry-After"))
	}
	return response, err
}
