package delivery_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const awaitsApproval = `{stages: [{name: first, upTo: 1, approval: true}]}`

// mistypeSelector makes a revision that selects no cluster, and that no cluster is offered yet.
func (s *shops) mistypeSelector() {
	s.t.Helper()
	s.setStrategy(awaitsApproval)
	s.Hub.MergePatch(s.t, s.pos, `{"spec":{"clusterSelector":{"matchLabels":{"tier":"egde"}}}}`)
	s.waitRollout("AwaitingApproval", "", "lab=v1 shop=v1")
	for name := range s.members {
		s.waitRelease(name, fleetv1.ReleaseWaiting, "")
	}
}

func (s *shops) stableRevision() *fleetv1.SyncedObjectRevision {
	s.t.Helper()
	stable := &fleetv1.SyncedObjectRevision{}
	harness.Must(s.t, s.Hub.Get(s.t.Context(), client.ObjectKey{Namespace: s.Fleet, Name: "pos-1"}, stable))
	return stable
}

func (s *shops) restore(revision *fleetv1.SyncedObjectRevision) {
	s.t.Helper()
	revision.ObjectMeta = metav1.ObjectMeta{Namespace: revision.Namespace, Name: revision.Name, Labels: revision.Labels}
	s.Hub.MustCreate(s.t, revision)
}

func TestALostRevisionRemovesNothing(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"deleted", "deleted after an abort", "damaged"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			s := openShops(t, "lab shop", build.Selecting("tier=edge"), build.Removing)
			s.mistypeSelector()
			if fault == "deleted after an abort" {
				s.request(fleetv1.ActionAbort)
				s.waitRollout("RolledBack", "", "lab=v1 shop=v1")
			}
			stable := s.stableRevision()
			if fault == "damaged" {
				s.Kill()
				s.delete(stable)
				damaged := stable.DeepCopy()
				damaged.Spec.Content, damaged.Spec.ClusterSelector = []byte("lost"), s.pos.Spec.ClusterSelector
				s.restore(damaged)
				s.Start(t)
			} else {
				s.delete(stable)
			}
			s.waitRelease("shop", fleetv1.ReleaseHeld, "revision 1 cannot be read")
			s.staysAt("lab=v1 shop=v1")

			s.Hub.MergePatch(t, s.pos, `{"spec":{"clusterSelector":{"matchLabels":{"tier":"edge"}}}}`)
			s.waitRollout("AwaitingApproval", "revision 3", "lab=v1 shop=v1")
			for _, m := range s.members {
				m.keeps("pos=v1")
			}
		})
	}
}

func TestLosingTheRevisionsCRDRemovesNothing(t *testing.T) {
	t.Parallel()
	s := openShopsOn(t, harness.StartHub(t), "lab shop", build.Selecting("tier=edge"), build.Removing)
	s.mistypeSelector()
	crd := reconciler.CRDMetadata(fleetv1.SyncedObjectRevisionCRD)
	s.delete(crd)
	s.waitGone(crd)
	s.staysAt("lab=v1 shop=v1")
	s.Hub.MergePatch(t, s.members["shop"].object, `{"metadata":{"labels":{"replanned":"yes"}}}`)
	s.staysAt("lab=v1 shop=v1")
}

func TestARevisionThatIsLostDuringAStallRemovesNothingMore(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab shop", build.Selecting("tier=edge"), build.Removing)
	s.setStrategy(labSoaks)
	s.Hub.MergePatch(t, s.pos, `{"spec":{"clusterSelector":{"matchLabels":{"tier":"egde"}}}}`)
	s.waitRollout(fleetv1.StalledReason, "selects none of its clusters", "lab= shop=v1")
	s.delete(s.stableRevision())
	s.waitRollout(fleetv1.StalledReason, "revision 1 is missing", "lab= shop=v1")
	s.staysAt("lab= shop=v1")
}

func TestARevisionThatIsLostAfterOneClusterIsNamedRemovesNothing(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab shop", build.Removing)
	s.setStrategy(`{stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: shops, upTo: 100%, approval: true}]}`)
	s.Hub.MergePatch(t, s.pos, `{"spec":{"allClusters":null,"clusterName":"lab"}}`)
	s.waitRollout("AwaitingApproval", "", "lab=v1 shop=v1")
	s.delete(s.stableRevision())
	s.waitRelease("shop", fleetv1.ReleaseHeld, "revision 1 cannot be read")
	s.staysAt("lab=v1 shop=v1")
}
