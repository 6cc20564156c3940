package serve

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// idleCloser closes each connection soon after its last request. Flux opens one for every poll and every pull, and
// leaves it open for 90 seconds without using it again.
//
// No answer can say that it is the last: a poll does not tell whether a pull will follow. But Flux sends its requests
// back to back, so the pause after its first one shows how long the next can take to arrive, however slow the link is.
type idleCloser struct {
	// linger is how long a connection is kept on top of twice its longest pause.
	linger time.Duration

	mu     sync.Mutex
	pauses map[net.Conn]*pauses
}

// pauses describes the waits between a connection's requests.
type pauses struct {
	began   time.Time
	longest time.Duration
	// hangUp is nil until one pause has been measured. The server's IdleTimeout bounds that one, and every other.
	hangUp *time.Timer
}

func newIdleCloser(linger time.Duration) *idleCloser {
	return &idleCloser{linger: linger, pauses: map[net.Conn]*pauses{}}
}

// follow is a server's ConnState.
func (c *idleCloser) follow(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pauses[conn]
	if p != nil && p.hangUp != nil {
		p.hangUp.Stop()
	}
	switch {
	case state == http.StateClosed, state == http.StateHijacked:
		delete(c.pauses, conn)
	case state == http.StateActive && p != nil:
		p.longest = max(p.longest, time.Since(p.began))
	case state == http.StateIdle && p == nil:
		c.pauses[conn] = &pauses{began: time.Now()}
	case state == http.StateIdle:
		p.began = time.Now()
		p.hangUp = time.AfterFunc(c.linger+2*p.longest, func() { _ = conn.Close() })
	}
}
