package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/test/harness"
)

// In these tests, no name is looked up and no address is dialled but the manager's own, on loopback.

func withURL(host string) func(*harness.Config) {
	return func(c *harness.Config) { c.Delivery.URL = "https://" + host }
}

func (f *fleet) waitKeptHostnames(want string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		if got := f.waitOwnSecret(identity.SecretName).Annotations[identity.HostnamesAnnotation]; got != want {
			return fmt.Errorf("the kept names are %q, want %q", got, want)
		}
		return nil
	})
}

func (f *fleet) setKeptHostnames(names string) {
	f.Hub.Kubectl(f.t, "", "annotate", "secret", "-n", f.Namespace, identity.SecretName, "--overwrite", identity.HostnamesAnnotation+"="+names).OK(f.t)
}

func TestAnEarlierNameIsKeptUntilItIsDropped(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), withURL("old.example.com"), func(c *harness.Config) { c.LeaderElection.LeaderElect = true })
	early := f.join("early")
	early.rejoin()

	t.Log("An edit is made and undone, and another is made while the manager is down.")
	f.Edit(t, withURL("Typo.example.com:8443"))
	f.waitKeptHostnames("old.example.com,typo.example.com")
	f.Edit(t, withURL("old.example.com"))
	f.Stop()
	f.EditAccepted(t, withURL("new.example.com"))
	f.Start(t)
	f.waitKeptHostnames("old.example.com,typo.example.com,new.example.com")
	early.converge("")

	t.Log("A new leader serves the old name, and the cluster gets a new token under it.")
	standby := f.Replica(t)
	f.Stop()
	f.Manager, early.Dial = standby, standby.Config.Delivery.BindAddress
	f.Hub.MergePatch(t, early.object, `{"spec":{"token":{"generation":2}}}`)
	harness.Eventually(t, func() error {
		if err := early.Poll(); err != nil || strings.HasPrefix(early.Password, "2.") {
			return err
		}
		return fmt.Errorf("the cluster still has the token %.2s", early.Password)
	})
	early.converge("")

	t.Log("A hub that is restored from the backup serves it too.")
	backup := f.Hub.BackUpIdentityAsDocumented(t, f.Namespace)
	f.Stop()
	f.delete(f.waitOwnSecret(identity.SecretName))
	f.Start(t)
	f.waitKeptHostnames("new.example.com")
	f.Hub.Kubectl(t, "", "apply", "--server-side", "--force-conflicts", "-f", backup).OK(t)
	f.waitOpenSSLAccepts(early.Dial, "old.example.com", early.CA)
	early.converge("")

	t.Log("The running manager puts a deleted Secret back with its names.")
	f.delete(f.waitOwnSecret(identity.SecretName))
	f.waitKeptHostnames("old.example.com,typo.example.com,new.example.com")

	t.Log("The user drops every name, and mistypes another. The current one comes back.")
	f.setKeptHostnames("bücher.example.com")
	f.waitKeptHostnames("new.example.com,bücher.example.com")
	harness.Eventually(t, func() error {
		if err := early.Poll(); err == nil || !strings.Contains(err.Error(), "not old.example.com") {
			return fmt.Errorf("a poll under the dropped name gave: %w", err)
		}
		return nil
	})
	early.rejoin()
}

func TestAnEarlierIPAddressIsKeptBesideTheUsersCertificate(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	early := f.join("early")
	early.converge("")
	_, secret := ownCertificate(t, "own.example.com")
	secret.Namespace = f.Namespace
	f.Hub.MustCreate(t, secret)

	f.Edit(t, withURL("own.example.com"), func(c *harness.Config) { c.Delivery.TLSSecretName = secret.Name })
	f.waitOpenSSLAccepts(f.Config.Delivery.BindAddress, "own.example.com", secret.Data["ca.crt"])
	harness.Must(t, early.Poll())
	f.waitKeptHostnames("127.0.0.1,own.example.com")
}

func TestAFullListOfNamesLosesNoneAndSaysSo(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), withURL("hub-0.example.com"))
	early := f.join("early")
	var names []string
	for n := range identity.MaxHostnames {
		names = append(names, fmt.Sprintf("hub-%d.example.com", n))
	}
	f.setKeptHostnames(strings.Join(names, ","))

	f.EditAccepted(t, withURL("new.example.com"))
	f.wait(early.object, fleetv1.PublishedCondition, no, fleetv1.CredentialsNotWrittenReason, "drop one from the annotation "+identity.HostnamesAnnotation)
	early.Dial = f.Config.Delivery.BindAddress
	early.converge("")

	f.setKeptHostnames("hub-0.example.com")
	f.waitKeptHostnames("hub-0.example.com,new.example.com")
	f.wait(early.object, fleetv1.PublishedCondition, yes, "")
}
