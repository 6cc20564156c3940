package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	onProbation    = "tender_config_on_probation"
	harmedClusters = "tender_config_undone_edit_harmed_clusters"
	outputsField   = "controllers.cluster.fluentBit.outputs"
)

func probationOf(duration time.Duration) func(*harness.Config) {
	return func(c *harness.Config) { c.Reload.Probation.Duration = duration }
}

// logTo returns an edit that adds a Fluent Bit output, which needs that value of each Cluster.
func logTo(value string) func(*harness.Config) {
	return func(c *harness.Config) {
		output := configv1.FluentBitOutput{Name: "forward", Properties: map[string]string{"host": "${cluster.values." + value + "}"}}
		c.Controllers.Cluster.FluentBit.Outputs = append(c.Controllers.Cluster.FluentBit.Outputs, output)
	}
}

// healthyClusters creates store-0, store-1 and so on, each with the values that its argument lists, and waits until they are healthy.
func (m manager) healthyClusters(t *testing.T, values ...string) (clusters []*fleetv1.Cluster) {
	t.Helper()
	for i, keys := range values {
		cluster := &fleetv1.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: m.Fleet, Name: fmt.Sprint("store-", i)},
			Spec:       fleetv1.ClusterSpec{Type: "edge", Values: map[string]string{}},
		}
		for key := range strings.FieldsSeq(keys) {
			cluster.Spec.Values[key] = "logs.example.com"
		}
		m.Hub.MustCreate(t, cluster)
		clusters = append(clusters, cluster)
	}
	m.waitHealthy(t, clusters)
	return clusters
}

func (m manager) waitHealthy(t *testing.T, clusters []*fleetv1.Cluster) {
	t.Helper()
	for _, cluster := range clusters {
		m.reconciled(t, cluster)
		m.Hub.WaitCondition(t, cluster, fleetv1.PublishedCondition, metav1.ConditionTrue, "")
	}
}

// waitVerdict waits until the replica reports that verdict on the ConfigMap's text.
func (m manager) waitVerdict(t *testing.T, verdict configstatus.Verdict) configstatus.Replica {
	t.Helper()
	m.WriteFile(t, m.text(t))
	return m.reports(t, func(r configstatus.Replica) bool {
		return r.Verdict() == verdict && r.Probation.File == r.File && r.State != configstatus.Starting
	})
}

func (m manager) wantOutputs(t *testing.T, count int) {
	t.Helper()
	if outputs := m.configz(t).Controllers.Cluster.FluentBit.Outputs; len(outputs) != count {
		t.Errorf("%s has the outputs %v, want %d", m.Name, outputs, count)
	}
}

func TestEveryReplicaUndoesAnOutputWithAMissingValue(t *testing.T) {
	t.Parallel()
	leader := start(t, probationOf(time.Hour))
	good := leader.leads(t)
	standby := manager{leader.Replica(t)}
	clusters := leader.healthyClusters(t, "site", "", "", "")
	mount(t, leader, standby)

	leader.Edit(t, logTo("site"))
	for _, m := range []manager{leader, standby} {
		report := m.waitVerdict(t, configstatus.Undone)
		harness.Must(t, contains(report.Rejection, "the edit of "+outputsField+" was undone", "of 4 Clusters", "no longer Ready (SettingMissing)"))
		if report.State != configstatus.Rejected || strings.Contains(report.Rejection, "store-0") {
			t.Errorf("got %+v", report)
		}
		m.wantOutputs(t, 1)
		m.waitMetric(t, float64(report.Probation.Harmed), harmedClusters, `fields="`+outputsField+`"`, `file="`+report.File+`"`)
		m.waitMetric(t, 0, reloadSuccessful)
		m.waitEvent(t, "Undone", m.Name, outputsField, leader.Fleet+"/store-")
	}
	leader.waitHealthy(t, clusters)
	harness.Must(t, contains(leader.text(t), "${cluster.values.site}"))
	harness.Must(t, contains(leader.waitRevision(t, 2).Undone, "of 4 Clusters"))

	t.Run("deleting the record does not bring the edit back", func(t *testing.T) {
		record := leader.configMap(t, probation.ConfigMap)
		skip := len(leader.Log())
		harness.Must(t, leader.Hub.Delete(t.Context(), record))
		harness.Eventually(t, func() error {
			return contains(string(probation.Read(leader.configMap(t, probation.ConfigMap)).Verdict), string(configstatus.Undone))
		})
		leader.neverLogged(t, skip, "is on probation")
	})

	t.Run("nor does a new leader, or a restart", func(t *testing.T) {
		leader.Stop()
		standby.reports(t, func(r configstatus.Replica) bool { return r.Leader && r.Verdict() == configstatus.Undone })
		standby.wantOutputs(t, 1)
		leader.Start(t)
		leader.wantOutputs(t, 1)
		standby.Stop()
		report := leader.reports(t, func(r configstatus.Replica) bool { return r.Leader && r.Verdict() == configstatus.Undone })
		if report.Hash != good.Hash || strings.Contains(leader.status(t).InForce(good.Release), "values.site") {
			t.Errorf("%s is in force, want %s", report.Hash, good.Hash)
		}
		leader.waitRevision(t, 2)
	})

	t.Run("accepting it puts it in force", func(t *testing.T) {
		configMap := leader.configMap(t, manifests.ConfigMap)
		configstatus.Accept(configMap)
		harness.Must(t, leader.Hub.Update(t.Context(), configMap))
		if report := leader.applied(t); report.Probation != nil {
			t.Errorf("got %+v", report.Probation)
		}
		leader.Hub.WaitCondition(t, clusters[1], fleetv1.ReadyCondition, metav1.ConditionFalse, fleetv1.SettingMissingReason)
		harness.Eventually(t, func() error { return contains(leader.status(t).LastGood(good.Release), "values.site") })
		if revision := leader.waitRevision(t, 3); revision.Undone != "" || revision.Restores != 2 || len(revision.Changes) != 1 {
			t.Errorf("got %+v", revision)
		}
		if _, err := leader.Metric(harmedClusters); err == nil {
			t.Error("the metric still says that the edit is undone")
		}
	})
}

