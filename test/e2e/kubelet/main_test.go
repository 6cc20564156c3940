//go:build linux

// Package kubelet_test runs a release's own files and image under a real kubelet and containerd.
package kubelet_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

// workVariable names the folder that the outer process prepared for the inner one.
const workVariable = "TENDER_KUBELET_WORK"

// suite is the one node that all tests share, in turn.
var suite struct {
	session *harness.Session
	// unavailable says why this machine cannot run a kubelet.
	unavailable string
	once        sync.Once
	node        *node
}

// TestMain builds the releases, then runs this binary again in network, mount and
// process namespaces of its own. Whatever the node mounts or starts ends with those.
func TestMain(m *testing.M) {
	flag.Parse()
	suite.session = harness.NewSession()
	if os.Getenv(workVariable) == "" {
		suite.unavailable = whyUnavailable()
		if suite.unavailable == "" && flag.Lookup("test.list").Value.String() == "" {
			suite.session.Exit(runIsolated(suite.session))
		}
	}
	suite.session.Exit(m.Run())
}

// sharedNode returns the node, with nothing installed.
func sharedNode(t testing.TB) *node {
	t.Helper()
	if suite.unavailable != "" {
		harness.Unavailable(t, suite.unavailable)
	}
	harness.Tool(t, "kubernetes", "kubelet")
	suite.once.Do(func() { suite.node = startNode(suite.session, os.Getenv(workVariable)) })
	t.Cleanup(func() { suite.node.reset(t) })
	return suite.node
}

func whyUnavailable() string {
	if os.Geteuid() != 0 {
		return "a kubelet needs root"
	}
	for _, program := range []string{"containerd", "ctr", "runc", "ip", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return program + " is missing: install containerd, runc, iproute2 and util-linux"
		}
	}
	if out, err := isolated("true").CombinedOutput(); err != nil {
		return "this machine does not allow new namespaces: " + string(out)
	}
	return ""
}

func isolated(command ...string) *exec.Cmd {
	return exec.Command("unshare", append([]string{"--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"}, command...)...)
}

func runIsolated(t *harness.Session) int {
	work := t.TempDir()
	// There is no network inside, so whatever may need it comes first.
	harness.Tool(t, "kubernetes", "kubectl")
	buildReleases(t, work)

	// The shell is process 1, which reaps containerd's shims.
	inner := isolated(append([]string{"bash", "-c", `"$@"; exit`, "bash"}, os.Args...)...)
	inner.Env = append(os.Environ(), workVariable+"="+work, "TMPDIR="+work)
	inner.Stdout, inner.Stderr, inner.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	harness.Must(t, inner.Start())
	t.Cleanup(func() {
		_ = inner.Process.Kill()
		removeCgroups(t, work)
	})
	_ = inner.Wait()
	return inner.ProcessState.ExitCode()
}

// removeCgroups removes the one thing that outlives the namespaces: the cgroups
// of containers that were still running, which runc names after their IDs.
func removeCgroups(t harness.T, work string) {
	tasks, _ := os.ReadDir(filepath.Join(work, containerdRoot, "io.containerd.runtime.v2.task", "k8s.io"))
	if len(tasks) == 0 {
		return
	}
	harness.Eventually(t, func() error {
		var busy error
		_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !slices.ContainsFunc(tasks, func(task fs.DirEntry) bool { return task.Name() == entry.Name() }) {
				return nil
			}
			busy = errors.Join(busy, os.Remove(path))
			return fs.SkipDir
		})
		return busy
	})
}
