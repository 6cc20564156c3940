// Package sources_test runs spec.sourceRef against Flux's real source-controller on the hub, with a Git server and a registry on loopback.
// Its clusters are simulated, because they get the same artifacts as from any other SyncedObject.
package sources_test

import (
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

var hubWithFlux = sync.OnceValue(func() *harness.APIServer {
	suite.Hub().StartSourceController(suite.Owner())
	return suite.Hub()
})

// fleet is a manager with one cluster, and a Git repository that the GitRepository apps follows.
type fleet struct {
	*harness.Manager
	t        *testing.T
	shop     *harness.PollingCluster
	checkout string
	url      string
}

func newFleet(t *testing.T, hub func() *harness.APIServer) *fleet {
	t.Parallel()
	f := &fleet{Manager: hub().StartManager(t), t: t, checkout: t.TempDir()}
	f.Hub.MustCreate(t, build.Cluster(f.Fleet, "shop", "id=0042"))
	f.shop = f.Hub.JoinPolling(t, f.Fleet, "shop")

	git, err := exec.LookPath("git")
	harness.Must(t, err)
	env := []string{"GIT_PROJECT_ROOT=" + f.checkout, "GIT_HTTP_EXPORT_ALL=1"}
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env})
	t.Cleanup(server.Close)
	f.url = server.URL + "/.git"
	f.git("init", "--initial-branch=main")
	return f
}

func (f *fleet) git(args ...string) string {
	f.t.Helper()
	env := []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com"}
	return strings.TrimSpace(harness.Run(f.t, env, "", "git", append([]string{"-C", f.checkout}, args...)...).OK(f.t))
}

// commit takes names and texts in turn, and returns the commit.
func (f *fleet) commit(files ...string) string {
	f.t.Helper()
	for file := range slices.Chunk(files, 2) {
		folder := filepath.Join(f.checkout, filepath.Dir(file[0]))
		harness.Must(f.t, os.MkdirAll(folder, 0o755))
		harness.WriteFile(f.t, folder, filepath.Base(file[0]), []byte(file[1]))
	}
	f.git("add", ".")
	f.git("commit", "--message=edit")
	return f.git("rev-parse", "HEAD")
}

func (f *fleet) apply(text string) {
	f.t.Helper()
	f.Hub.Kubectl(f.t, text, "apply", "--server-side", "-n", f.Fleet, "-f", "-").OK(f.t)
}

func (f *fleet) applySource(kind, name, spec string) {
	f.t.Helper()
	f.apply(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: %s}, spec: {interval: 1s, %s}}", kind, name, spec))
}

func (f *fleet) followGit() {
	f.t.Helper()
	f.applySource("GitRepository", "apps", fmt.Sprintf("url: %q, ref: {branch: main}", f.url))
}

func syncedObject(name, spec string) string {
	return fmt.Sprintf("{apiVersion: tenderfleet.io/v1alpha1, kind: SyncedObject, metadata: {name: %s}, spec: {allClusters: true, %s}}", name, spec)
}

func (f *fleet) tenderctl(stdin, line string) harness.Output {
	f.t.Helper()
	return f.Hub.TenderctlWith(f.t, harness.HelmEnv(f.t), stdin, append(strings.Fields(line), "-n", f.Fleet)...)
}

func (f *fleet) object(name string) *fleetv1.SyncedObject {
	return &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: name}}
}

// waitHeld waits until a SyncedObject says that its source cannot be used.
func (f *fleet) waitHeld(name string, parts ...string) {
	f.t.Helper()
	f.Hub.WaitCondition(f.t, f.object(name), fleetv1.ReadyCondition, metav1.ConditionFalse, fleetv1.SourceNotReadyReason, parts...)
}

// waitFor waits until the cluster has an object with that text, and the hub knows.
func (f *fleet) waitFor(name, text string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		if !f.shop.Has(text) {
			return fmt.Errorf("the cluster lacks %q:\n%s", text, f.tenderctl("", "status syncedobject/"+name).Stdout)
		}
		return nil
	})
	f.Hub.WaitCondition(f.t, f.object(name), fleetv1.AppliedCondition, metav1.ConditionTrue, "")
}

// waitRead waits until the hub has read a commit for a SyncedObject.
func (f *fleet) waitRead(name, commit string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		read := f.Hub.Kubectl(f.t, "", "get", "tso", name, "-n", f.Fleet, "-o", "jsonpath={.status.source.revision}").OK(f.t)
		if !strings.Contains(read, commit) {
			return fmt.Errorf("the hub has read %q", read)
		}
		return nil
	})
}

func (f *fleet) revisions(name string) int {
	f.t.Helper()
	return strings.Count(f.Hub.Kubectl(f.t, "", "get", "tsr", "-n", f.Fleet, "-l", fleetv1.SyncedObjectLabel+"="+name, "-o", "name").OK(f.t), "\n")
}

func note(name, text string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {text: %q}\n", name, text)
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
