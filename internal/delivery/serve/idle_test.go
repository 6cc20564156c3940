package serve

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAConnectionIsClosedAfterAPoll(t *testing.T) {
	limits := DefaultLimits()
	limits.Idle = time.Hour
	answers, err := io.ReadAll(serve(t, limits)(get + "\r\n" + get + "\r\n"))
	if err != nil || strings.Count(string(answers), "200 OK") != 2 {
		t.Errorf("got %q, %v", answers, err)
	}
}

type watchedConn struct {
	net.Conn
	closed atomic.Bool
}

func (c *watchedConn) Close() error {
	c.closed.Store(true)
	return nil
}

func TestAPollAndItsPullShareAConnectionOnAnyLink(t *testing.T) {
	for _, roundTrip := range []time.Duration{time.Millisecond, 600 * time.Millisecond, 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			closer, conn := newIdleCloser(DefaultLimits().Linger), &watchedConn{}
			closer.follow(conn, http.StateNew)
			for _, request := range []string{"ping", "HEAD", "ping", "manifest", "layer"} {
				time.Sleep(roundTrip)
				closer.follow(conn, http.StateActive)
				if request == "layer" {
					time.Sleep(time.Minute)
				}
				if conn.closed.Load() {
					t.Fatalf("with a round trip of %s, the connection was closed before the end of the %s", roundTrip, request)
				}
				closer.follow(conn, http.StateIdle)
			}
			time.Sleep(time.Second + 2*roundTrip)
			if closer.follow(conn, http.StateClosed); !conn.closed.Load() || len(closer.pauses) > 0 {
				t.Errorf("with a round trip of %s, the connection is kept", roundTrip)
			}
		})
	}
}
