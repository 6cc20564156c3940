package delivery_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const labThenApproval = `{stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: shops, upTo: 100%, approval: true}]}`

func encoded(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }

// payShops are two clusters, lab and a, whose release pos copies the Secret pay. A cluster is unhealthy while that has the value "wrong".
type payShops struct {
	*shops
	pay *corev1.Secret
}

func openPayShops(t *testing.T) *payShops {
	t.Helper()
	s := &payShops{shops: &shops{fleet: start(t, suite.Hub()), members: map[string]*member{}}}
	for _, name := range []string{"lab", "a"} {
		s.add(name)
		s.members[name].Unhealthy = encoded("wrong")
	}
	s.pos = s.sync("pos", version("v1"), build.Copying("pay", ""))
	s.waitRollout(fleetv1.RevisionNotRecordedReason, "once there is a Secret", "lab= a=")
	s.createPay("first", corev1.SecretTypeOpaque)
	s.waitRevisions("pos-1:Complete")
	s.waitRollout("Complete", "", runs("v1/first", "v1/first"))
	s.waitSettled()
	return s
}

func (s *payShops) createPay(value string, secretType corev1.SecretType) {
	s.pay = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Fleet, Name: "pay", Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Type:       secretType, StringData: map[string]string{"value": value, corev1.TLSCertKey: "", corev1.TLSPrivateKeyKey: ""},
	}
	s.Hub.MustCreate(s.t, s.pay)
}

func (s *payShops) setPay(value string) {
	s.Hub.MergePatch(s.t, s.pay, fmt.Sprintf(`{"stringData":{"value":%q}}`, value))
}

// runs is what [shops.running] returns if each cluster has that version and that value, given as "v1/first".
func runs(lab, a string) string {
	describe := func(has string) string {
		version, value, _ := strings.Cut(has, "/")
		return version + " pay=" + encoded(value)
	}
	return "lab=" + describe(lab) + " a=" + describe(a)
}

func (s *payShops) secretVersions() []corev1.Secret {
	var list corev1.SecretList
	harness.Must(s.t, s.Hub.List(s.t.Context(), &list, client.InNamespace(s.Fleet), client.MatchingFields{"type": fleetv1.SecretVersionType}))
	return list.Items
}

// restoreSecretVersions restarts the hub without its statuses, and with those Secret versions that the recipe for a backup selects.
func (s *payShops) restoreSecretVersions() {
	s.Kill()
	var backup corev1.SecretList
	text := s.Hub.Kubectl(s.t, "", "get", "secret", "-n", s.Fleet, "--selector", "!"+fleetv1.ComponentLabel, "-o", "json").OK(s.t)
	harness.Must(s.t, json.Unmarshal([]byte(text), &backup))
	s.Hub.Kubectl(s.t, "", "delete", "secret", "-n", s.Fleet, "--field-selector", "type="+fleetv1.SecretVersionType).OK(s.t)
	for _, secret := range backup.Items {
		if secret.Type == fleetv1.SecretVersionType {
			secret.ObjectMeta = metav1.ObjectMeta{Namespace: s.Fleet, Name: secret.Name, Labels: secret.Labels, Annotations: secret.Annotations}
			s.Hub.MustCreate(s.t, &secret)
		}
	}
	s.restart(true)
}

// waitKept waits until the hub keeps just these values, which are sorted.
func (s *payShops) waitKept(want ...string) {
	s.t.Helper()
	s.waitUntil(func() error {
		var kept []string
		for _, version := range s.secretVersions() {
			if kept = append(kept, string(version.Data["value"])); !metav1.IsControlledBy(&version, s.pos) {
				return fmt.Errorf("%s would outlast its SyncedObject", version.Name)
			}
		}
		if slices.Sort(kept); !slices.Equal(kept, want) {
			return fmt.Errorf("the hub keeps %q, want %q", kept, want)
		}
		return nil
	})
}

// tenderctl runs a command while the clusters poll, checks its outcome, and returns what it has printed.
func (s *payShops) tenderctl(command string, code int, parts ...string) string {
	s.t.Helper()
	args := append(strings.Fields(command), "--namespace", s.Fleet)
	process := harness.Start(s.t, []string{"KUBECONFIG=" + s.Hub.Kubeconfig}, harness.Binary(s.t, "tenderctl"), args...)
	s.wantSyncOutcome(process, []*member{s.members["lab"], s.members["a"]}, code, parts...)
	return process.Log()
}

