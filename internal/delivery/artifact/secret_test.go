package artifact_test

import (
	"bytes"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestNoDigestConfirmsAGuessOfACopiedSecret(t *testing.T) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Data:       map[string][]byte{"pin": []byte("1234")},
	}
	type shown struct {
		digest, contentHash string
		rendered            uint64
	}
	pack := func(namespace, key string, sources ...*render.Source) (shown, []byte) {
		decision := fixture.Decide(plan.Input{
			Cluster: build.Cluster(namespace, "store-1"), Sources: sources, HashKey: []byte(key), Secrets: func(string) *corev1.Secret { return secret },
		})[0]
		packed := artifact.NewBuilder().Release(&decision.Content)
		return shown{packed.Digest, decision.Version(packed.Digest).ContentHash, decision.Rendered()}, packed.Layer()
	}
	copying := func(name string) *render.Source {
		return fixture.Source(name, fixture.WithManifests(build.ConfigMaps("1", "shared")), build.Copying("pay", ""))
	}
	for name, sources := range map[string][]*render.Source{
		"alone":                       {copying("pos")},
		"with objects that it shares": {copying("pos"), copying("till")},
	} {
		t.Run(name, func(t *testing.T) {
			hubs, layer := pack("stores", "the hub's", sources...)
			if again, _ := pack("stores", "the hub's", sources...); again != hubs {
				t.Errorf("the same inputs give %+v and %+v", hubs, again)
			}
			for _, guesser := range [][2]string{{"stores", "another"}, {"mine", "the hub's"}} {
				guess, guessedLayer := pack(guesser[0], guesser[1], sources...)
				if guess.digest == hubs.digest || guess.contentHash == hubs.contentHash || guess.rendered == hubs.rendered {
					t.Errorf("%q gets %+v, and the hub shows %+v", guesser, guess, hubs)
				}
				if !bytes.Equal(guessedLayer, layer) {
					t.Errorf("%q gets other objects", guesser)
				}
			}
		})
	}
}