func TestAMistypedNamespaceNeverComesIntoForce(t *testing.T) {
	t.Parallel()
	m := start(t)
	t.Log("A new hub has nothing to harm, and no cluster can notice the verbosity, so both edits are good at once.")
	first := m.apply(t, func(c *harness.Config) { c.ClientConnection.QPS = 77 })
	m.healthyClusters(t, "", "")
	good, original := m.apply(t, func(c *harness.Config) { c.Logging.Verbosity = 1 }), m.text(t)
	if first.Probation != nil || good.Probation != nil || len(good.Warnings) > 0 {
		t.Errorf("got %+v, and then %+v", first, good)
	}

	skip := len(m.Log())
	// The edit is judged by the settings before it, so it cannot exempt itself.
	m.Edit(t, probationOf(0), func(c *harness.Config) { c.Cache.Namespaces = []string{"storse"} })
	report := m.waitVerdict(t, configstatus.Undone)
	harness.Must(t, contains(report.Rejection, "cache.namespaces", "2 of 2", m.Fleet+"/store-1: it is no longer served"))
	if report.Hash != good.Hash {
		t.Errorf("%s is in force, want %s", report.Hash, good.Hash)
	}
	m.neverLogged(t, skip, "Reloaded the configuration")
	m.reconciled(t, m.newCluster(t, m.Fleet, "later"))

	m.SetText(t, original)
	if report := m.applied(t); report.Probation != nil {
		t.Errorf("the rollback has a probation: %+v", report.Probation)
	}
	if revision := m.waitRevision(t, 5); revision.Restores != 3 {
		t.Errorf("the rollback is recorded as %+v", revision)
	}

	t.Run("unless it is accepted as it is made", func(t *testing.T) {
		configMap := m.configMap(t, manifests.ConfigMap)
		configMap.Data[manifests.ConfigKey] = strings.Replace(original, m.Fleet, "moved", 1)
		configstatus.Accept(configMap)
		harness.Must(t, m.Hub.Update(t.Context(), configMap))
		m.WriteFile(t, m.text(t))
		if report := m.applied(t); report.Probation != nil || m.configz(t).Cache.Namespaces[0] != "moved" {
			t.Errorf("got %+v", report)
		}
	})
}

func TestAPluginWhoseReleaseFailsIsUndone(t *testing.T) {
	t.Parallel()
	clusterInfoIn := func(namespace string) func(*harness.Config) {
		settings := runtime.RawExtension{Raw: fmt.Appendf(nil, `{"namespace": %q}`, namespace)}
		return func(c *harness.Config) {
			c.Plugins = map[string]configv1.Plugin{"cluster-info": {Enabled: true, Config: settings}}
		}
	}
	m := start(t, clusterInfoIn("flux-system"))
	cluster := m.healthyClusters(t, "")[0]
	shop := m.Hub.JoinSimulated(t, m.Fleet, cluster.Name)
	pollUntil := func(check func() error) {
		t.Helper()
		harness.Eventually(t, func() error { return errors.Join(shop.Poll(), check()) })
	}
	applied := func() error {
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
		releases := cluster.Status.Delivery.Releases
		if len(releases) != 2 || releases[0].State != fleetv1.ReleaseApplied {
			return fmt.Errorf("the releases are %+v", releases)
		}
		return nil
	}
	pollUntil(applied)

	shop.FailureOf = map[string]string{"cluster-info": `namespaces "flux-sytsem" not found`}
	m.Edit(t, clusterInfoIn("flux-sytsem"))
	pollUntil(func() error {
		return contains(string(probation.Read(m.configMap(t, probation.ConfigMap)).Verdict), string(configstatus.Undone))
	})
	harness.Must(t, contains(m.waitVerdict(t, configstatus.Undone).Rejection, "plugins.cluster-info.config.namespace", "its release cluster-info has failed"))
	shop.FailureOf = nil
	pollUntil(applied)
}

