package harness

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// Session is a T for use outside a test: in a program, or in a package's TestMain.
type Session struct {
	mu       sync.Mutex
	cleanups []func()
	closing  sync.Mutex
	failed   atomic.Bool
}

// NewSession returns a Session that also cleans up when the process is interrupted.
func NewSession() *Session {
	s := &Session{}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-interrupted
		s.Exit(130)
	}()
	return s
}

// Close runs the clean-ups, newest first.
func (s *Session) Close() {
	for {
		s.mu.Lock()
		last := len(s.cleanups) - 1
		if last < 0 {
			s.mu.Unlock()
			return
		}
		cleanup := s.cleanups[last]
		s.cleanups = s.cleanups[:last]
		s.mu.Unlock()
		cleanup()
	}
}

// Exit cleans up and ends the process, with 1 in place of 0 if anything failed.
func (s *Session) Exit(code int) {
	s.closing.Lock() // A second caller waits here until the first has ended the process.
	s.Close()
	if s.Failed() {
		code = max(code, 1)
	}
	os.Exit(code)
}

// Cleanup registers a function for Close to run.
func (s *Session) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// TempDir returns a new folder that Close removes.
func (s *Session) TempDir() string {
	dir, err := os.MkdirTemp("", "tender-")
	Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Helper does nothing.
func (*Session) Helper() {}

// Failed reports whether Errorf was called.
func (s *Session) Failed() bool { return s.failed.Load() }

// Logf prints a line to standard error.
func (*Session) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Errorf prints a line and marks the session as failed.
func (s *Session) Errorf(format string, args ...any) {
	s.failed.Store(true)
	s.Logf(format, args...)
}

// Fatalf prints a line and exits.
func (s *Session) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	s.Exit(1)
}

// Skipf calls Fatalf, because a program cannot be skipped.
func (s *Session) Skipf(format string, args ...any) { s.Fatalf(format, args...) }
