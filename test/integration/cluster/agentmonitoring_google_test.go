package cluster_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/test/harness"
)

// keyCopy is the plugin's own copy of a Cluster's key.
func (f fleet) keyCopy(cluster *fleetv1.Cluster) *corev1.Secret {
	return f.secret(cluster.Name + "-" + agentMonitoring + "-key")
}

// awaitKeyOffered waits until the cluster is offered the key's release, and returns that release's revision.
func (f fleet) awaitKeyOffered(cluster *fleetv1.Cluster) (revision string) {
	f.Helper()
	f.await(cluster, func() bool {
		for _, release := range cluster.Status.Delivery.Releases {
			if release.Name == agentMonitoring && release.State == fleetv1.ReleasePending {
				revision = release.Revision
			}
		}
		return revision != ""
	})
	return revision
}

// timesKeyWasHeld searches the manager's log, which records every index, even one that was replaced before a status showed it.
func (f fleet) timesKeyWasHeld(cluster *fleetv1.Cluster) int {
	return strings.Count(f.manager.Log(), "there is no Secret "+f.namespace+"/"+cluster.Name+"-"+agentMonitoring)
}

// awaitAnotherReconcile returns once the cluster controller has reconciled the Cluster again.
func (f fleet) awaitAnotherReconcile(cluster *fleetv1.Cluster) {
	f.Helper()
	f.triggerReconcile(cluster)
	f.await(cluster, f.isReady(cluster))
}

func TestConfigConnectorRewritingAKeysSecretHasNoEffect(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("rewritten", selectedBy(agentMonitoring))
	connector, stored := f.newConnector(cluster.Name), f.storedAt(cluster, "acme-shops")
	connector.runUntil(f.isReady(cluster))
	revision, calls := f.awaitKeyOffered(cluster), google().edit(stored).calls
	holds := f.timesKeyWasHeld(cluster)
	theirs, ours := f.secret(f.accountOf(cluster).key.GetName()), f.keyCopy(cluster)
	f.await(theirs)
	f.await(ours)

	for i := range 3 {
		f.patch(theirs, `{"metadata":{"annotations":{"note":"%d"}}}`, i) // So that the rewrite is a change.
		connector.runUntil()
		f.await(theirs, func() bool { return len(theirs.Annotations) == 0 })
		f.awaitAnotherReconcile(cluster)
		f.mustBeUntouched(theirs)
	}
	f.mustBeUntouched(ours)
	equal(t, "the calls to Secret Manager", google().edit(stored).calls, calls)
	equal(t, "the release's revision", f.awaitKeyOffered(cluster), revision)
	equal(t, "whether the copy goes with its Cluster", metav1.IsControlledBy(ours, cluster), true)

	// During a rotation, the cluster keeps its release until the new key is there.
	f.delete(f.accountOf(cluster).key)
	f.delete(theirs)
	connector.runUntil(func() bool { return f.awaitKeyOffered(cluster) != revision }, f.isReady(cluster))
	equal(t, "the number of valid keys", len(connector.keys), 1)
	equal(t, "the number of stored versions", len(google().edit(stored).versions), 2)
	equal(t, "the number of holds", f.timesKeyWasHeld(cluster), holds)
}

