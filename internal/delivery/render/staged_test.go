package render_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
)

func secretWith(namespace, name, value string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Data:       map[string][]byte{"pin": []byte(value)},
	}
}

func TestASecretsHashCannotBeMadeWithoutTheKeyOrUnderAnotherName(t *testing.T) {
	key, hashes := []byte("the hub's"), map[string]bool{}
	for _, hash := range []string{
		render.HashSecret(key, "pos", secretWith("stores", "pay", "1234")),
		render.HashSecret(key, "pos", secretWith("stores", "pay", "1235")),
		render.HashSecret(key, "pos", secretWith("stores", "guess", "1234")),
		render.HashSecret(key, "pos", secretWith("mine", "pay", "1234")),
		render.HashSecret(key, "guess", secretWith("stores", "pay", "1234")),
		render.HashSecret(nil, "pos", secretWith("stores", "pay", "1234")),
	} {
		if hashes[hash] {
			t.Errorf("case %d has the hash of an earlier one", len(hashes))
		}
		hashes[hash] = true
	}
}

func TestARevisionRendersOnlyItsOwnSecretVersion(t *testing.T) {
	live := render.Parse(build.SyncedObject("stores", "pos", "", build.Copying("pay", "")))
	secrets := map[string]*corev1.Secret{"pay": secretWith("stores", "pay", "new")}
	for hash, owner := range map[string]string{"own": "pos", "foreign": "other"} {
		secrets[fleetv1.SecretVersionName(hash)] = render.SecretVersion(secretWith("stores", "pay", "old"), owner, hash)
	}
	for hash, want := range map[string]string{"own": `"pin":"b2xk"`, "foreign": "is missing", "lost": "is missing", "": "has no data"} {
		source := live.WithSecrets(fleetv1.SecretHashes{"pay": hash})
		objects, _, err := source.Render(build.Cluster("stores", "a"), func(name string) *corev1.Secret { return secrets[name] }, nil)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && !strings.Contains(string(objects[0].JSON), want) {
			t.Errorf("%q: want %s, got %v and %v", hash, want, objects, err)
		}
		if source.ContentHash() == live.ContentHash() || source.SpecHash() != live.SpecHash() {
			t.Errorf("%q: the data must change the content's hash, and not the spec's", hash)
		}
	}
}

func TestASecretWithAPlaceholderCannotBeStaged(t *testing.T) {
	so := build.SyncedObject("stores", "pos", "", build.Copying("pay-${cluster.name}", "pay"))
	so.Spec.SecretRefs[0].Staged = new(true)
	if err := render.Validate(so); err == nil || !strings.Contains(err.Error(), "leave out staged") {
		t.Errorf("got %v", err)
	}
}