func TestTheVerdictComesAfterTheLeaderIsKilled(t *testing.T) {
	t.Parallel()
	leader := start(t, probationOf(time.Hour))
	standby := manager{leader.Replica(t)}
	clusters := leader.healthyClusters(t, "site", "site")
	mount(t, leader, standby)
	leader.Edit(t, logTo("site"))
	leader.waitVerdict(t, configstatus.Pending)
	standby.waitVerdict(t, configstatus.Pending)
	standby.wantOutputs(t, 2)
	leader.Process.Kill()
	// The harm is done before the standby leads, so only the stored baseline can show it.
	leader.Hub.MergePatch(t, clusters[0], `{"spec":{"values":null}}`)
	harness.Eventually(t, func() error { // The leader's last write may still be under way.
		harness.Must(t, leader.Hub.Get(t.Context(), client.ObjectKeyFromObject(clusters[0]), clusters[0]))
		meta.SetStatusCondition(&clusters[0].Status.Conditions,
			metav1.Condition{Type: fleetv1.ReadyCondition, Status: metav1.ConditionFalse, Reason: fleetv1.SettingMissingReason})
		return leader.Hub.Status().Update(t.Context(), clusters[0])
	})
	leader.ExpireLease(t)

	harness.Must(t, contains(standby.waitVerdict(t, configstatus.Undone).Rejection, "1 of 2", "store-0"))
	standby.wantOutputs(t, 1)
	standby.waitHealthy(t, clusters)
}

func TestASecondEditIsJudgedTogetherWithTheFirst(t *testing.T) {
	t.Parallel()
	m := start(t, probationOf(time.Hour), func(c *harness.Config) { c.Reload.MaxHarmed = intstr.FromInt32(1) })
	good := m.leads(t)
	clusters := m.healthyClusters(t, "site", "region", "site region")

	// Each edit harms one Cluster, which is allowed.
	m.Edit(t, logTo("site"))
	m.Hub.WaitCondition(t, clusters[1], fleetv1.ReadyCondition, metav1.ConditionFalse, "")
	first := m.waitVerdict(t, configstatus.Pending)
	m.waitMetric(t, 1, onProbation)
	m.waitEvent(t, "OnProbation", outputsField)
	if strings.Contains(m.status(t).LastGood(good.Release), "values.site") {
		t.Error("an edit on probation is the last good configuration")
	}
	harness.Must(t, contains(m.tenderctl(t, "config", "view").OK(t), "values.site"))

	m.Stop()
	m.Start(t)
	restarted := m.reports(t, func(r configstatus.Replica) bool { return r.Leader && r.State == configstatus.Applied })
	if restarted.Verdict() != configstatus.Pending || !restarted.Probation.Deadline.Equal(first.Probation.Deadline) {
		t.Errorf("a restart changed the probation from %+v to %+v", first.Probation, restarted.Probation)
	}

	m.Edit(t, logTo("region"))
	report := m.waitVerdict(t, configstatus.Undone)
	harness.Must(t, contains(report.Rejection, "2 of 3", "store-0", "store-1"))
	if report.Hash != good.Hash {
		t.Errorf("%s is in force, want %s", report.Hash, good.Hash)
	}
	m.waitHealthy(t, clusters)
	m.waitRevisions(t, func(all []history.Revision) bool {
		inForce, _ := history.LastInForce(all)
		return len(all) == 3 && inForce.Number == 1
	})
}

func TestAHarmlessEditPassesAndTheHubComesToRest(t *testing.T) {
	t.Parallel()
	m := start(t, probationOf(3*time.Second))
	m.healthyClusters(t, "", "")
	m.Edit(t, func(c *harness.Config) { c.ClientConnection.QPS = 77 })
	report := m.waitVerdict(t, configstatus.Passed)
	harness.Must(t, contains(m.status(t).LastGood(report.Release), "qps: 77"))
	m.waitEvent(t, "ProbationPassed", "clientConnection.qps")
	m.waitRevisions(t, func(all []history.Revision) bool { return len(all) == 2 && !all[1].OnProbation && all[1].Undone == "" })
	m.waitMetric(t, 0, onProbation)

	m.AwaitNoWrites(t, 3*time.Second)

	before := len(m.Hub.Writes(t, m.Namespace))
	m.Stop()
	m.Start(t)
	m.leads(t)
	harness.Consistently(t, 3*time.Second, func() error {
		for _, write := range m.Hub.Writes(t, m.Namespace)[before:] {
			if write.ObjectRef.Name != configstatus.ConfigMap {
				return fmt.Errorf("the restart wrote %+v", write)
			}
		}
		return nil
	})
}
