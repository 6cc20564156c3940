package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// pageFleet has a manager, four simulated clusters of which the first is the lab, and a directory with three versions, of which the third fails.
type pageFleet struct {
	*harness.Manager
	t        *testing.T
	dir      string
	clusters []*harness.PollingCluster
}

func newPageFleet(t *testing.T) pageFleet {
	f := pageFleet{t: t, dir: t.TempDir(), Manager: suite.Hub().StartManager(t, func(c *harness.Config) {
		c.Controllers.Cluster.Enabled, c.Controllers.Kubeconfig.Enabled, c.Webhook.Enabled = false, false, false
	})}
	for i, ring := range []string{"lab", "shop", "shop", "shop"} {
		cluster := build.Cluster(f.Fleet, fmt.Sprintf("store-%04d", i+1), "ring="+ring)
		f.Hub.MustCreate(t, cluster)
		f.clusters = append(f.clusters, f.Hub.JoinPolling(t, f.Fleet, cluster.Name))
		f.Hub.WaitCondition(t, cluster, fleetv1.ConnectedCondition, metav1.ConditionTrue, fleetv1.ConnectedReason)
	}
	for version, value := range map[string]string{"v1": "first", "v2": "second", "v3": harness.Unhealthy} {
		harness.Must(t, os.Mkdir(filepath.Join(f.dir, version), 0o700))
		harness.WriteFile(t, filepath.Join(f.dir, version), "pos.yaml", []byte(build.ConfigMaps(value, "pos")))
	}
	return f
}

// adapted replaces a page's namespace with the test's, and shortens its soak.
func (f pageFleet) adapted(text string) string {
	return strings.NewReplacer("stores", f.Fleet, "soak: 1h", "soak: 1s").Replace(text)
}

func (f pageFleet) run(line string) harness.Output {
	f.t.Helper()
	out := shell(f.t, f.Hub, "cd "+f.dir+" && "+f.adapted(line))
	f.t.Logf("$ %s\n%s%s", strings.TrimSpace(line), out.Stdout, out.Stderr)
	return out
}

func (f pageFleet) waitRolledOut(reason string) {
	f.t.Helper()
	f.Hub.WaitCondition(f.t, build.SyncedObject(f.Fleet, "pos", ""), fleetv1.RolledOutCondition, metav1.ConditionFalse, reason)
}

func (f pageFleet) waitObserved() {
	f.t.Helper()
	f.Hub.WaitCondition(f.t, build.SyncedObject(f.Fleet, "pos", ""), fleetv1.ReadyCondition, metav1.ConditionTrue, "")
}

func (f pageFleet) waitAllHave(text string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		for i, cluster := range f.clusters {
			if !cluster.Has(text) {
				return fmt.Errorf("cluster %d does not have %q", i+1, text)
			}
		}
		return nil
	})
}

// The test runs the page's commands in order, and repeats one that is followed by its output until it prints that.
func TestTheCommandsOfThePageOnStagesDoWhatItSays(t *testing.T) {
	f := newPageFleet(t)
	varying := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z|admin@example.com|tenderctl|1h|1s`)
	normalized := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "X")), " ")
	}
	var last string
	for _, b := range readPage(t, "docs/tasks/roll-out-in-stages.md").blocks {
		switch b.language {
		case "yaml":
			harness.WriteFile(t, f.dir, "shops.yaml", []byte(f.adapted(b.text)))
			if strings.Contains(b.text, "windows:") {
				f.waitAllHave("first")
				f.run("kubectl apply -f shops.yaml").OK(t)
			}
		case "sh":
			for last = range strings.Lines(b.text) {
				if strings.HasPrefix(last, "tenderctl rollout status") {
					f.waitObserved() // The command gives the hub only a few seconds.
				}
				if out := f.run(last); (out.Code != 0) != strings.Contains(last, "v3/") {
					t.Fatalf("line %d: %s exited with %d", b.line, last, out.Code)
				}
			}
		case "text":
			harness.Eventually(t, func() error {
				if got := f.run(last).Stdout; !strings.Contains(normalized(got), normalized(b.text)) {
					return fmt.Errorf("line %d: want\n%sin\n%s", b.line, b.text, got)
				}
				return nil
			})
		}
	}
	f.waitAllHave("second")
}

// The test follows "Under a RolloutStrategy" in docs/tasks/canary.md, with the lab as the canary.
func TestACanaryIsPromotedUnderAStrategy(t *testing.T) {
	f := newPageFleet(t)
	harness.WriteFile(t, f.dir, "default.yaml", []byte(f.adapted(`{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy,
  metadata: {name: default, namespace: stores}, spec: {stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}]}}`)))
	f.run("tenderctl sync -n stores pos -f v1/ --all --wait && kubectl apply -f default.yaml").OK(t)
	f.run("tenderctl sync -n stores pos-canary --release pos --priority 10 -f v2/ --selector ring=lab --now --wait").OK(t)

	f.run("tenderctl sync -n stores pos -f v2/").OK(t)
	f.waitRolledOut(fleetv1.StalledReason)
	f.run("tenderctl rollout status -n stores pos && tenderctl rollout approve -n stores pos && tenderctl sync -n stores pos --wait").OK(t)
	f.run("tenderctl unsync -n stores pos-canary --wait").OK(t)
	if !f.clusters[0].Has("second") {
		t.Error("the canary has gone back to the old version")
	}
	f.waitAllHave("second")
}
