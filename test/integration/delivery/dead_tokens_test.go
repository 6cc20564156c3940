package delivery_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func (f *fleet) tenderctl(words string) harness.Output {
	f.t.Helper()
	return f.Hub.Tenderctl(f.t, "", append(strings.Fields(words), "--namespace", f.Fleet, "--timeout", harness.Patience.String())...)
}

func (f *fleet) tenderctlRefuses(words, text string) {
	f.t.Helper()
	if out := f.tenderctl(words); out.Code == 0 || !strings.Contains(out.Stderr, text) {
		f.t.Fatalf("%s: want a refusal with %q, got %+v", words, text, out)
	}
}

func (f *fleet) bookSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "tender-tokens." + f.Fleet}}
}

// waitStored waits until what the hub has stored about the member's name is as wanted.
func (m *member) waitStored(wanted func(tokens.Name) bool) {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		secret := m.bookSecret()
		if err := m.Hub.Get(m.t.Context(), client.ObjectKeyFromObject(secret), secret); err != nil {
			return err
		}
		book, err := tokens.Decode(secret.Data["names.json.gz"])
		if name := book[m.object.Name]; err == nil && (!name.HeldBy(m.object) || !wanted(name)) {
			err = fmt.Errorf("the hub has stored %+v", name)
		}
		return err
	})
}

func isUsed(name tokens.Name) bool { return name.Current.Used > 0 && name.Home != "" }

// recreate deletes the member's Cluster, and creates another of its name. The simulated cluster keeps its token.
func (m *member) recreate(generation int64) {
	m.t.Helper()
	m.delete(m.object)
	m.create(generation)
}

func (m *member) create(generation int64) {
	m.t.Helper()
	m.object = build.Cluster(m.Fleet, m.object.Name)
	m.object.Spec.Token.Generation = generation
	m.Hub.MustCreate(m.t, m.object)
}

// refuses checks that a machine can neither pull nor report, from the moment that the hub has published the current Cluster's index.
func (m *member) refuses(machine *simulated.Cluster) {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		response, err := machine.Request(http.MethodHead, "/v2/"+machine.Username+"/manifests/latest")
		if response.Status == http.StatusOK && m.isPublished() {
			if again, _ := machine.Request(http.MethodHead, "/v2/"+machine.Username+"/manifests/latest"); again.Status == http.StatusOK {
				m.t.Fatal("the hub serves a token that should be dead")
			}
		}
		return expectUnauthorized(response, err)
	})
	harness.Must(m.t, refusedEvent(machine))
}

func (m *member) isPublished() bool {
	cluster := &fleetv1.Cluster{}
	return m.Hub.Get(m.t.Context(), client.ObjectKeyFromObject(m.object), cluster) == nil && cluster.Status.Delivery.Digest != ""
}

func TestTokensDieWithTheirCluster(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	f.sync("pos", version("v1"))
	stolen, unseen := f.join("stolen"), f.join("unseen")
	stolen.converge("pos=v1")
	unseen.converge("pos=v1")
	unseen.waitStored(isUsed)

	t.Log("The new Cluster has a higher generation, with which the thief would be handed its token.")
	thief := stolen.Cluster
	f.Hub.MergePatch(t, stolen.object, `{"spec":{"token":{"generation":2,"revokeOlder":true}}}`)
	stolen.recreate(3)
	f.wait(stolen.object, fleetv1.PublishedCondition, yes, "")
	stolen.refuses(thief)
	f.wait(stolen.object, fleetv1.ConnectedCondition, no, fleetv1.TokenRefusedReason, "earlier Cluster of this name")
	f.tenderctlRefuses("cluster readmit stolen", "was revoked")
	f.Hub.MergePatch(t, stolen.object, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, fleetv1.ReadmitAnnotation, stolen.object.UID))
	if joined := f.tenderctl("cluster join stolen").OK(t); strings.Contains(joined, thief.Password) {
		t.Fatal("cluster join prints the dead token")
	}
	stolen.rejoin()
	stolen.converge("pos=v1")
	stolen.waitReleases("pos:Applied")
	stolen.waitStored(isUsed)

	t.Log("No manager sees the next deletion.")
	f.Kill()
	unseen.recreate(1)
	f.Start(t)
	unseen.refuses(unseen.Cluster)
	stolen.refuses(thief)
	harness.Eventually(t, stolen.Poll)

	t.Log("It was a mistake, and is made twice.")
	unseen.recreate(1)
	f.tenderctlRefuses("cluster readmit --all", "stolen is not readmitted")
	harness.Eventually(t, unseen.Repeat)
	f.wait(unseen.object, fleetv1.ConnectedCondition, yes, "")
	f.tenderctl("cluster readmit unseen").OK(t)
	f.join("new")
	f.tenderctlRefuses("cluster readmit new", "no earlier Cluster")
}

