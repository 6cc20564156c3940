package cluster_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/test/harness"
)

func TestClusterInfoFollowsTheClustersThatItSelects(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	cluster := f.register("informed", func(c *fleetv1.Cluster) { c.Spec.Values = map[string]string{"storeID": "0042"} })
	f.condition(cluster, fleetv1.PluginsReadyCondition, isTrue, fleetv1.NoPluginsReason)
	synced := f.release(cluster.Name, clusterInfo)
	f.mustBeAbsent(synced)

	f.patch(cluster, `{"metadata":{"labels":{"cluster-info":"on","example.com/ring":"canary"}}}`)
	f.condition(cluster, fleetv1.PluginsReadyCondition, isTrue, fleetv1.PluginsReconciledReason, clusterInfo)
	f.await(synced)
	configMap := configMapOf(synced)
	equal(t, "the ConfigMap", synced.Spec.Release+" "+configMap.Namespace+"/"+configMap.Name, "cluster-info flux-system/cluster-info")
	if diff := cmp.Diff(map[string]string{
		"CLUSTER_NAME": "informed", "CLUSTER_NAMESPACE": f.namespace, "CLUSTER_TYPE": "edge",
		"LABEL_CLUSTER_INFO": "on", "LABEL_EXAMPLE_COM_RING": "canary", "VALUE_STOREID": "0042",
	}, configMap.Data); diff != "" {
		t.Fatal(diff)
	}
	equal(t, "the label", synced.Labels[fleetv1.ComponentLabel], clusterInfo)
	isPlugins := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == clusterInfo }
	equal(t, "whether the plugin is a field manager", slices.ContainsFunc(synced.ManagedFields, isPlugins), true)
	equal(t, "the number of finalizers", len(cluster.Finalizers), 0)

	f.delete(synced)
	f.await(synced)
	f.patch(cluster, `{"metadata":{"labels":{"cluster-info":null}}}`)
	f.condition(cluster, fleetv1.PluginsReadyCondition, isTrue, fleetv1.NoPluginsReason,
		"cluster-info no longer selects this Cluster", "no longer kept current")
	harness.Must(t, f.get(synced))

	f.patchStatus(cluster, `{"plugins":null}`)
	f.await(cluster, func() bool {
		return !strings.Contains(meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.PluginsReadyCondition).Message, clusterInfo)
	})
}

func TestAFailingPluginDoesNotStopTheOthers(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("clashing", selectedBy(clusterInfo), selectedBy(agentMonitoring), func(c *fleetv1.Cluster) {
		c.Spec.Values = map[string]string{"till-count": "1", "till.count": "2"}
	})
	f.notReady(cluster, fleetv1.PluginFailedReason, "cluster-info: ", "VALUE_TILL_COUNT", "agent-monitoring-sa: waiting")
	f.await(f.accountOf(cluster).key)
	f.awaitFluentBit(cluster, "clashing")
	failures, err := f.manager.Metric("tender_plugin_calls_total", `plugin="cluster-info"`, `result="error"`)
	if err != nil || failures == 0 {
		t.Fatalf("%v failures were counted: %v", failures, err)
	}
	harness.Eventually(t, func() error {
		_, err := f.manager.Metric("tender_clusters", `namespace="`+f.namespace+`"`, `ready="False"`, `reason="PluginFailed"`)
		return err
	})
	f.patch(cluster, `{"spec":{"values":null}}`)
	f.notReady(cluster, fleetv1.PluginWaitingReason)
}

func (f fleet) storedAt(cluster *fleetv1.Cluster, project string) string {
	return "projects/" + project + "/secrets/agent-monitoring-sa-" + fleetv1.ExternalName(f.namespace, cluster.Name, 100)
}

func failWith(code codes.Code) func(*googleSecret) {
	return func(secret *googleSecret) { secret.fault = status.Error(code, "from Google") }
}

// triggerReconcile edits a Cluster, so that it is reconciled without waiting for a backoff.
func (f fleet) triggerReconcile(cluster *fleetv1.Cluster) {
	f.Helper()
	f.patch(cluster, `{"spec":{"values":{"poke":"%s"}}}`, cluster.ResourceVersion)
}