func TestAWrongSecretStopsAtTheCanaryAndIsRolledBack(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labThenApproval)
	s.setPay("wrong")
	s.waitRollout("Halted", "correct the Secret pay", runs("v1/wrong", "v1/first"))
	s.waitKept("first", "wrong")

	t.Log("No other SyncedObject gets the earlier data, whatever its label.")
	version := &s.secretVersions()[0]
	s.Hub.MergePatch(t, version, fmt.Sprintf(`{"metadata":{"labels":{%q:"true"}}}`, fleetv1.SyncableLabel))
	other := s.sync("other", "", build.Copying(version.Name, "other"))
	s.wait(other, fleetv1.ReadyCondition, no, fleetv1.HeldReason, version.Name)
	s.delete(other)

	t.Log("The rollback outlasts a restore without statuses.")
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "revision 1", runs("v1/first", "v1/first"))
	s.waitRevisions("pos-1:Complete pos-2:RolledBack")
	s.restoreSecretVersions()
	s.reportAgain()
	s.waitRollout("RolledBack", "revision 1", runs("v1/first", "v1/first"))
	s.waitKept("first", "wrong")

	t.Log("A correction that is made while the manager is down starts at the first stage.")
	s.Kill()
	s.setPay("second")
	s.Start(t)
	s.reportAgain()
	s.waitRollout("AwaitingApproval", "revision 3", runs("v1/second", "v1/first"))
	s.waitKept("first", "second")
	s.request(fleetv1.ActionApprove)
	s.waitRollout("Complete", "revision 3", runs("v1/second", "v1/second"))
	s.waitKept("second")

	shown := s.Log() + s.Hub.Kubectl(t, "", "get", "tender,tsr,events", "-n", s.Fleet, "-o", "yaml").OK(t)
	// The wrong value is left out, because the simulated cluster names the text that it fails on.
	for _, value := range []string{"first", "second"} {
		if strings.Contains(shown, encoded(value)) {
			t.Errorf("%s is in the log, a revision or a status", value)
		}
	}
}

func TestACorrectedSecretEndsAHalt(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labFirst)
	s.setPay("wrong")
	s.waitRollout("Halted", "revision 2", runs("v1/wrong", "v1/first"))
	s.edit(s.pos, "# Only a comment.\n"+version("v1"))
	s.waitRollout("Halted", "revision 3", runs("v1/wrong", "v1/first"))
	s.setPay("second")
	s.waitRollout("Complete", "revision 4", runs("v1/second", "v1/second"))
}

func TestASecretThatIsCreatedAgainGoesThroughTheStagesUnlessItIsNotStaged(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labThenApproval)
	replace := func(value string, secretType corev1.SecretType) {
		s.delete(s.pay)
		s.waitRelease("a", fleetv1.ReleaseHeld, "there is no Secret")
		s.createPay(value, secretType)
	}
	approve := func(revision, lab, a string) {
		t.Helper()
		s.waitRollout("AwaitingApproval", revision, runs(lab, a))
		s.request(fleetv1.ActionApprove)
		s.waitRollout("Complete", revision, runs(lab, lab))
	}
	replace("first", corev1.SecretTypeOpaque)
	s.waitRelease("a", fleetv1.ReleaseApplied, "")
	replace("second", corev1.SecretTypeTLS)
	approve("revision 2", "v1/second", "v1/first")

	t.Log("A certificate waits for no approval, unless it is staged.")
	s.setPay("third")
	s.waitRollout("Complete", "revision 2", runs("v1/third", "v1/third"))
	s.waitKept()
	s.Hub.MergePatch(t, s.pos, `{"spec":{"secretRefs":[{"name":"pay","staged":true}]}}`)
	approve("revision 3", "v1/third", "v1/third")
	s.setPay("fourth")
	approve("revision 4", "v1/fourth", "v1/third")
}

func TestRevisionsThatWereRecordedWithoutSecretsGetThoseOfToday(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labThenApproval)
	s.waitRunning("a", 1)
	s.Kill()
	s.Hub.MergePatch(t, s.stableRevision(), `{"secrets":null}`)
	patch := client.RawPatch("application/merge-patch+json", []byte(`{"status":{"rollout":{"secrets":null,"observedSecrets":null}}}`))
	harness.Must(t, s.Hub.Status().Patch(t.Context(), s.pos, patch))
	s.delete(&s.secretVersions()[0])
	s.Start(t)
	s.waitUntil(func() error {
		if text, _ := json.Marshal(s.pos.Status.Rollout); s.pos.Status.Rollout.Secrets["pay"] == "" {
			return fmt.Errorf("the rollout is %s", text)
		}
		return nil
	})
	s.waitRevisions("pos-1:Complete")
	s.reportAgain()

	s.setPay("wrong")
	s.waitRollout("Halted", "revision 2", runs("v1/wrong", "v1/first"))
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "revision 1", runs("v1/first", "v1/first"))
}