func TestAReadmissionReturnsToTheTokenThatWasInUse(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store")
	m.converge("")
	replaced := simulated.Join(m.Credentials)
	f.Hub.MergePatch(t, m.object, `{"spec":{"token":{"generation":2}}}`)
	harness.Eventually(t, func() error {
		return errorUnless(m.Poll() == nil && m.Password != replaced.Password, "the token is not rotated")
	})
	m.converge("")

	m.recreate(1)
	f.wait(m.object, fleetv1.PublishedCondition, yes, "")
	ofTheNewCluster := f.Hub.JoinSimulated(t, f.Fleet, "store")
	f.tenderctl("cluster readmit store").OK(t)
	harness.Eventually(t, m.Poll)
	m.refuses(replaced)
	m.refuses(ofTheNewCluster)
}

func errorUnless(holds bool, text string) error {
	if holds {
		return nil
	}
	return fmt.Errorf("%s", text)
}

func TestARevocationStandsWhateverTheSpecSaysLater(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store")
	m.converge("")
	f.Hub.MergePatch(t, m.object, `{"spec":{"token":{"generation":2,"revokeOlder":true}}}`)
	f.Hub.MergePatch(t, m.object, `{"spec":{"token":{"generation":3,"revokeOlder":false}}}`)
	m.waitStored(func(name tokens.Name) bool { return name.Current.RevokedBelow == 2 })
	m.refuses(m.Cluster)
	f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.TokenRefusedReason, "is revoked")
	m.rejoin()
}

func TestARestoredFleetKeepsItsTokensAndItsDeadOnes(t *testing.T) {
	t.Parallel()
	f := start(t, suite.HubWithControllerManager(t))
	kept, reused, retired, revoked := f.join("kept"), f.join("reused"), f.join("retired"), f.join("revoked")
	all := []*member{kept, reused, retired, revoked}
	for _, m := range all {
		m.converge("")
	}
	thief := reused.Cluster
	reused.recreate(1)
	reused.refuses(thief)
	reused.rejoin()
	reused.waitStored(isUsed)
	f.delete(retired.object)
	retired.waitStored(func(name tokens.Name) bool { return name.Deleted })
	f.Hub.MergePatch(t, revoked.object, `{"spec":{"token":{"generation":2,"revokeOlder":true}}}`)
	revoked.waitStored(func(name tokens.Name) bool { return name.Current.RevokedBelow == 2 })
	backup := f.Hub.BackUpIdentityAsDocumented(t, f.Namespace)

	t.Log("The namespace is deleted, and comes back from Git.")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Fleet}}
	restore := func(whileItIsGone func()) {
		f.delete(namespace)
		f.waitGone(namespace)
		whileItIsGone()
		f.Hub.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Fleet}})
		for _, m := range all {
			m.create(1)
		}
		for _, m := range all {
			m.waitStored(func(tokens.Name) bool { return true })
		}
		harness.Eventually(t, kept.Poll)
	}
	restore(func() {})
	harness.Eventually(t, reused.Poll)
	reused.refuses(thief)
	retired.refuses(retired.Cluster)
	revoked.refuses(revoked.Cluster)
	f.wait(revoked.object, fleetv1.PublishedCondition, no, fleetv1.CredentialsNotWrittenReason, "set spec.token.generation to 2")

	t.Log("The hub is rebuilt from its identity and Git. A report, as from a cluster that pulls from a registry, shows which token is the newest.")
	restore(func() {
		f.Kill()
		f.delete(f.bookSecret())
		f.Start(t)
	})
	harness.Eventually(t, reused.Repeat)
	reused.refuses(thief)

	t.Log("The rest of the backup comes late.")
	f.Hub.Kubectl(t, "", "apply", "--server-side", "--force-conflicts", "-f", backup).OK(t)
	for _, m := range []*member{retired, revoked} {
		m.waitStatus(http.StatusUnauthorized, "")
	}
	harness.Must(t, kept.Poll())
	harness.Must(t, reused.Poll())
}
