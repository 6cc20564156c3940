package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// waitRevisions returns the history once it passes a check.
func (m manager) waitRevisions(t *testing.T, check func([]history.Revision) bool) (revisions []history.Revision) {
	t.Helper()
	harness.Eventually(t, func() error {
		if revisions, _ = history.Of(m.configMap(t, history.ConfigMap)).Revisions(); len(revisions) > 0 && check(revisions) {
			return nil
		}
		for i := range revisions {
			revisions[i].Text = ""
		}
		return fmt.Errorf("the history is %+v", revisions)
	})
	return revisions
}

// waitRevision returns the newest revision once it has that number.
func (m manager) waitRevision(t *testing.T, number int) history.Revision {
	t.Helper()
	revisions := m.waitRevisions(t, func(all []history.Revision) bool { return all[len(all)-1].Number == number })
	return revisions[len(revisions)-1]
}

// kubectlEdit runs kubectl edit on the configuration, with sed as the editor.
func (m manager) kubectlEdit(t *testing.T, from, to string, args ...string) {
	t.Helper()
	editor := harness.WriteFile(t, t.TempDir(), "edit.sed", fmt.Appendf(nil, "0,/%s/s//%s/\n", from, to))
	env := []string{"KUBECONFIG=" + m.Hub.Kubeconfig, "KUBECACHEDIR=" + t.TempDir(), "KUBE_EDITOR=sed -i -f " + editor}
	harness.Run(t, env, "", harness.Tool(t, "kubernetes", "kubectl"),
		append([]string{"edit", "configmap", manifests.ConfigMap, "-n", m.Namespace}, args...)...).OK(t)
}

func TestHistory(t *testing.T) {
	t.Parallel()
	m := start(t)
	original := m.text(t)
	if first := m.waitRevision(t, 1); first.Text != original || len(first.Changes) > 0 {
		t.Errorf("the first revision is %+v", first)
	}
	mount(t, m)

	t.Run("kubectl edit", func(t *testing.T) {
		m.kubectlEdit(t, "verbosity: 0", "verbosity: 1 # For the audit.")
		revision := m.waitRevision(t, 2)
		harness.Must(t, contains(revision.Text, "# For the audit."))
		want := []config.Change{{Path: "logging.verbosity", Class: configv1.Live, Old: "0", New: "1"}}
		if !cmp.Equal(revision.Changes, want) || revision.FieldManager != "kubectl-edit" || revision.Author != "" || revision.Time.IsZero() {
			t.Errorf("got %+v", revision)
		}
	})

	t.Run("a GitOps controller's apply, which restores the first text", func(t *testing.T) {
		manifest := fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q}, "data": {%q: %q}}`,
			manifests.ConfigMap, manifests.ConfigKey, original)
		m.Hub.Kubectl(t, manifest, "apply", "-n", m.Namespace, "--server-side", "--force-conflicts", "--field-manager=kustomize-controller", "-f", "-").OK(t)
		if revision := m.waitRevision(t, 3); revision.FieldManager != "kustomize-controller" || revision.Restores != 1 || len(revision.Changes) != 1 {
			t.Errorf("got %+v", revision)
		}
	})

	t.Run("a rejected file and a restart add none", func(t *testing.T) {
		before := m.configMap(t, history.ConfigMap).ResourceVersion
		m.SetText(t, badText)
		m.rejected(t)
		m.Stop()
		m.Start(t)
		m.waitLog(t, 0, "The controllers are up")
		m.SetText(t, original)
		m.leads(t)
		m.Stop()
		m.Start(t)
		m.leads(t)
		if after := m.configMap(t, history.ConfigMap); after.ResourceVersion != before {
			t.Errorf("the history changed, and has %d revisions", len(after.Data))
		}
	})

	t.Run("historyLimit", func(t *testing.T) {
		m.apply(t, func(c *harness.Config) { c.Reload.HistoryLimit = 2 })
		m.waitRevisions(t, func(all []history.Revision) bool { return len(all) == 2 && all[0].Number == 3 && all[1].Number == 4 })
	})

	t.Run("a damaged revision is followed by a whole one", func(t *testing.T) {
		m.Hub.MergePatch(t, m.configMap(t, history.ConfigMap), `{"data":{"revision.4":"{"}}`)
		if revision := m.waitRevision(t, 5); revision.Text != m.text(t) {
			t.Errorf("got %+v", revision)
		}
	})

	t.Run("a deleted history starts again", func(t *testing.T) {
		harness.Must(t, m.Hub.Delete(t.Context(), m.configMap(t, history.ConfigMap)))
		m.waitRevision(t, 1)
	})

	t.Run("a history that cannot be written stops nothing", func(t *testing.T) {
		m.Hub.MergePatch(t, m.configMap(t, history.ConfigMap), `{"immutable":true}`)
		m.apply(t, func(c *harness.Config) { c.ClientConnection.QPS = 77 })
		m.waitEvent(t, "Reloaded", "clientConnection.qps")
		m.waitLog(t, 0, "Cannot record the configuration in the history", "immutable")
	})
}

func TestTheAuthorComesFromAStandbysWebhook(t *testing.T) {
	t.Parallel()
	leader := start(t)
	standby := manager{leader.Replica(t)}
	mount(t, leader, standby)
	standby.RegisterWebhooks(t)
	harness.Eventually(t, func() error {
		return contains(fmt.Sprint(leader.tryConfigMap(t, badText, client.DryRunAll)), badTextFaults()...)
	})
	leader.Hub.Kubectl(t, "", "create", "role", "editor", "-n", leader.Namespace, "--verb=get,patch", "--resource=configmaps").OK(t)
	leader.Hub.Kubectl(t, "", "create", "rolebinding", "editor", "-n", leader.Namespace, "--role=editor", "--user=ana", "--user=bo").OK(t)
	harness.Eventually(t, func() error {
		return contains(leader.Hub.Kubectl(t, "", "auth", "can-i", "patch", "configmaps", "-n", leader.Namespace, "--as=bo").Stdout, "yes")
	})
	waitAuthor := func(number int, author string) {
		t.Helper()
		leader.waitRevisions(t, func(all []history.Revision) bool { return len(all) == number && all[number-1].Author == author })
	}

	harness.Must(t, leader.tryConfigMap(t, strings.Replace(leader.text(t), "verbosity: 0", "verbosity: 5", 1), client.DryRunAll))
	leader.kubectlEdit(t, "verbosity: 0", "verbosity: 1", "--as=ana")
	waitAuthor(2, "ana")
	leader.kubectlEdit(t, "verbosity: 1", "verbosity: 2", "--as=ana")
	waitAuthor(3, "ana")
	// This is the text that ana wrote before.
	leader.kubectlEdit(t, "verbosity: 2", "verbosity: 1", "--as=bo")
	waitAuthor(4, "bo")

	var users []string
	for _, admission := range standby.applied(t).Admitted {
		users = append(users, admission.User)
	}
	if !slices.Equal(users, []string{"ana", "ana", "bo"}) {
		t.Errorf("the standby reports edits by %v, but a dry run is no edit", users)
	}
}