// firstReleaseInstallation registers a Cluster with every object that the plugin's first release created for it.
// The plugin does not select the Cluster yet: upgrade lets this build's plugin see it.
func (f fleet) firstReleaseInstallation(name string) (cluster *fleetv1.Cluster, connector *fakeConnector, upgrade func()) {
	f.Helper()
	cluster = f.register(name, func(c *fleetv1.Cluster) { c.Finalizers = []string{fleetv1.PluginFinalizer(agentMonitoring)} })
	a, stored := f.accountOf(cluster), f.storedAt(cluster, "acme-shops")
	byName := fmt.Sprintf(`{"serviceAccountRef":{"name":%q}}`, a.account.GetName())
	const member = `{"memberFrom":%s,"role":%q,"resourceRef":{"kind":"Project","external":"projects/acme-shops"}}`
	configconnector.Annotate(a.account, "tenderfleet.io/stored-at", stored)
	f.createAsFirstRelease(a.account, name, agentMonitoring, "acme-shops", fmt.Sprintf(`{"resourceID":%q}`, fleetv1.ExternalName(f.namespace, name, 30)))
	f.createAsFirstRelease(a.logs, name, agentMonitoring, "acme-shops", fmt.Sprintf(member, byName, "roles/logging.logWriter"))
	f.createAsFirstRelease(a.metrics, name, agentMonitoring, "acme-shops", fmt.Sprintf(member, byName, "roles/monitoring.metricWriter"))
	f.createAsFirstRelease(a.key, name, agentMonitoring, "acme-shops", byName)
	connector = f.newConnector(name)
	connector.runUntil()

	secret := f.secret(a.key.GetName())
	f.await(secret)
	file := secret.Data["key.json"]
	f.patch(secret, `{"metadata":{"labels":{"tenderfleet.io/syncable":"true"},"annotations":{"tenderfleet.io/stored":"sha256:%x"}}}`, sha256.Sum256(file))
	google().edit(stored, func(s *googleSecret) {
		s.exists, s.labels, s.versions = true, map[string]string{"managed-by": "tender"}, []string{string(file)}
	})
	f.ready(cluster)
	harness.Must(f, plugin.Owner{Cluster: cluster, Component: agentMonitoring}.Deliver(f.Context(), f.hub, plugin.Delivery{
		Name: agentMonitoring, Objects: []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "logging"}}},
		SecretRefs: []fleetv1.SecretRef{{Name: secret.Name, TargetNamespace: "logging", TargetName: agentMonitoring}},
	}))
	return cluster, connector, func() { f.patch(cluster, `{"metadata":{"labels":{%q:"on"}}}`, agentMonitoring) }
}

// awaitRolesReplaced waits until the plugin has replaced the first release's IAMPolicyMembers, and is done.
func (c *fakeConnector) awaitRolesReplaced(cluster *fleetv1.Cluster) {
	c.Helper()
	a := c.accountOf(cluster)
	c.runUntil(
		func() bool {
			return c.get(a.logs) == nil && field(a.logs, "spec.member") != "" && configconnector.ReadinessOf(a.logs).Ready
		},
		func() bool {
			return c.get(a.metrics) == nil && field(a.metrics, "spec.member") != "" && configconnector.ReadinessOf(a.metrics).Ready
		},
		c.isReady(cluster))
}

func TestAKeyFromTheFirstReleaseIsMigratedWithoutChangingTheRelease(t *testing.T) {
	f := gkeFleet(t)
	cluster, connector, upgrade := f.firstReleaseInstallation("upgraded")
	revision, keys := f.awaitKeyOffered(cluster), maps.Clone(connector.keys)
	holds := f.timesKeyWasHeld(cluster)

	upgrade()
	// The migration does not depend on Config Connector, whose next rewrite of the Secret may come at any time.
	synced := f.release(cluster.Name, agentMonitoring)
	f.await(synced, func() bool { return synced.Spec.SecretRefs[0].Name == f.keyCopy(cluster).Name })
	f.hub.WaitCondition(t, synced, fleetv1.ReadyCondition, isTrue, "")
	connector.awaitRolesReplaced(cluster)
	f.awaitAnotherReconcile(cluster)

	equal(t, "the number of holds", f.timesKeyWasHeld(cluster), holds)
	f.mustHaveNoWarning(cluster)
	equal(t, "the release's revision", f.awaitKeyOffered(cluster), revision)
	equal(t, "the calls to Secret Manager", google().edit(f.storedAt(cluster, "acme-shops")).calls, 0)
	equal(t, "the keys at Google", fmt.Sprint(connector.keys), fmt.Sprint(keys))
	equal(t, "the number of roles that were ever revoked", connector.revokedBindings, 0)
}

