package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// shutdownTimeout is how long requests in progress get to finish when the manager stops.
const shutdownTimeout = 2 * time.Second

// Limits bound the resources that a caller on the open internet can tie up.
type Limits struct {
	// Connections is how many may be open at once, beside the long polls that are held. More wait in the kernel's queue.
	Connections int
	// These are timeouts: Header for the handshake and a request's header, Request for the whole request, Response for its answer,
	// and Idle for the wait between two requests.
	Header, Request, Response, Idle time.Duration
	// Linger is how much longer than its link explains a connection may be idle, from its second request on.
	Linger time.Duration
}

// DefaultLimits returns limits under which the largest release can cross a slow link. Everything else must be quick.
func DefaultLimits() Limits {
	return Limits{
		Connections: 2048, Header: 10 * time.Second, Request: 30 * time.Second, Response: 10 * time.Minute,
		Idle: 5 * time.Second, Linger: 500 * time.Millisecond,
	}
}

// Server is the one that clusters connect to.
type Server struct {
	*manager.Server
	slots *slots
}

// Busy reports whether half of Limits.Connections are open.
func (s *Server) Busy() bool { return len(s.slots.taken) >= cap(s.slots.taken)/2 }

// Listen binds the address that clusters connect to. Every replica runs the server, but only the leader has anything to serve.
// With a nil tlsConfig, it speaks plain HTTP.
func Listen(address string, tlsConfig *tls.Config, handler http.Handler, limits Limits, log logr.Logger) (*Server, error) {
	// Connections are short or, if held, end by themselves. TCP's keep-alive would only cost system calls, and a cluster's bytes.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listening on delivery.bindAddress: %w", err)
	}
	if tlsConfig != nil {
		// Flux never resumes a session, and HTTP/2 would let one connection hold many requests.
		tlsConfig.SessionTicketsDisabled, tlsConfig.NextProtos = true, []string{"http/1.1"}
		listener = tls.NewListener(listener, tlsConfig)
	}
	slots, idle := newSlots(limits.Connections), newIdleCloser(limits.Linger)
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: limits.Header,
		ReadTimeout:       limits.Request,
		WriteTimeout:      limits.Response,
		IdleTimeout:       limits.Idle,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          stdlog.New(logWriter{log.V(3)}, "", 0),
		ConnState: func(conn net.Conn, state http.ConnState) {
			slots.follow(state)
			idle.follow(conn, state)
		},
	}
	server.RegisterOnShutdown(slots.open)
	return &Server{&manager.Server{Name: "delivery", Listener: listener, ShutdownTimeout: new(shutdownTimeout), Server: server}, slots}, nil
}

// slots limits the connections that a server looks after. Unlike a listener with a limit, it does not count those that were hijacked.
type slots struct {
	taken chan struct{}
	// opened ends when the limit no longer applies.
	opened context.Context
	open   context.CancelFunc
}

func newSlots(limit int) *slots {
	s := &slots{taken: make(chan struct{}, limit)}
	s.opened, s.open = context.WithCancel(context.Background())
	return s
}

// follow is a server's ConnState. The server accepts no further connection while the call for a new one waits.
func (s *slots) follow(state http.ConnState) {
	switch state {
	case http.StateNew:
		select {
		case s.taken <- struct{}{}:
		case <-s.opened.Done():
		}
	case http.StateClosed, http.StateHijacked:
		select {
		case <-s.taken:
		case <-s.opened.Done():
		}
	}
}

// logWriter keeps failed handshakes, which any port scan causes, out of the ordinary log.
type logWriter struct{ log logr.Logger }

func (w logWriter) Write(line []byte) (int, error) {
	w.log.Info("A connection failed", "cause", strings.TrimSpace(string(line)))
	return len(line), nil
}
