// Package source turns the artifact of a Flux source into a SyncedObject's manifests or chart.
//
// Kustomize has no limits of its own, and a few lines can make it take any amount of memory. So each build runs in a process of its own,
// with a limit on its memory and its time. It has the artifact in memory, and can reach no file, program or server.
package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// The limits on one build.
const (
	maxMemory = 256 << 20
	maxTime   = 2 * time.Minute
)

// Request says what to read from which artifact.
type Request struct {
	URL, Digest string
	// Path is a folder within it. With Chart, it has a chart, and otherwise a kustomization or manifests.
	Path  string
	Chart bool
}

// Unusable says why an artifact's content cannot be delivered. Unlike any other error, it comes again until the source changes.
type Unusable string

func (u Unusable) Error() string { return string(u) }

func unusablef(format string, args ...any) error { return Unusable(fmt.Sprintf(format, args...)) }

// BuildArgument is the only argument of the process that Read starts. The manager's main passes it on to Build.
const BuildArgument = "--build-source"

// The exit codes of that process, beside 0. Go's runtime exits with 2 when it is refused memory.
const (
	exitFailed   = 3
	exitUnusable = 4
)

// Read returns the packed chart, or else the manifests as spec.archive has them.
func Read(ctx context.Context, request Request) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	input, _ := json.Marshal(request) // Strings always encode.
	build := exec.CommandContext(limited, self, BuildArgument)
	// With no PATH, kustomize finds no git. Each of Go's threads takes some of the memory.
	build.Stdin, build.Env = bytes.NewReader(input), []string{"PATH=", "GOMAXPROCS=1"}
	output, err := build.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited || ctx.Err() != nil:
		return output, err
	case exit.ExitCode() == exitFailed:
		return nil, errors.New(string(output))
	case exit.ExitCode() == exitUnusable:
		return nil, Unusable(output)
	case limited.Err() != nil:
		return nil, unusablef("building it takes over %s: split it over several SyncedObjects", maxTime)
	case strings.Contains(string(exit.Stderr), "memory"):
		return nil, unusablef("building it takes over %d MiB of memory: split it over several SyncedObjects", maxMemory>>20)
	}
	return nil, fmt.Errorf("the process that builds it ended with %w", err)
}

// Build is the process that Read starts. It returns the exit code.
func Build() int {
	content, err := build()
	if err == nil {
		_, err = os.Stdout.Write(content)
	}
	if err == nil {
		return 0
	}
	fmt.Print(err)
	if errors.As(err, new(Unusable)) {
		return exitUnusable
	}
	return exitFailed
}

func build() ([]byte, error) {
	var request Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return nil, err
	}
	debug.SetMemoryLimit(maxMemory * 5 / 8)
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory}); err != nil {
		return nil, fmt.Errorf("limiting the memory of the build: %w", err)
	}
	files, err := download(request.URL, request.Digest)
	if err != nil {
		return nil, err
	}
	http.DefaultTransport = noNetwork{} // Kustomize fetches each resource that is a URL with it.
	if request.Chart {
		return chartIn(files, request.Path)
	}
	return manifestsIn(files, request.Path)
}

type noNetwork struct{}

var errRemote = errors.New("the hub fetches nothing but the source")

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, errRemote }