func TestAKeyThatWasRewrittenDuringTheUpgradeIsNotStoredTwice(t *testing.T) {
	f := gkeFleet(t)
	cluster, connector, upgrade := f.firstReleaseInstallation("unmarked")
	revision := f.awaitKeyOffered(cluster)
	connector.runUntil(func() bool { return f.timesKeyWasHeld(cluster) > 0 })

	upgrade()
	connector.awaitRolesReplaced(cluster)
	equal(t, "the release's revision", f.awaitKeyOffered(cluster), revision)
	equal(t, "the number of stored versions", len(google().edit(f.storedAt(cluster, "acme-shops")).versions), 1)
}

func TestAUsersReferenceToConfigConnectorsSecretKeepsWorking(t *testing.T) {
	f := gkeFleet(t)
	cluster, connector, upgrade := f.firstReleaseInstallation("shared-key")
	f.hub.MustCreate(t, &fleetv1.SyncedObject{ObjectMeta: f.meta("key-for-metrics"), Spec: fleetv1.SyncedObjectSpec{
		ClusterName: cluster.Name, SecretRefs: []fleetv1.SecretRef{{Name: "${cluster.name}-" + agentMonitoring, TargetName: "metrics-key"}},
	}})
	upgrade()
	connector.awaitRolesReplaced(cluster)
	calls := google().edit(f.storedAt(cluster, "acme-shops")).calls

	connector.runUntil()
	theirs := f.secret(f.accountOf(cluster).key.GetName())
	f.await(theirs, func() bool { return theirs.Labels[fleetv1.SyncableLabel] == "true" })
	equal(t, "the calls to Secret Manager", google().edit(f.storedAt(cluster, "acme-shops")).calls, calls)
}

func TestDeletingTheNamespaceRevokesKeysAndRoles(t *testing.T) {
	t.Parallel()
	installConfigConnectorCRDs(t)
	f := fleetOf(t, suite.HubWithControllerManager(t).StartManager(t, withPlugins, withoutDelivery))
	fresh := f.register("fresh", selectedBy(agentMonitoring))
	freshConnector := f.newConnector(fresh.Name)
	freshConnector.runUntil(f.isReady(fresh))

	upgraded, upgradedConnector, upgrade := f.firstReleaseInstallation("upgraded")
	upgrade()
	upgradedConnector.awaitRolesReplaced(upgraded)

	rotated, rotatedConnector, upgrade := f.firstReleaseInstallation("rotated")
	upgrade()
	rotatedConnector.awaitRolesReplaced(rotated)
	a := f.accountOf(rotated)
	f.delete(a.key)
	rotatedConnector.runUntil(
		func() bool { return len(google().edit(f.storedAt(rotated, "acme-shops")).versions) == 2 },
		func() bool { return f.get(a.account) == nil && configconnector.Protected(a.account) })

	// Config Connector must revoke them without help, because the manager may be deleted at the same time.
	f.manager.Stop()
	f.delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}})
	for cluster, connector := range map[*fleetv1.Cluster]*fakeConnector{fresh: freshConnector, upgraded: upgradedConnector, rotated: rotatedConnector} {
		equal(t, "the number of keys and roles of "+cluster.Name, len(connector.keys)+connector.bindings.Len(), 3)
		a := f.accountOf(cluster)
		for _, obj := range a.all() {
			f.await(obj, func() bool { return obj.GetDeletionTimestamp() != nil })
		}
		connector.runUntil(func() bool { return apierrors.IsNotFound(f.get(a.key)) })
		equal(t, "the keys and roles of "+cluster.Name, fmt.Sprint(connector.keys, connector.bindings), "map[] map[]")
		// A key of the first release can only be revoked by deleting its account.
		equal(t, "whether the account of "+cluster.Name+" stays", connector.accounts.Len() == 1, cluster != upgraded)
	}
}

