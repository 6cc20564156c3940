package delivery_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func refusedPoll(c *simulated.Cluster) error {
	response, err := c.Request(http.MethodHead, "/v2/"+c.Username+"/manifests/latest")
	return expectUnauthorized(response, err)
}

func refusedEvent(c *simulated.Cluster) error {
	return expectUnauthorized(c.Post(c.EventsURL(), simulated.Succeeded("", c.Index)))
}

func expectUnauthorized(response simulated.Response, err error) error {
	if err == nil && response.Status != http.StatusUnauthorized {
		return fmt.Errorf("the hub answered %d", response.Status)
	}
	return err
}

// waitWarningEvent waits for a warning Event about the object of that name.
func (f *fleet) waitWarningEvent(namespace, name, reason, text string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		var events corev1.EventList
		selector := client.MatchingFields{"involvedObject.name": name, "reason": reason, "type": corev1.EventTypeWarning}
		if err := f.Hub.List(f.t.Context(), &events, client.InNamespace(namespace), selector); err != nil {
			return err
		}
		for _, event := range events.Items {
			if strings.Contains(event.Message, text) {
				return nil
			}
		}
		return fmt.Errorf("the %s Events of %s are %+v", reason, name, events.Items)
	})
}

// waitTokenLeftTheIndex waits for the status that follows the first use of a new token.
func (m *member) waitTokenLeftTheIndex() {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		reader := simulated.Join(m.Credentials)
		if err := errors.Join(reader.TakeIndex(), m.Hub.Get(m.t.Context(), client.ObjectKeyFromObject(m.object), m.object)); err != nil {
			return err
		}
		return errorUnless(reader.Token == "" && m.object.Status.Delivery.Digest == reader.Index, "the status is of an index with a token")
	})
}

func TestARevokedTokenIsReportedAndAStrangersChangesNothing(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Delivery.PollInterval.Duration = time.Hour })
	for name, request := range map[string]func(*simulated.Cluster) error{"polls": refusedPoll, "reports": refusedEvent} {
		m := f.join(name)
		m.converge("")
		revoked := m.Cluster
		f.Hub.MergePatch(t, m.object, `{"spec":{"token":{"generation":2,"revokeOlder":true}}}`)
		harness.Eventually(t, func() error { return request(revoked) })
		f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.TokenRefusedReason, "is revoked", "tenderctl cluster join "+name)
		f.waitWarningEvent(f.Fleet, name, fleetv1.TokenRefusedReason, "is revoked")
		if got, err := f.Metric("tender_delivery_clusters", `connection="TokenRefused"`); got != 1 {
			t.Errorf("the metric is %v, %v", got, err)
		}

		m.rejoin()
		f.wait(m.object, fleetv1.ConnectedCondition, yes, "")
		m.waitTokenLeftTheIndex()
		f.AwaitNoWrites(t, 2*time.Second)
		stranger := simulated.Join(m.Credentials)
		stranger.Password = "2.wrong"
		m.expectNoStatusWrite(m.clusterStatusWrites(), func() error { return errors.Join(request(revoked), request(stranger)) })
	}
}

// Behind a proxy, or with the user's own certificate, a cluster still trusts a hub that was rebuilt from Git.
func TestATokenFromAnotherIdentityIsReported(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Delivery.PollInterval.Duration = time.Hour })
	m := f.join("store")
	f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.NeverConnectedReason)
	lost, err := identity.New(time.Now())
	harness.Must(t, err)
	m.Password = lost.Token(client.ObjectKeyFromObject(m.object), tokens.ID{Generation: 1})
	harness.Must(t, refusedPoll(m.Cluster))
	f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.TokenRefusedReason, "restore the Secret tender-identity")
	f.wait(m.object, fleetv1.AppliedCondition, no, fleetv1.ApplyPendingReason, "waiting for the cluster to join")

	f.Stop()
	writes := m.clusterStatusWrites()
	f.Start(t)
	m.waitStatus(http.StatusUnauthorized, "")
	m.expectNoStatusWrite(writes, func() error { return errors.Join(refusedPoll(m.Cluster), refusedEvent(m.Cluster)) })
	m.rejoin()
	f.wait(m.object, fleetv1.ConnectedCondition, yes, "")
}

func TestAnIdentityThatIsMissingAtStartIsReportedUntilItIsRestored(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Delivery.PollInterval.Duration = time.Hour })
	waiting, rejoining, upgraded := f.join("waiting"), f.join("rejoining"), f.join("upgraded")
	unjoined := build.Cluster(f.Fleet, "unjoined")
	f.Hub.MustCreate(t, unjoined)
	for _, m := range []*member{waiting, rejoining, upgraded} {
		m.converge("")
		f.wait(m.object, fleetv1.ConnectedCondition, yes, "")
	}
	expectLost := func(members ...*member) {
		t.Helper()
		for _, m := range members {
			f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.TokenRefusedReason, "no longer has the identity", "restore the Secret tender-identity")
		}
	}
	backup := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: identity.SecretName}}
	harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(backup), backup))

	f.Stop()
	// The first release of Tender recorded no identity in a status.
	withoutIdentity := client.RawPatch(types.MergePatchType, []byte(`{"status":{"delivery":{"hubIdentity":null}}}`))
	harness.Must(t, f.Hub.Status().Patch(t.Context(), upgraded.object, withoutIdentity))
	f.delete(backup)
	f.Start(t)
	expectLost(waiting, rejoining, upgraded)
	f.waitWarningEvent(f.Namespace, identity.SecretName, fleetv1.IdentityLostReason, "restore it from a backup")
	f.waitWarningEvent(f.Fleet, "waiting", fleetv1.TokenRefusedReason, "restore the Secret tender-identity")
	f.wait(unjoined, fleetv1.ConnectedCondition, no, fleetv1.NeverConnectedReason)
	if err := waiting.Poll(); err == nil || !strings.Contains(err.Error(), "x509") {
		t.Fatalf("a poll under the old CA ended with %v", err)
	}

	f.Stop()
	writes := waiting.clusterStatusWrites()
	f.Start(t)
	rejoining.rejoin()
	f.wait(rejoining.object, fleetv1.ConnectedCondition, yes, "")
	waiting.expectNoStatusWrite(writes, func() error { return nil })
	expectLost(waiting, upgraded)

	restored := &corev1.Secret{}
	harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(backup), restored))
	restored.Data = backup.Data
	harness.Must(t, f.Hub.Update(t.Context(), restored))
	expectLost(rejoining)
	for _, m := range []*member{waiting, upgraded} {
		f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.DisconnectedReason)
		m.converge("")
		f.wait(m.object, fleetv1.ConnectedCondition, yes, "")
	}
}
