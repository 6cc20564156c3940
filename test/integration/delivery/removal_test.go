package delivery_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestDeleteNeverWaitsForAClusterAndReachesItLater(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	offline, paused, retired := f.join("offline"), f.join("paused"), f.join("retired")
	pos, kept := f.sync("pos", build.ConfigMaps("1", "a"), build.Removing), f.sync("kept", build.ConfigMaps("1", "b"))
	for _, m := range []*member{offline, paused, retired} {
		m.converge("a=1 b=1")
	}
	f.wait(pos, fleetv1.AppliedCondition, yes, "")
	f.Hub.MergePatch(t, paused.object, `{"spec":{"paused":true}}`)
	paused.waitReleases("kept:Held pos:Held")

	f.delete(pos)
	f.delete(kept)
	f.waitGone(pos)
	f.delete(retired.object)
	f.waitGone(retired.object)
	f.Kill()
	f.Start(t)

	offline.waitReleases("pos:Removing")
	offline.converge("b=1")
	offline.waitReleases("")
	paused.waitStatus(http.StatusOK, "")
	paused.keeps("a=1 b=1")
	f.Hub.MergePatch(t, paused.object, `{"spec":{"paused":false}}`)
	paused.converge("b=1")
	retired.waitStatus(http.StatusServiceUnavailable, "no index for this cluster")
	retired.keeps("a=1 b=1")
}

func TestABadEditHoldsAndATypoDeselects(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store", "ring=canary")
	f.sync("pos", build.ConfigMaps("stable", "a"))
	canary := f.sync("pos-canary", build.ConfigMaps("canary", "a", "b"), build.Release("pos", 10), build.Selecting("ring=canary"), build.Removing)
	orphan := f.sync("orphan", build.ConfigMaps("1", "c"), build.Selecting("ring=canary"))
	removing := f.sync("removing", build.ConfigMaps("1", "d"), build.Selecting("ring=canary"), build.Removing)
	const all = "a=canary b=canary c=1 d=1"
	m.converge(all)
	m.Pruned = nil // It may have had the stable one first.
	applied := m.Releases["pos"].Applied

	for _, manifests := range []string{"kind: [", ""} {
		f.edit(canary, manifests)
		f.wait(canary, fleetv1.ReadyCondition, no, fleetv1.InvalidReason)
		m.waitReleases("orphan:Applied pos:Held removing:Applied")
		m.keeps(all)
	}
	if _, err := m.Pull(applied); err != nil {
		t.Errorf("a Flux that lost its artifacts cannot get the held one back: %v", err)
	}

	const typo = `{"spec":{"clusterSelector":{"matchLabels":{"ring":"canray"}}}}`
	f.Hub.MergePatch(t, orphan, typo)
	f.wait(orphan, fleetv1.AppliedCondition, no, fleetv1.NoClusterReason)
	m.keeps(all)
	f.Hub.MergePatch(t, removing, typo)
	m.converge("a=canary b=canary c=1")
	f.delete(canary)
	m.converge("a=stable c=1")
	f.waitGone(canary)
}

// fleetWithDeletePolicy returns a fleet that loses objects if the hub wrongly takes any of its SyncedObjects to be deleted.
func fleetWithDeletePolicy(t *testing.T, hub *harness.APIServer) (*fleet, *member, []*fleetv1.SyncedObject) {
	f := start(t, hub)
	objects := []*fleetv1.SyncedObject{
		f.sync("pos-canary", build.ConfigMaps("canary", "a", "b"), build.Release("pos", 10)),
		f.sync("pos", build.ConfigMaps("stable", "a"), build.Removing),
		f.sync("shop", build.ConfigMaps("1", "c"), build.Removing),
	}
	f.wait(objects[2], fleetv1.ReadyCondition, yes, "")
	m := f.join("store")
	m.converge(armedObjects)
	m.waitReleases("pos:Applied shop:Applied")
	m.settle()
	return f, m, objects
}

const armedObjects = "a=canary b=canary c=1"