func TestAFullIAMPolicyIsExplained(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("shop-751", selectedBy(agentMonitoring))
	connector := f.newConnector(cluster.Name)
	connector.otherPrincipals = 1499
	f.await(f.accountOf(cluster).key)
	connector.runUntil()
	f.condition(cluster, fleetv1.PluginsReadyCondition, isFalse, fleetv1.PluginFailedReason,
		"the IAM policy of project acme-shops is full", "1,500", "750 clusters", "plugins.agent-monitoring-sa.config.projectID")
	f.mustBeAbsent(f.release(cluster.Name, agentMonitoring))

	connector.otherPrincipals--
	connector.runUntil(f.isReady(cluster))
}

func TestAnAccountThatGoogleDoesNotKnowYetIsNotAFailure(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("eager", onGKE, selectedBy(agentMonitoring), func(c *fleetv1.Cluster) { c.Spec.GKE.ProjectID = "example.com:shops" })
	a := f.accountOf(cluster)
	f.report(a.key, "UpdateFailed", "googleapi: Error 403: Permission 'iam.serviceAccountKeys.create' denied on resource (or it may not exist)")
	f.report(a.logs, "UpdateFailed", "googleapi: Error 400: Service account eager does not exist., badRequest")
	f.report(a.account, "Updating", "Update in progress")
	f.condition(cluster, fleetv1.PluginsReadyCondition, isFalse, fleetv1.PluginWaitingReason, "Update in progress")
	f.report(a.key, "Updating", "")
	f.report(a.account, "UpToDate", "")
	f.condition(cluster, fleetv1.PluginsReadyCondition, isFalse, fleetv1.PluginWaitingReason, "does not exist")
	f.newConnector(cluster.Name).runUntil(f.isReady(cluster))
}

func TestAnAccountMovesToAnotherProjectOnlyOnRequest(t *testing.T) {
	t.Parallel()
	installConfigConnectorCRDs(t)
	f := fleetOf(t, suite.Hub().StartManager(t, withPlugins, withoutDelivery))
	cluster := f.register("moved", selectedBy(agentMonitoring))
	a, connector := f.accountOf(cluster), f.newConnector(cluster.Name)
	connector.runUntil(f.isReady(cluster))
	f.manager.Edit(t, func(c *harness.Config) {
		plugin := c.Plugins[agentMonitoring]
		plugin.Config.Raw = bytes.ReplaceAll(plugin.Config.Raw, []byte("acme-shops"), []byte("acme-annex"))
		c.Plugins[agentMonitoring] = plugin
	})
	harness.Eventually(t, func() error {
		if !strings.Contains(f.manager.Log(), "Reloaded the configuration") {
			return errors.New("the edit is not in force")
		}
		return nil
	})
	newcomer := f.accountOf(f.register("newcomer", selectedBy(agentMonitoring))).account
	f.await(newcomer)
	equal(t, "a new account's project", configconnector.Project(newcomer), "acme-annex")

	f.await(a.account)
	uid := a.account.GetUID()
	f.delete(a.account)
	connector.runUntil(func() bool { return f.get(a.account) == nil && a.account.GetUID() != uid })
	equal(t, "the project of an account whose object was deleted", configconnector.Project(a.account), "acme-shops")

	// These are the steps that the plugin's page gives.
	f.patch(cluster, `{"spec":{"paused":true}}`)
	f.condition(cluster, fleetv1.PausedCondition, isTrue, fleetv1.ClusterPausedReason)
	for _, obj := range a.all() {
		f.delete(obj)
	}
	connector.runUntil(func() bool { return apierrors.IsNotFound(f.get(a.key)) })
	equal(t, "the keys and roles in the old project", fmt.Sprint(connector.keys, connector.bindings), "map[] map[]")
	f.patch(cluster, `{"spec":{"paused":false}}`)
	connector.runUntil(func() bool { return len(google().edit(f.storedAt(cluster, "acme-annex")).versions) == 1 }, f.isReady(cluster))
}
