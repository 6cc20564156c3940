package config_test

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	reloadSuccessful = "tender_config_last_reload_successful"
	restartPending   = "tender_config_restart_pending"

	header  = "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n"
	badText = header + "logging:\n  verbosty: 4\nclientConnection:\n  qps: -1\n"
)

// badTextFaults returns the parts that every error message about badText must have.
func badTextFaults() []string {
	return []string{"line 4", "logging.verbosty", "verbosity", "line 6", "clientConnection.qps"}
}

func TestABadFileWithNoLastGoodEndsTheProcess(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	m.SetText(t, badText)
	m.Launch(t)
	if code := m.ExitCode(); code != 1 {
		t.Errorf("the exit code is %d", code)
	}
	harness.Must(t, contains(m.Log(), append(badTextFaults(), "no last good")...))

	t.Run("with no hub", func(t *testing.T) {
		out := harness.Run(t, nil, "", harness.Binary(t, "tender"), "--config", m.File, "--kubeconfig", m.File+".absent")
		if err := contains(out.Stderr, badTextFaults()...); err != nil || out.Code != 1 {
			t.Errorf("exit code %d: %v", out.Code, err)
		}
	})
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	harness.Must(t, contains(harness.Run(t, nil, "", harness.Binary(t, "tender"), "--version").OK(t), "tender v"))
	out := harness.Run(t, nil, "", harness.Binary(t, "tender"), "--leader-elect")
	if err := contains(out.Stderr, "leader-elect", "field of the configuration file"); err != nil || out.Code != 2 {
		t.Errorf("exit code %d: %v", out.Code, err)
	}
}

func TestLastGood(t *testing.T) {
	t.Parallel()
	m := start(t)
	good := m.apply(t, func(c *harness.Config) { c.ClientConnection.QPS = 77 })
	m.waitEvent(t, "Reloaded", m.Name, "clientConnection.qps")
	onLastGood := func(t *testing.T, parts ...string) {
		t.Helper()
		if report := m.rejected(t, parts...); report.Hash != good.Hash || m.configz(t).ClientConnection.QPS != 77 {
			t.Errorf("%s is in force, want %s", report.Hash, good.Hash)
		}
		m.waitMetric(t, 0, reloadSuccessful)
	}

	t.Run("a rejected edit changes nothing", func(t *testing.T) {
		m.SetText(t, badText)
		onLastGood(t, badTextFaults()...)
		m.waitEvent(t, "Rejected", badTextFaults()...)
		status := m.tenderctl(t, "config", "status")
		if err := contains(status.Stdout, badTextFaults()...); err != nil || status.Code != 1 {
			t.Errorf("exit code %d: %v", status.Code, err)
		}
		view := m.tenderctl(t, "config", "view")
		harness.Must(t, contains(view.OK(t)+view.Stderr, "qps: 77", "differs"))
		harness.Must(t, contains(m.tenderctl(t, "config", "view", "--as-written").OK(t), badText))
	})

	t.Run("nor does an emptied file", func(t *testing.T) {
		harness.Must(t, os.Truncate(m.File, 0))
		onLastGood(t, "empty")
	})

	t.Run("a start on a rejected file", func(t *testing.T) {
		m.Kill()
		m.SetText(t, badText)
		m.Start(t)
		onLastGood(t, badTextFaults()...)
		m.waitLog(t, 0, "starting on the last good one")
		m.reconciled(t, m.newCluster(t, m.Fleet, "store"))
	})

	t.Run("a restart field that cannot start", func(t *testing.T) {
		taken, err := net.Listen("tcp", harness.Address(t))
		harness.Must(t, err)
		defer taken.Close()
		report := m.apply(t, func(c *harness.Config) { c.Webhook.BindAddress = taken.Addr().String() })
		if !slices.Equal(report.Pending, []string{"webhook.bindAddress"}) {
			t.Errorf("pending: %v", report.Pending)
		}
		m.Stop()
		m.Start(t)
		onLastGood(t, "webhook.bindAddress", "address already in use")

		t.Log("No rollback returns to it, although it was recorded before the restart.")
		m.waitRevisions(t, func(all []history.Revision) bool { return all[len(all)-1].Undone != "" })
		m.tenderctl(t, "config", "set", "webhook.bindAddress="+harness.Address(t), "--wait=false").OK(t)
		wantExit(t, m.tenderctl(t, "config", "rollback", "--dry-run"), 0, "Going back to revision 2,")
	})
}

