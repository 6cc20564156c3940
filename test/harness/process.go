package harness

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Process is a program that runs until its test ends.
type Process struct {
	// LogFile has its standard output and error.
	LogFile string
	cmd     *exec.Cmd
	done    chan struct{}
}

// Start runs a program with more environment variables. If the test fails, the end of its log is shown.
func Start(t T, env []string, program string, args ...string) *Process {
	t.Helper()
	p := &Process{LogFile: filepath.Join(t.TempDir(), filepath.Base(program)+".log"), done: make(chan struct{})}
	log, err := os.Create(p.LogFile)
	Must(t, err)
	defer log.Close()
	p.cmd = exec.Command(program, args...)
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = log, log, childAttributes()
	Must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		crashed, lines := p.Exited(), 0
		p.Kill()
		switch _, race, raced := strings.Cut(p.Log(), "WARNING: DATA RACE"); {
		case raced:
			t.Errorf("%s has a data race:%.6000s", program, race)
		case filepath.Base(program) == "tender":
			lines = 25
		case crashed && p.ExitCode() > 0:
			lines = 10
		}
		if t.Failed() && lines > 0 {
			t.Logf("the end of %s's log:\n%s", filepath.Base(program), p.Tail(lines))
		}
	})
	return p
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has printed.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.LogFile)
	return string(data)
}

// Tail returns the last lines of the log, each cut to a readable length.
func (p *Process) Tail(lines int) string {
	all := strings.Split(strings.TrimSpace(p.Log()), "\n")
	var tail strings.Builder
	for _, line := range all[max(0, len(all)-lines):] {
		fmt.Fprintf(&tail, "%.500s\n", line)
	}
	return tail.String()
}

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process to end. It is -1 after a signal that was not handled.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit code. A process that does not exit in time is killed.
func (p *Process) Stop() int {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(Patience, p.Kill).Stop()
	return p.ExitCode()
}

// Kill sends SIGKILL, and waits for the process to end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Address reserves a loopback address until the test ends. The port is below
// the range that the kernel hands to outgoing connections, and a UDP socket on it
// keeps other tests away, so it stays free while its server restarts.
func Address(t T) string {
	t.Helper()
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(18000))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatalf("no loopback port is free")
	return ""
}

// lockFile takes an exclusive file lock, which other test processes wait for.
func lockFile(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	return func() { _ = file.Close() }, err
}