func TestNoFaultOrSettingOfTheHubPrunes(t *testing.T) {
	t.Parallel()
	f, m, objects := fleetWithDeletePolicy(t, suite.Hub())
	normal := *f.Config.DeepCopy()
	for why, edit := range map[string]func(*harness.Config){
		"switched off":              func(c *harness.Config) { c.Controllers.Delivery.Enabled = false },
		"no index for this cluster": func(c *harness.Config) { c.Cache.WatchFilter = "other" },
		"does not look after":       func(c *harness.Config) { c.Cache.Namespaces = []string{f.Namespace} },
	} {
		f.EditAccepted(t, edit)
		m.waitStatus(http.StatusServiceUnavailable, why)
		m.keeps(armedObjects)
		f.EditAccepted(t, func(c *harness.Config) { *c = *normal.DeepCopy() })
		m.waitStatus(http.StatusOK, "")
		m.keeps(armedObjects)
	}

	// Listing fails, so the cache never syncs.
	f.Stop()
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "tender-manager-" + f.Namespace}}
	f.delete(binding)
	f.Launch(t)
	harness.Eventually(t, func() error {
		if m.keeps(armedObjects); !f.Exited() && !strings.Contains(f.Log(), "list") {
			return errors.New("the manager has not tried to list yet")
		}
		return nil
	})
	f.Kill()
	f.Hub.Install(t, f.Namespace)
	f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = false })
	f.Start(t)

	// While delivery is disabled, a deletion waits, says why, and can be cancelled.
	shop := objects[2]
	f.delete(shop)
	f.wait(shop, fleetv1.ReadyCondition, no, fleetv1.DeliveryDisabledReason, "set deletionPolicy to Orphan")
	f.Hub.MergePatch(t, shop, `{"spec":{"deletionPolicy":"Orphan"}}`)
	f.waitGone(shop)
	f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = true })
	m.waitReleases("pos:Applied")
	m.keeps(armedObjects)
}

// Deleting a namespace or the CRDs removes objects in any order. These tests use the worst order: the SyncedObjects go while the
// Cluster stays.
const lingering = `{"metadata":{"finalizers":["example.com/linger"]}}`

func TestDeletingTheNamespaceRemovesNothingAndDoesNotHang(t *testing.T) {
	t.Parallel()
	f, m, objects := fleetWithDeletePolicy(t, suite.HubWithControllerManager(t))
	f.Hub.MergePatch(t, m.object, lingering)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Fleet}}
	f.delete(namespace)
	for _, so := range objects {
		f.waitGone(so)
		m.keeps(armedObjects)
	}
	f.wait(m.object, fleetv1.PublishedCondition, no, fleetv1.FrozenReason, "Namespace "+f.Fleet)
	m.keeps(armedObjects)
	f.Hub.MergePatch(t, m.object, `{"metadata":{"finalizers":null}}`)
	f.waitGone(namespace)
	m.keeps(armedObjects)
}

func TestDeletingTheCRDsAndRestoringRemovesNothing(t *testing.T) {
	t.Parallel()
	f, m, objects := fleetWithDeletePolicy(t, harness.StartHub(t))
	index := m.Index
	f.Hub.Kubectl(t, "", "delete", "crd", fleetv1.SyncedObjectCRD).OK(t)
	f.wait(m.object, fleetv1.PublishedCondition, no, fleetv1.FrozenReason, fleetv1.SyncedObjectCRD)
	m.keeps(armedObjects)
	f.Hub.Kubectl(t, "", "delete", "crd", fleetv1.ClusterCRD).OK(t)
	m.keeps(armedObjects)

	// The restore has no status, and the stable one comes before its canary.
	f.Stop()
	f.Hub.Install(t, manifests.Namespace)
	f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = false })
	f.Start(t)
	for _, obj := range []client.Object{m.object, objects[1], objects[2], objects[0]} {
		obj.SetResourceVersion("")
		obj.SetUID("")
		harness.Eventually(t, func() error { return f.Hub.Create(context.Background(), obj) })
		m.keeps(armedObjects)
	}
	f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = true })
	m.waitStatus(http.StatusOK, "")
	m.keeps(armedObjects)
	harness.Must(t, m.Repeat())
	m.waitReleases("pos:Applied shop:Applied")
	harness.Eventually(t, func() error {
		m.keeps(armedObjects)
		return errorUnless(m.Index == index, "the restored hub has another index")
	})
}