func TestARebuildThatFailsIsRolledBack(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	confine(t, m)
	m.Start(t)
	good := m.leads(t)
	forbidden := func(c *harness.Config) {
		c.Cache.Namespaces, c.Logging.Verbosity = []string{m.Fleet, "kube-public"}, 1
	}
	rolledBack := func(t *testing.T, cluster string, parts ...string) {
		t.Helper()
		if report := m.rejected(t, parts...); report.Hash != good.Hash || m.configz(t).Logging.Verbosity != 0 {
			t.Errorf("%s is in force, want %s", report.Hash, good.Hash)
		}
		m.reconciled(t, m.newCluster(t, m.Fleet, cluster))
		if strings.Contains(m.status(t).LastGood(good.Release), "kube-public") {
			t.Error("what did not start became the last good configuration")
		}
	}

	t.Run("a missing permission", func(t *testing.T) {
		m.Edit(t, forbidden)
		rolledBack(t, "a", "did not start", "forbidden", "kube-public")
	})

	t.Run("at a start", func(t *testing.T) {
		m.Stop()
		m.Start(t)
		rolledBack(t, "b", "did not start", "forbidden", "kube-public")
	})

	t.Run("syncTimeout", func(t *testing.T) {
		m.Edit(t, func(c *harness.Config) { c.Cache.SyncTimeout.Duration = time.Second })
		rolledBack(t, "c", "did not start", "cache.syncTimeout (1s)")
	})

	t.Run("the mended file", func(t *testing.T) {
		m.apply(t, func(c *harness.Config) {
			c.Cache = configv1.Default().Cache
			c.Cache.Namespaces = []string{m.Fleet}
		})
		m.waitMetric(t, 1, reloadSuccessful)
	})
}

// confine limits the manager's access to Clusters to its fleet's namespace.
func confine(t *testing.T, m manager) {
	role := &rbacv1.ClusterRole{}
	harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKey{Name: manifests.ClusterScopedName("tender-manager", m.Namespace)}, role))
	meta := metav1.ObjectMeta{Namespace: m.Fleet, Name: "tender"}
	m.Hub.MustCreate(t, &rbacv1.Role{ObjectMeta: meta, Rules: role.Rules}, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: m.Namespace, Name: manifests.ServiceAccount}},
	})
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "clusters") })
	harness.Must(t, m.Hub.Update(t.Context(), role))
}

func TestARestartAtRestWritesOnlyItsStatus(t *testing.T) {
	t.Parallel()
	m := start(t)
	m.waitLog(t, 0, "Issued the webhook's certificate")
	m.AwaitNoWrites(t, 2*time.Second)
	stop := func() {
		if code := m.Stop(); code != 0 {
			t.Fatalf("the exit code after SIGTERM is %d", code)
		}
	}
	stop()
	if holder := m.lease(t).HolderIdentity; holder != nil && *holder != "" {
		t.Errorf("%s still holds the lease", *holder)
	}
	if replicas := m.status(t).Replicas(); len(replicas) > 0 {
		t.Errorf("the status still has %+v", replicas)
	}
	m.neverLogged(t, 0, `"level":"error"`)

	before := len(m.Hub.Writes(t, m.Namespace))
	m.Start(t)
	m.leads(t)
	m.reports(t, func(r configstatus.Replica) bool { return r.Serving })
	version := m.configMap(t, configstatus.ConfigMap).ResourceVersion
	harness.Consistently(t, 3*time.Second, func() error {
		if now := m.configMap(t, configstatus.ConfigMap); now.ResourceVersion != version {
			return fmt.Errorf("the status changed at rest: %+v", configstatus.Of(now).Replicas())
		}
		return nil
	})
	stop()
	for _, write := range m.Hub.Writes(t, m.Namespace)[before:] {
		if write.ObjectRef.Name != configstatus.ConfigMap {
			t.Errorf("the restart wrote %+v", write)
		}
	}
}

func TestAnOlderVersionIsUpgradedOnReload(t *testing.T) {
	t.Parallel()
	m := start(t)
	m.SetText(t, `apiVersion: controller-runtime.sigs.k8s.io/v1alpha1
kind: ControllerManagerConfig
cacheNamespace: `+m.Fleet+`
syncPeriod: 3h
leaderElection: {leaderElect: true, resourceLock: configmapsleases}
ourOwnKey: true
`)
	harness.Must(t, contains(strings.Join(m.applied(t).Warnings, "\n"), "configmapsleases", "ourOwnKey"))
	m.waitLog(t, 0, "Upgraded the configuration", "controller-runtime.sigs.k8s.io/v1alpha1")
	if cfg := m.configz(t); cfg.Cache.SyncPeriod.Duration != 3*time.Hour || cfg.LeaderElection.ResourceLock != "leases" {
		t.Errorf("in force: %+v, %+v", cfg.Cache, cfg.LeaderElection)
	}
}
