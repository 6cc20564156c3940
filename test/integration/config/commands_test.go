package config_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestRollbackAcrossReleasesAndInADamagedHistory(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	original := m.text(t)
	wantExit(t, m.tenderctl(t, "config", "history"), 0, "there are no revisions")
	wantExit(t, m.tenderctl(t, "config", "rollback"), 1, "nothing was changed", "there are no revisions")

	recorded := history.History{}
	for _, revision := range []history.Revision{
		{Release: "v0.0.1", Text: "apiVersion: config.tenderfleet.io/v1alpha1\nkind: ControllerManagerConfig\n# Only the shops.\ncacheNamespace: stores\n"},
		{Release: "v99.0.0", Text: header + "newField: true\n", Author: "eve\x1b[2J"},
		{Release: "v0.0.1"},
		{},
		{Text: original, File: configstatus.Digest([]byte(original)), FieldManager: "kubectl-edit"},
	} {
		recorded.Put(revision)
	}
	recorded["revision.4"] = "{"
	m.Hub.MustCreate(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: history.ConfigMap}, Data: recorded})

	wantExit(t, m.tenderctl(t, "config", "history"), 0, "revision 4 is damaged", "(kubectl-edit)", "in force", "eve\ufffd[2J")
	wantExit(t, m.tenderctl(t, "config", "diff", "1", "2"), 0, "-# Only the shops.\n", "+newField: true\n")
	for argument, cause := range map[string]string{
		"2": "line 3: newField: unknown field", "3": "too large to keep", "4": "is damaged", "9": "the newest is 5", "last": "not the number of a revision",
	} {
		wantExit(t, m.tenderctl(t, "config", "rollback", argument), 1, "nothing was changed", cause)
	}
	m.Hub.MergePatch(t, m.configMap(t, manifests.ConfigMap), `{"metadata":{"labels":{"argocd.argoproj.io/instance":"hub"}}}`)
	wantExit(t, m.tenderctl(t, "config", "rollback", "1"), 1, "+  # Only the shops.\n", "Argo CD owns")
	if m.text(t) != original {
		t.Fatalf("the text is now:\n%s", m.text(t))
	}

	m.Hub.MergePatch(t, m.configMap(t, manifests.ConfigMap), `{"metadata":{"labels":null}}`)
	wantExit(t, m.tenderctl(t, "config", "rollback", "1"), 0, "is changed", "no replica is running")
	harness.Must(t,
		contains(m.text(t), "apiVersion: config.tenderfleet.io/v1beta1\n", "  # Only the shops.\n", "  namespaces: [stores]\n", "  probation: 10m\n"))

	m.writeConfigMap(t, badText)
	wantExit(t, m.tenderctl(t, "config", "accept"), 1, "nothing was accepted")
}

func TestTheCommandsTellHowAProbationStands(t *testing.T) {
	t.Parallel()
	m := start(t, func(c *harness.Config) { c.Reload.Probation.Duration = time.Hour })
	m.Mount(t)
	cluster := build.Cluster(m.Fleet, "store")
	m.Hub.MustCreate(t, cluster)
	m.reconciled(t, cluster)
	config := func(args ...string) harness.Output { return m.tenderctl(t, slices.Insert(args, 0, "config")...) }
	shows := func(command string, parts ...string) {
		t.Helper()
		harness.Eventually(t, func() error { return contains(config(command).Stdout, parts...) })
	}

	wantExit(t, config("set", "clientConnection.qps=77"), 0, "has it in force", "on probation until")
	wantExit(t, config("status"), 0, "Applied, on probation", "on probation until")
	wantExit(t, config("plan", "clientConnection.qps=78"), 0, "pass or are undone together", "For 1h after this edit")
	wantExit(t, config("view"), 0, "qps: 77\n")
	shows("history", "on probation", "clientConnection.qps: 200 -> 77")
	if out := config("accept"); out.Code != 0 || !strings.Contains(out.Stdout, "ends its probation") || strings.Contains(out.Stdout, "until") {
		t.Fatalf("got %+v", out)
	}
	good := m.text(t)

	wantExit(t, config("set", outputThatNeedsASite, "--wait-probation"), 1, "holds 1 cluster", "was undone", m.Fleet+"/store: it is no longer Ready")
	wantExit(t, config("status"), 1, "undone", "harmed 1 of 1")
	// The undone edit is still in the ConfigMap, so a further edit would bring its harm back.
	wantExit(t, config("plan", "logging.verbosity=2"), 0, "has an edit that was undone", "holds 1 cluster")
	shows("history", "undone")
	wantExit(t, config("diff"), 0, "From revision 2", "logs-${cluster.values.site}")
	wantExit(t, config("rollback"), 0, "revision 2", "has it in force")
	if m.text(t) != good {
		t.Fatalf("the text is now:\n%s", m.text(t))
	}
	m.reconciled(t, cluster)

	wantExit(t, config("set", "cache.namespaces=storse"), 1, "was undone")
	wantExit(t, config("accept"), 0, "that was undone is accepted", "has it in force")
	if got := m.configz(t).Cache.Namespaces; !slices.Equal(got, []string{"storse"}) {
		t.Fatalf("accept returned while the namespaces were %v", got)
	}
	shows("history", "in force")
	wantExit(t, config("set", "cache.namespaces="+m.Fleet, "reload.probation=1s", "--accept"), 0, "has it in force")
	wantExit(t, config("set", "clientConnection.qps=78", "--wait-probation"), 0, "passed its probation")

	harness.Eventually(t, func() error {
		var report struct{ Revisions []history.Revision }
		harness.Must(t, json.Unmarshal([]byte(config("history", "-o", "json").OK(t)), &report))
		return contains(report.Revisions[len(report.Revisions)-1].Text, "qps: 78")
	})
}
