package serve

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
)

func serve(t *testing.T, limits Limits) (dial func(request string) *bufio.Reader) {
	server, err := Listen("127.0.0.1:0", nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Hold") != "" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = io.WriteString(conn, "held\n")
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}), limits, logr.Discard())
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Start(t.Context()) }()
	return func(request string) *bufio.Reader {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
		_, _ = io.WriteString(conn, request)
		return bufio.NewReader(conn)
	}
}

const get = "GET / HTTP/1.1\r\nHost: hub\r\n"

func TestACallerThatStallsIsCutOff(t *testing.T) {
	const soon, never = 50 * time.Millisecond, time.Hour
	for name, c := range map[string]struct {
		request             string
		header, whole, idle time.Duration
	}{
		"says nothing":          {"", soon, never, never},
		"never ends its header": {get, soon, never, never},
		"never sends its body":  {get + "Content-Length: 9\r\n\r\n", never, soon, never},
		"idles":                 {get + "\r\n", never, never, soon},
	} {
		dial := serve(t, Limits{Connections: 1, Header: c.header, Request: c.whole, Response: never, Idle: c.idle})
		// The connection is reset if the time is up before the server has read what was sent.
		if _, err := io.ReadAll(dial(c.request)); err != nil && !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("a caller that %s: %v", name, err)
		}
	}
}

func TestAHugeHeaderIsRefused(t *testing.T) {
	status, err := serve(t, DefaultLimits())(get + "X: " + strings.Repeat("x", 64<<10) + "\r\n\r\n").ReadString('\n')
	if !strings.Contains(status, "431") {
		t.Error(status, err)
	}
}

func TestAConnectionOverTheLimitWaitsItsTurn(t *testing.T) {
	const stall = time.Second
	dial, start := serve(t, Limits{Connections: 1, Header: time.Hour, Request: time.Hour, Response: time.Hour, Idle: stall}), time.Now()
	dial(get + "\r\n")
	status, err := dial(get + "\r\n").ReadString('\n')
	if !strings.Contains(status, "200") || time.Since(start) < stall {
		t.Errorf("got %q, %v, while the only connection was taken", status, err)
	}
}

func TestHeldConnectionsLockNobodyOut(t *testing.T) {
	dial := serve(t, Limits{Connections: 1, Header: time.Hour, Request: time.Hour, Response: time.Hour, Idle: time.Hour})
	for range 3 {
		if _, err := dial(get + "Hold: yes\r\n\r\n").ReadString('\n'); err != nil {
			t.Fatal(err)
		}
	}
	if status, err := dial(get + "\r\n").ReadString('\n'); !strings.Contains(status, "200") {
		t.Error(status, err)
	}
}
