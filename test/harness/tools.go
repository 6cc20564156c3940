// Package harness runs the real parts that Tender is tested against, on
// loopback: etcd, kube-apiserver, kube-controller-manager, Flux, and Tender's own
// binaries under their shipped RBAC.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// T is the part of testing.TB that the harness uses, so that programs can use it too: see Session.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	TempDir() string
}

// Must ends the test if err is not nil.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Unavailable skips a test that this machine cannot run. In CI it fails it.
func Unavailable(t T, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("nothing skips in CI: %s", why)
	}
	t.Skipf("%s", why)
}

// Root is the checkout's folder.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "manifests", "manifests.go")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	panic("the harness runs only inside Tender's checkout")
})

// SharedData returns a path in the folder of real-world files beside the checkout.
func SharedData(t T, elem ...string) string {
	t.Helper()
	dir := filepath.Join(Root(), "..", "shared", "data")
	if _, err := os.Stat(dir); err != nil {
		Unavailable(t, "this test reads real-world files from ../shared/data, which is absent")
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// toolFolders has a function for each tool that has been asked for, which returns its folder.
var toolFolders sync.Map

// Tool returns the path of a program in one of the tools that test/tools/get installs on first use.
func Tool(t T, tool, program string) string {
	t.Helper()
	get, _ := toolFolders.LoadOrStore(tool, sync.OnceValues(func() ([]byte, error) {
		cmd := exec.Command(filepath.Join(Root(), "test", "tools", "get"), tool)
		cmd.Stderr = os.Stderr
		return cmd.Output()
	}))
	dir, err := get.(func() ([]byte, error))()
	if err != nil {
		t.Fatalf("getting %s: %v", tool, err)
	}
	path := filepath.Join(strings.TrimSpace(string(dir)), program)
	if _, err := os.Stat(path); err != nil {
		Unavailable(t, fmt.Sprintf("%s is missing: install micromamba and delete %s, or name a folder that has it in KUBEBUILDER_ASSETS",
			program, filepath.Dir(filepath.Dir(path))))
	}
	return path
}

var builds = map[string]func() (string, error){
	"tender":    sync.OnceValues(func() (string, error) { return build("tender", raceEnabled()) }),
	"tenderctl": sync.OnceValues(func() (string, error) { return build("tenderctl", false) }),
}

// Binary returns the path of tender or tenderctl, built from the checkout. The
// manager is built with the race detector if the calling test is.
func Binary(t T, name string) string {
	t.Helper()
	path, err := builds[name]()
	Must(t, err)
	return path
}

// build writes to a fixed path, so that the go command links only when the source has changed.
func build(name string, race bool) (string, error) {
	path := filepath.Join(Root(), "bin", "test", fmt.Sprintf("race-%t", race), name)
	unlock, err := lockFile(path + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return path, nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