func TestAgentMonitoringStoresAndDeliversOneKey(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("monitored", selectedBy(agentMonitoring))
	a, stored := f.accountOf(cluster), f.storedAt(cluster, "acme-shops")
	f.report(a.account, "UpdateFailed", "googleapi: Error 429: Maximum number of service accounts on project reached")
	f.condition(cluster, fleetv1.PluginsReadyCondition, isFalse, fleetv1.PluginFailedReason, "agent-monitoring-sa: ", "Maximum number of service accounts")

	f.provisionAccount(a)
	equal(t, "the first role", field(a.logs, "spec"),
		"map[member:serviceAccount:"+accountEmail(a.account)+" resourceRef:map[external:projects/acme-shops kind:Project] role:roles/logging.logWriter]")
	equal(t, "the second role", field(a.metrics, "spec.role"), "roles/monitoring.metricWriter")
	equal(t, "the key's account", field(a.key, "spec.serviceAccountRef.external"), accountEmail(a.account))
	f.notReady(cluster, fleetv1.PluginWaitingReason, "Secret monitored-agent-monitoring-sa")

	google().edit(stored, failWith(codes.PermissionDenied))
	file, private := f.issueKey(a)
	f.notReady(cluster, fleetv1.PluginFailedReason, "PermissionDenied", "roles/secretmanager.admin")
	google().edit(stored, failWith(codes.Unavailable))
	f.notReady(cluster, fleetv1.PluginFailedReason, "Unavailable")
	synced := f.release(cluster.Name, agentMonitoring)
	f.mustBeAbsent(synced)
	google().edit(stored, failWith(codes.OK))
	f.triggerReconcile(cluster) // The backoff has grown long.
	f.ready(cluster)
	equal(t, "the versions", fmt.Sprint(google().edit(stored).versions), "["+file+"]")

	f.await(synced)
	equal(t, "the reference", synced.Spec.SecretRefs[0],
		fleetv1.SecretRef{Name: f.keyCopy(cluster).Name, TargetNamespace: "logging", TargetName: agentMonitoring})
	f.await(synced, func() bool { return synced.Status.Clusters.Targeted == 1 && synced.Status.Clusters.Held == 0 })

	calls := google().edit(stored).calls
	f.triggerReconcile(cluster)
	f.ready(cluster)
	equal(t, "the calls to Google", google().edit(stored).calls, calls)

	// Without its copy, the plugin stores the key again, gets AlreadyExists, and finds that the newest version is its own.
	secret := f.keyCopy(cluster)
	f.delete(secret)
	f.await(secret, func() bool { return secret.Labels[fleetv1.SyncableLabel] == "true" })
	equal(t, "the number of versions", len(google().edit(stored).versions), 1)

	rotated, _ := f.issueKey(a)
	f.await(secret, func() bool { return fmt.Sprint(google().edit(stored).versions) == "["+file+" "+rotated+"]" })

	visible := f.manager.Log() + f.hub.Kubectl(t, "", "get", "clusters.tenderfleet.io,syncedobjects,events", "-n", f.namespace, "-o", "json").OK(t)
	if strings.Contains(visible, private) || strings.Contains(visible, base64.StdEncoding.EncodeToString([]byte(file))) {
		t.Fatal("the key shows in a log, a status, an Event or a SyncedObject")
	}
}

func TestAgentMonitoringDoesNotChangeSecretsThatItDidNotCreate(t *testing.T) {
	f := gkeFleet(t)
	password := f.createSecret("preceded-agent-monitoring-sa",
		map[string][]byte{"key.json": []byte(`{"client_email":"owner@acme-bank.iam.gserviceaccount.com"}`)})
	cluster := f.register("preceded", selectedBy(agentMonitoring))
	a, stored := f.accountOf(cluster), f.storedAt(cluster, "acme-shops")
	google().edit(stored, func(secret *googleSecret) { secret.exists, secret.versions = true, []string{"theirs"} })
	f.provisionAccount(a)
	f.notReady(cluster, fleetv1.PluginFailedReason, "Secret preceded-agent-monitoring-sa", "left alone")
	f.mustBeUntouched(password)

	f.issueKey(a)
	f.notReady(cluster, fleetv1.PluginFailedReason, stored+" exists and is not Tender's")
	f.patch(a.account, `{"metadata":{"annotations":{"tenderfleet.io/stored-at":"projects/acme-bank/secrets/vault"}}}`)
	f.notReady(cluster, fleetv1.PluginFailedReason, "not this Cluster's")
	f.patch(a.account, `{"metadata":{"annotations":{"tenderfleet.io/stored-at":null}}}`)
	f.notReady(cluster, fleetv1.PluginFailedReason, "is not Tender's")
	f.delete(cluster)
	f.awaitGone(cluster)
	equal(t, "their versions", fmt.Sprint(google().edit(stored).versions), "[theirs]")
	equal(t, "the calls about another secret", google().edit("projects/acme-bank/secrets/vault").calls, 0)
}

func TestDeletingAClusterRevokesItsKeyThoughThePluginIsOff(t *testing.T) {
	t.Parallel()
	installConfigConnectorCRDs(t)
	f := fleetOf(t, suite.Hub().StartManager(t, withPlugins, withoutDelivery))
	cluster := f.register("revoked", selectedBy(agentMonitoring))
	a, stored := f.accountOf(cluster), f.storedAt(cluster, "acme-shops")
	f.provisionAccount(a)
	f.issueKey(a)
	f.ready(cluster)
	for _, obj := range a.all() {
		f.patch(obj, addFinalizer)
	}

	f.manager.Edit(t, func(c *harness.Config) {
		plugin := c.Plugins[agentMonitoring]
		plugin.Enabled = false
		c.Plugins[agentMonitoring] = plugin
	})
	f.condition(cluster, fleetv1.PluginsReadyCondition, isTrue, fleetv1.NoPluginsReason)
	f.mustBeUntouched(a.key)
	harness.Must(t, f.get(f.release(cluster.Name, agentMonitoring)))

	google().edit(stored, failWith(codes.Unavailable))
	f.delete(cluster)
	for _, obj := range a.all()[1:] {
		f.await(obj, func() bool { return obj.GetDeletionTimestamp() != nil && !configconnector.Protected(obj) })
		f.patch(obj, removeFinalizer)
	}
	f.notReady(cluster, fleetv1.DeletingReason, "agent-monitoring-sa: deleting "+stored+": Unavailable")
	google().edit(stored, failWith(codes.OK))
	f.await(a.account, func() bool { return a.account.GetDeletionTimestamp() != nil && !configconnector.Protected(a.account) })
	equal(t, "the secret's existence", google().edit(stored).exists, false)
	f.patch(a.account, removeFinalizer)
	f.awaitGone(cluster)
}
