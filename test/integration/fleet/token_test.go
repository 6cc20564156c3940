package fleet_test

import (
	"net/http"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestRotateToken(t *testing.T) {
	f := newFleet(t)
	one, two, fromGit := f.cluster("one", ""), f.cluster("two", ""), f.cluster("from-git", "kustomize.toolkit.fluxcd.io/name=fleet")
	check := func(cluster *fleetv1.Cluster, want fleetv1.Token) {
		t.Helper()
		var got fleetv1.Cluster
		if harness.Must(t, f.Get(t.Context(), client.ObjectKeyFromObject(cluster), &got)); got.Spec.Token != want {
			t.Errorf("%s: want %+v, got %+v", cluster.Name, want, got.Spec.Token)
		}
		*cluster = got
	}

	out := f.refuses("", "cluster rotate-token --all", "from-git keeps its token: Flux owns")
	mustHave(t, out.Stdout, "--- a/from-git.yaml\n", "-    generation: 1\n+    generation: 2\n", "one has token 2.", "two has token 2.")
	check(fromGit, fleetv1.Token{Generation: 1})
	check(two, fleetv1.Token{Generation: 2})

	mustHave(t, f.ok("", "cluster rotate-token one --revoke"), "tenderctl cluster join -n "+f.namespace+" one")
	f.refuses("", "cluster rotate-token one", "has not joined since its older tokens were revoked")
	check(one, fleetv1.Token{Generation: 3, RevokeOlder: true})

	one.Status.Delivery.TokenGeneration = 3
	harness.Must(t, f.Status().Update(t.Context(), one))
	f.ok("", "cluster rotate-token one")
	check(one, fleetv1.Token{Generation: 4})
}

func TestARotationDoesNotUndoARevocationThatOvertakesIt(t *testing.T) {
	f := newFleet(t)
	stolen := f.cluster("stolen", "")
	f.mustBeOvertaken("", "cluster rotate-token --all", http.MethodPatch, func() { f.ok("", "cluster rotate-token stolen --revoke") })
	harness.Must(t, f.Get(t.Context(), client.ObjectKeyFromObject(stolen), stolen))
	if want := (fleetv1.Token{Generation: 2, RevokeOlder: true}); stolen.Spec.Token != want {
		t.Errorf("the token is %+v", stolen.Spec.Token)
	}
}
