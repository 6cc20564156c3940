package tokens_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/test/build"
)

var store = types.NamespacedName{Namespace: "stores", Name: "store"}

func createdAt(second int64) *fleetv1.Cluster {
	cluster := build.Cluster(store.Namespace, store.Name)
	cluster.UID, cluster.CreationTimestamp = types.UID(fmt.Sprint(second)), metav1.Unix(second, 0)
	return cluster
}

func TestABookOfTheDocumentedSizeFitsInASecret(t *testing.T) {
	random, book := rand.New(rand.NewPCG(1, 2)), tokens.Book{}
	for i := range 80_000 {
		book[fmt.Sprintf("store-%05d", i)] = tokens.Name{
			Version: 3, UID: fmt.Sprintf("%08x", random.Uint32()), Home: "0123456789abcdef", Current: tokens.Incarnation{Used: 1},
		}
	}
	data := book.Encode()
	if read, err := tokens.Decode(data); err != nil || !maps.Equal(read, book) || len(data) > corev1.MaxSecretSize {
		t.Errorf("%d names of %d came back from %d bytes: %v", len(read), len(book), len(data), err)
	}
	if _, err := tokens.Decode(data[:len(data)-1]); err == nil {
		t.Error("a Book that was cut off is accepted")
	}
}

func TestABackupFromBeforeANameWasReusedAcceptsTheNewMachineOnly(t *testing.T) {
	var old, restored tokens.Ledger
	old.Admit(createdAt(100), "home")
	old.Settle(store, old.Get(store), false, "home", time.Unix(150, 0))
	backup := old.Book(store.Namespace)
	old.Admit(createdAt(200), "home")
	stolen, current := tokens.ID{Generation: 1}, tokens.ID{Incarnation: old.Get(store).Current.Incarnation, Generation: 1}

	restored.Merge(store.Namespace, backup)
	restored.Admit(createdAt(300), "new home")
	for range 2 {
		if err := restored.Accept(store, stolen); !errors.Is(err, tokens.ErrDead) {
			t.Errorf("the stolen token gives %v", err)
		}
		if err := restored.Accept(store, current); err != nil {
			t.Errorf("the current token gives %v", err)
		}
		restored.Merge(store.Namespace, backup)
	}
}

func TestAClusterThatIsCreatedAgainWithinASecondGetsNewTokens(t *testing.T) {
	var ledger tokens.Ledger
	seen := map[int64]bool{}
	for i := range 3 {
		cluster := createdAt(100)
		cluster.UID = types.UID(fmt.Sprint(i))
		ledger.Admit(cluster, "home")
		seen[ledger.Get(store).Current.Incarnation] = true
	}
	if len(seen) != 3 {
		t.Errorf("the incarnations are %v", seen)
	}
}

func TestATokenThatARebuiltHubNeverSawDiesWithItsClusterToo(t *testing.T) {
	var ledger tokens.Ledger
	ledger.Admit(createdAt(2000), "home")
	ledger.Admit(createdAt(3000), "home")
	if err := ledger.Accept(store, tokens.ID{Incarnation: 1000, Generation: 1}); !errors.Is(err, tokens.ErrDead) {
		t.Errorf("the token gives %v", err)
	}
}

func TestANameThatMissesARestoreIsNewAfterAWeek(t *testing.T) {
	const day = 24 * 60 * 60
	for days, want := range map[int64]error{6: nil, 8: tokens.ErrDead} {
		var ledger tokens.Ledger
		ledger.Admit(createdAt(100), "home")
		ledger.Settle(store, ledger.Get(store), false, "new home", time.Unix(200, 0))
		ledger.Admit(createdAt(days*day), "new home")
		if err := ledger.Accept(store, tokens.ID{Generation: 1}); !errors.Is(err, want) {
			t.Errorf("after %d days, the token gives %v", days, err)
		}
	}
}
