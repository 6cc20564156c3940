package cluster_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/test/harness"
)

// configMapOf decodes the last object of a SyncedObject.
func configMapOf(synced *fleetv1.SyncedObject) (configMap corev1.ConfigMap) {
	if objects := synced.Spec.Objects; len(objects) > 0 {
		_ = json.Unmarshal(objects[len(objects)-1].Raw, &configMap) // A check of its data then fails.
	}
	return configMap
}

func (f fleet) awaitFluentBit(cluster *fleetv1.Cluster, part string) *fleetv1.SyncedObject {
	f.Helper()
	synced := f.release(cluster.Name, fleetv1.FluentBitRelease)
	f.await(synced, func() bool { return strings.Contains(configMapOf(synced).Data[fluentbit.Key], part) })
	return synced
}

func TestAnEdgeClusterGetsItsFluentBitConfiguration(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	cluster := f.register("logged")
	synced := f.awaitFluentBit(cluster, "cluster_name logged")
	equal(t, "the target", synced.Spec.ClusterName+" "+synced.Spec.Release, "logged fluent-bit")
	equal(t, "the Namespace", string(synced.Spec.Objects[0].Raw), `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"logging"}}`)
	f.hub.WaitCondition(t, synced, fleetv1.ReadyCondition, isTrue, "")

	f.patch(cluster, `{"spec":{"values":{"motto":"<a&b>"}}}`)
	f.awaitFluentBit(cluster, "cluster_value_motto <a&b>")
	f.patch(synced, `{"spec":{"objects":null,"deletionPolicy":"Delete","paused":true}}`)
	synced = f.awaitFluentBit(cluster, "cluster_name logged")
	equal(t, "the policy", synced.Spec.DeletionPolicy, fleetv1.DeletionPolicyOrphan)
	equal(t, "a person's pause", synced.Spec.Paused, true)
}

func TestAnInvalidFluentBitValueAffectsOnlyItsCluster(t *testing.T) {
	t.Parallel()
	f := stoppedFleet(t, withoutDelivery, func(c *harness.Config) {
		c.Controllers.Cluster.FluentBit.Outputs = []configv1.FluentBitOutput{{
			Name: "loki",
			Properties: map[string]string{
				"host": "${cluster.values.site:-logs}.example.com", "uri": "/${cluster.values.city:-none}", "labels": "city=${cluster.values.city:-none}",
			},
			Lists: map[string][]string{"header": {}},
		}}
	})
	f.manager.Start(t)
	held, other := f.register("held"), f.register("other")
	before := f.awaitFluentBit(held, "host: logs.example.com")

	f.patch(held, `{"spec":{"values":{"site":"New York"}}}`)
	f.patch(other, `{"spec":{"values":{"city":"Paris, France"}}}`)
	f.notReady(held, fleetv1.SettingMissingReason, "outputs[0], property host", `${cluster.values.site:-logs} is "New York"`)
	f.mustBeUntouched(before)
	f.awaitFluentBit(other, "uri: /Paris%2C%20France")
	f.awaitFluentBit(other, `tender_label_1 "Paris, France"`)
	f.ready(other)

	f.patch(held, `{"spec":{"values":{"site":"new-york"}}}`)
	f.awaitFluentBit(held, "host: new-york.example.com")
	f.ready(held)
}

func TestTheSamplesAreAcceptedAndDelivered(t *testing.T) {
	t.Parallel()
	f := stoppedFleet(t, func(c *harness.Config) { c.Cache.Namespaces = []string{"stores"} })
	f.namespace = "stores"
	f.hub.Kubectl(t, "", "apply", "-f", filepath.Join(harness.Root(), "config", "samples")).OK(t)
	f.manager.Start(t)
	agent := &fleetv1.SyncedObject{ObjectMeta: f.meta("fluent-bit-agent")}
	f.hub.WaitCondition(t, agent, fleetv1.ReadyCondition, isTrue, "")
	f.await(agent, func() bool { return agent.Status.Clusters.Targeted == 2 && agent.Status.Clusters.Held == 0 })

	// The API server checks the DaemonSet and the ConfigMap as an edge cluster would.
	rendered := f.hub.Tenderctl(t, "", "cluster", "render", "-n", "stores", "store-0042").OK(t)
	f.hub.Kubectl(t, "", "create", "namespace", fluentbit.Namespace).OK(t)
	applied := f.hub.Kubectl(t, rendered, "apply", "--dry-run=server", "-f", "-").OK(t)
	if !strings.Contains(applied, "daemonset.apps/fluent-bit") {
		t.Fatalf("no DaemonSet in:\n%s", applied)
	}
}
