package flux_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

func TestNoFaultOnTheHubPrunes(t *testing.T) {
	f := ownFleet(t, world.hub)
	f.north.join(t)
	f.sync(t, "faults", note("faults", "0"), "--all", "--deletion-policy", "Delete", "--wait")
	uid := f.north.waitNote(t, "faults", "0")
	f.north.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied) // A fault would lose a report that no status has yet.

	// Each fault lasts until the edge has run into it. The edit after it shows that delivery works again, and that the object was
	// never removed.
	edits := 0
	recovers := func(t *testing.T) {
		f.north.mustKeep(t, "faults", fmt.Sprint(edits), uid)
		edits++
		synced := f.sync(t, "faults", note("faults", fmt.Sprint(edits)))
		f.Hub.WaitCondition(t, synced, fleetv1.AppliedCondition, metav1.ConditionTrue, "")
		f.north.mustKeep(t, "faults", fmt.Sprint(edits), uid)
		f.north.waitPolls(t)
	}
	elsewhere := f.Hub.NewNamespace(t, "elsewhere")
	for name, edit := range map[string]func(*harness.Config){
		"watchFilter leaves the Cluster out": func(c *harness.Config) { c.Cache.WatchFilter = "another" },
		"namespaces leave the Cluster out":   func(c *harness.Config) { c.Cache.Namespaces = []string{elsewhere} },
		"the delivery controller is off":     func(c *harness.Config) { c.Controllers.Delivery.Enabled = false },
	} {
		t.Run(name, func(t *testing.T) {
			good := f.Config.DeepCopy()
			f.EditAccepted(t, edit)
			f.north.waitRefused(t)
			f.EditAccepted(t, func(c *harness.Config) { *c = *good })
			recovers(t)
		})
	}

	t.Log("The other controllers are off.")
	good := f.Config.DeepCopy()
	f.EditAccepted(t, func(c *harness.Config) {
		c.Controllers.Cluster.Enabled, c.Controllers.Kubeconfig.Enabled, c.Controllers.SyncedObject.Enabled = false, false, false
	})
	f.Kill()
	f.Start(t)
	edits++
	f.sync(t, "faults", note("faults", fmt.Sprint(edits)))
	f.north.waitNote(t, "faults", fmt.Sprint(edits))
	f.north.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied)
	f.EditAccepted(t, func(c *harness.Config) { *c = *good })
	recovers(t)

	t.Log("A manager starts that can list Clusters and not SyncedObjects, so its cache does not sync.")
	restore := f.forbid(t, "syncedobjects")
	f.Stop()
	f.Launch(t)
	harness.Eventually(t, func() error {
		if log := f.Log(); !strings.Contains(log, "syncedobjects") {
			return fmt.Errorf("the manager has not met the refusal:\n%s", log)
		}
		return nil
	})
	f.north.waitPoll(t, func(failure *metav1.Condition) bool { return failure != nil })
	restore()
	f.Stop()
	f.Start(t)
	recovers(t)

	t.Log("Flux's pods are replaced while the release is held, and fetch again what they had.")
	f.Hub.MergePatch(t, f.syncedObject("faults"), `{"spec": {"paused": true}}`)
	f.north.waitState(t, "faults", fleetv1.ReleaseHeld)
	f.north.catchUp(t, "faults")
	f.north.RestartFlux(t)
	f.north.mustRepair(t, "faults", "faults", fmt.Sprint(edits))
}

// forbid binds the manager to copies of its ClusterRoles that lack a resource, until restore.
func (f *fleet) forbid(t *testing.T, resource string) (restore func()) {
	var bindings rbacv1.ClusterRoleBindingList
	harness.Must(t, f.Hub.List(t.Context(), &bindings))
	for _, binding := range bindings.Items {
		if !strings.HasSuffix(binding.Name, "-"+f.Namespace) {
			continue
		}
		var role rbacv1.ClusterRole
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKey{Name: binding.RoleRef.Name}, &role))
		lesser := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: binding.Name + "-lesser"}}
		for _, rule := range role.Rules {
			if rule.Resources = slices.DeleteFunc(rule.Resources, func(name string) bool { return name == resource }); len(rule.Resources) > 0 {
				lesser.Rules = append(lesser.Rules, rule)
			}
		}
		binding.RoleRef.Name = lesser.Name
		f.Hub.MustCreate(t, lesser,
			&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: lesser.Name}, RoleRef: binding.RoleRef, Subjects: binding.Subjects})
		harness.Must(t, f.Hub.Delete(t.Context(), &binding))
	}
	return func() { f.Hub.Install(t, f.Namespace) }
}

func TestThePollIntervalReachesAJoinedCluster(t *testing.T) {
	f := ownFleet(t, world.hub)
	f.north.join(t)
	f.Edit(t, func(c *harness.Config) { c.Delivery.PollInterval.Duration = 2 * time.Second })
	f.north.waitInterval(t, "20s") // That is a tenth as often, once its long poll works.
	f.Hub.MergePatch(t, f.north.cluster(), `{"spec": {"longPoll": false, "pollInterval": "3s"}}`)
	f.north.waitInterval(t, "3s")
	f.north.waitLongPoll(t, "")
	f.north.waitGone(t, ociRepository(flux.LongPollName))
}
