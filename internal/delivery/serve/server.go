package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/net/netutil"
)

// Limits bound what a caller on the open internet can hold.
type Limits struct {
	// Connections are those open at once. More wait in the kernel's queue.
	Connections int
	// Header is for the handshake and a request's header, Request for all of a
	// request, Response for its answer, and Idle for the wait between two.
	Header, Request, Response, Idle time.Duration
}

// DefaultLimits let the largest release cross a slow link, and little else take long.
func DefaultLimits() Limits {
	return Limits{Connections: 2048, Header: 10 * time.Second, Request: 30 * time.Second, Response: 10 * time.Minute, Idle: 5 * time.Second}
}

// Server is the listener that clusters dial. Every replica runs it; only the leader has anything to serve.
type Server struct {
	listener net.Listener
	server   *http.Server
}

// Listen binds the address. A nil tlsConfig is plain HTTP.
func Listen(address string, tlsConfig *tls.Config, handler http.Handler, limits Limits, log logr.Logger) (*Server, error) {
	// Connections are short, so TCP's keep-alive would only cost system calls.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listening on delivery.bindAddress: %w", err)
	}
	listener = netutil.LimitListener(listener, limits.Connections)
	if tlsConfig != nil {
		// Flux never resumes a session, and HTTP/2 would let one connection hold many requests.
		tlsConfig.SessionTicketsDisabled, tlsConfig.NextProtos = true, []string{"http/1.1"}
		listener = tls.NewListener(listener, tlsConfig)
	}
	return &Server{listener: listener, server: &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: limits.Header,
		ReadTimeout:       limits.Request,
		WriteTimeout:      limits.Response,
		IdleTimeout:       limits.Idle,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          stdlog.New(logWriter{log.V(3)}, "", 0),
	}}, nil
}

// Addr is the address that it listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Start serves until ctx ends, then gives the requests under way a moment to finish.
func (s *Server) Start(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() { failed <- s.server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving the delivery endpoint: %w", err)
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := s.server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return s.server.Close()
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Server) NeedLeaderElection() bool { return false }

// logWriter keeps failed handshakes, which any port scan causes, out of the ordinary log.
type logWriter struct{ log logr.Logger }

func (w logWriter) Write(line []byte) (int, error) {
	w.log.Info("A connection failed", "cause", strings.TrimSpace(string(line)))
	return len(line), nil
}
