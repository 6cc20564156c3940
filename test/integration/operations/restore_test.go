package operations_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAHaltedRolloutIsStillHaltedAfterTheDocumentedRestore(t *testing.T) {
	t.Parallel()
	old := start(t)
	old.RegisterWebhooks(t)
	old.join("lab-good", "ring=lab")
	bad := old.join("lab-bad", "ring=lab")
	old.join("shop")
	old.applyStrategy("default", labFirst)
	apply := func(user, value string) {
		text := fmt.Sprintf("{apiVersion: tenderfleet.io/v1alpha1, kind: SyncedObject, metadata: {name: pos}, spec: {allClusters: true, manifests: %q}}",
			build.ConfigMaps(value, "pos"))
		old.as(user, "---\n"+text, "apply", "-f", "-").OK(t)
	}
	so := build.SyncedObject(old.Fleet, "pos", "")
	apply("alice", "1")
	old.waitRollout(so, "Complete")
	old.waitValues("1 1 1")

	// One cluster of the first stage takes the revision before the other fails on it.
	all := old.clusters
	old.clusters = all[:1]
	apply("bob", "2")
	old.waitValues("2")
	old.clusters, bad.Failure = all, "the till does not start"
	old.waitRollout(so, "Halted")
	const history = "1:alice:Complete 2:bob:Halted"
	old.waitRevisions(history)
	refused := old.Hub.Request(t, old.Fleet, fleetv1.RolloutRequestSpec{SyncedObject: "pos", Action: fleetv1.ActionPromote, Revision: 2, Strategy: "other"})
	old.kubectl("", "wait", "trr/"+refused.Name, `--for=jsonpath={.metadata.labels.tenderfleet\.io/outcome}=Refused`,
		"--timeout="+harness.Patience.String()).OK(t)
	identityFile, fleetFile := old.Hub.BackUpIdentityAsDocumented(t, old.Namespace), old.Hub.BackUpAsDocumented(t, old.Fleet)
	before := old.values()
	old.Kill()

	hub := harness.StartHub(t)
	hub.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: old.Namespace}})
	hub.Install(t, old.Namespace)
	f := &fleet{Manager: hub.NewManager(t, old.Namespace, old.Fleet), t: t}
	f.Edit(t, onlyDelivery, func(c *harness.Config) { c.Delivery, c.Controllers.Delivery.Enabled = old.Config.Delivery, false })
	f.Start(t)
	hub.RestoreAsDocumented(t, f.Fleet, identityFile, fleetFile)
	f.waitRollout(so, fleetv1.DeliveryDisabledReason)
	f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = true })
	f.waitRollout(so, "Halted")

	// Until the hub knows what each cluster has, and after that too, every poll must leave the clusters as they are.
	f.clusters = all
	f.eventually(func() error {
		harness.Must(t, equal(f.values(), before))
		for _, cluster := range f.clusters {
			harness.Must(t, cluster.Repeat())
		}
		return equal(f.kubectl("", "get", "tcl/lab-good", "tcl/shop", "-o", "jsonpath={.items[*].status.delivery.releases[0].running}").OK(t), "2 1")
	})
	f.waitRollout(so, "Halted")
	harness.Must(t, equal(f.values(), before))
	harness.Eventually(t, func() error {
		for _, revision := range f.waitRevisions(history) {
			if !metav1.IsControlledBy(&revision, so) {
				return fmt.Errorf("%s is not adopted", client.ObjectKeyFromObject(&revision))
			}
		}
		return nil
	})

	f.eventually(func() error {
		const answer = "jsonpath={.status.message}, for {.metadata.ownerReferences[0].name}"
		return equal(f.kubectl("", "get", "trr/"+refused.Name, "-o", answer).OK(t), "it was restored from a backup, for pos")
	})

	// The restored content is usable.
	bad.Failure = ""
	f.Hub.Steer(t, so, fleetv1.ActionAbort)
	f.waitValues("1 1 1")
}
