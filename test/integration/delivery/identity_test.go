package delivery_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestAClusterReadsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	thief, victim := f.join("thief"), f.join("victim", "rich=true")
	f.sync("vault", build.ConfigMaps("gold", "a"), build.Selecting("rich=true"))
	victim.converge("a=gold")
	victim.waitReleases("vault:Applied")
	thief.converge("")
	digest := victim.Releases["vault"].Digest
	layer, err := victim.Pull(digest)
	harness.Must(t, err)
	blob, unknown := fmt.Sprintf("sha256:%x", sha256.Sum256(layer)), "sha256:"+strings.Repeat("0", 64)

	// Each pair is something that exists and something that does not. The answers must be alike.
	for _, pair := range [][2]string{
		{victim.Username + "/manifests/latest", f.Fleet + "/nobody/manifests/latest"},
		{victim.Username + "/blobs/" + blob, f.Fleet + "/nobody/blobs/" + unknown},
		{thief.Username + "/manifests/" + digest, thief.Username + "/manifests/" + unknown},
		{thief.Username + "/manifests/" + victim.Index, thief.Username + "/manifests/" + unknown},
		{thief.Username + "/blobs/" + blob, thief.Username + "/blobs/" + unknown},
	} {
		there, err := thief.Request(http.MethodGet, "/v2/"+pair[0])
		harness.Must(t, err)
		absent, err := thief.Request(http.MethodGet, "/v2/"+pair[1])
		harness.Must(t, err)
		if there.Status/100 != 4 || there.Status != absent.Status || string(there.Body) != string(absent.Body) {
			t.Errorf("%s: got %d %s, and %d %s", pair, there.Status, there.Body, absent.Status, absent.Body)
		}
	}
	for _, method := range []string{http.MethodPut, http.MethodDelete, http.MethodPost, http.MethodPatch} {
		if response, err := thief.Request(method, "/v2/"+thief.Username+"/manifests/latest"); response.Status != http.StatusMethodNotAllowed {
			t.Errorf("%s: got %d, %v", method, response.Status, err)
		}
	}
	if response, err := thief.Post(victim.EventsURL(), simulated.Failed("vault", digest, "forged")); response.Status != http.StatusUnauthorized {
		t.Errorf("a forged event got %d, %v", response.Status, err)
	}
	thief.Username = victim.Username
	thief.waitStatus(http.StatusUnauthorized, "tenderctl cluster join")
}

func TestTheOldTokenWorksUntilTheNewIsUsedOrItIsRevoked(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store")
	m.converge("")
	f.wait(m.object, fleetv1.ConnectedCondition, yes, "")
	copyOf := func(m *member) *member { return &member{simulated.Join(m.Credentials), m.object, f} }
	stolen := copyOf(m)

	// It is offline through two rotations, and the hub restarts.
	for _, generation := range []int{2, 3} {
		f.Hub.MergePatch(t, m.object, fmt.Sprintf(`{"spec":{"token":{"generation":%d}}}`, generation))
	}
	f.Stop()
	f.Start(t)
	stolen.waitStatus(http.StatusOK, "")
	m.converge("")
	if !strings.HasPrefix(m.Password, "3.") {
		t.Fatalf("the index did not carry the new token: the cluster has %.2s", m.Password)
	}
	m.converge("")
	stolen.waitStatus(http.StatusUnauthorized, "revoked")
	harness.Eventually(t, func() error {
		if m.waitReleases(""); m.object.Status.Delivery.TokenGeneration != 3 {
			return fmt.Errorf("the status is %+v", m.object.Status.Delivery)
		}
		return nil
	})
	f.Stop()
	f.Start(t)
	m.waitStatus(http.StatusOK, "")
	stolen.waitStatus(http.StatusUnauthorized, "revoked")

	f.Hub.MergePatch(t, m.object, `{"spec":{"token":{"generation":4,"revokeOlder":true}}}`)
	m.waitStatus(http.StatusUnauthorized, "revoked")
	if response, err := m.Post(m.EventsURL(), simulated.Succeeded("", m.Index)); response.Status != http.StatusUnauthorized {
		t.Errorf("an event under a revoked token got %d, %v", response.Status, err)
	}
	m.rejoin()

	for _, patch := range []string{`{"spec":{"token":{"generation":3}}}`, `{"spec":{"token":null}}`} {
		if output := f.Hub.Kubectl(t, "", "patch", "tcl", "store", "-n", f.Fleet, "--type=merge", "-p", patch); !strings.Contains(output.Stderr,
			"cannot be lowered") {
			t.Errorf("%s: got %+v", patch, output)
		}
	}
}

// rejoin reads the Cluster's credentials again, until they work.
func (m *member) rejoin() {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		m.Cluster = m.Hub.JoinSimulated(m.t, m.Fleet, m.object.Name)
		m.Dial = m.Config.Delivery.BindAddress
		return m.Poll()
	})
}

func TestPuttingTheIdentityBackReconnectsTheFleet(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store")
	m.converge("")
	read := func() *corev1.Secret {
		secret := &corev1.Secret{}
		harness.Eventually(t, func() error {
			return f.Hub.Get(context.Background(), client.ObjectKey{Namespace: f.Namespace, Name: identity.SecretName}, secret)
		})
		return secret
	}
	backup := read()

	f.delete(backup)
	if again := read(); string(again.Data["token.key"]) != string(backup.Data["token.key"]) {
		t.Fatal("a running hub replaced its lost identity with another")
	}

	f.Stop()
	f.Hub.MergePatch(t, backup.DeepCopy(), `{"data":{"token.key":null}}`)
	f.Start(t)
	f.wait(m.object, fleetv1.PublishedCondition, no, fleetv1.PublishFailedReason, "is damaged", "put it back")

	f.delete(backup)
	f.wait(m.object, fleetv1.PublishedCondition, yes, "")
	if err := m.Poll(); err == nil {
		t.Fatal("a hub with a new identity is trusted")
	}
	secret := read()
	secret.Data = backup.Data
	harness.Must(t, f.Hub.Update(context.Background(), secret))
	m.converge("")
}

func TestTheCopyOfTheCredentialsIsKeptAndAnothersSecretIsNot(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: "store-delivery"}, StringData: map[string]string{"mine": "1"}}
	m := &member{object: build.Cluster(f.Fleet, "store"), fleet: f}
	f.Hub.MustCreate(t, secret, m.object)
	f.wait(m.object, fleetv1.PublishedCondition, no, fleetv1.CredentialsNotWrittenReason, "store-delivery is not Tender's")
	harness.Must(t, f.Hub.Delete(context.Background(), secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion}))
	m.rejoin()
	f.Hub.MergePatch(t, secret, `{"stringData":{"password":"1.wrong"}}`)
	m.rejoin()
	f.delete(secret)
	m.rejoin()
}

func TestTheStandbyTakesOverWithTheSameDigests(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.LeaderElection.LeaderElect = true })
	m := f.join("store")
	f.sync("pos", build.ConfigMaps("${cluster.name}", "a"), build.Substituting)
	m.converge("a=store")
	m.waitReleases("pos:Applied")
	index := m.settle()

	m.Dial = f.Replica(t).Config.Delivery.BindAddress
	m.waitStatus(http.StatusServiceUnavailable, "")
	f.Stop()
	m.waitStatus(http.StatusOK, "")
	if m.keeps("a=store"); m.Index != index {
		t.Errorf("the index went from %s to %s", index, m.Index)
	}
}
