package view_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func TestOfferedAtIsUnknownOnceTheHistoryHasLostTheOffer(t *testing.T) {
	change := func(release string, number int32, second int64) fleetv1.ReleaseChange {
		return fleetv1.ReleaseChange{Release: release, Number: number, Time: metav1.Unix(second, 0)}
	}
	cluster, release := &fleetv1.Cluster{}, fleetv1.ReleaseStatus{Name: "pos", Offered: 2}
	history := []fleetv1.ReleaseChange{change("pos", 2, 1), change("pos", 3, 2), change("pos", 2, 3), change("base", 9, 4), change("pos", 2, 5)}
	cluster.Status.Delivery.History = history
	if got := view.OfferedAt(cluster, release); !got.Equal(time.Unix(3, 0)) {
		t.Errorf("got %v, want the start of the last offer", got)
	}
	for history = history[4:]; len(history) < 20; {
		history = append(history, change("base", 9, 6))
	}
	cluster.Status.Delivery.History = history
	if got := view.OfferedAt(cluster, release); !got.IsZero() {
		t.Errorf("got %v from a history that may have dropped an earlier change", got)
	}
}

func TestAClusterThatStillRunsACanaryIsCountedForTheCanary(t *testing.T) {
	cluster := fleetv1.Cluster{}
	cluster.Status.Delivery.Releases = []fleetv1.ReleaseStatus{
		{Name: "pos", SyncedObject: "pos", State: fleetv1.ReleaseWaiting, Message: "waiting", Running: 4, RunningFrom: "pos-canary"},
	}
	clusters := []fleetv1.Cluster{cluster}
	if stable, canary := view.CountRunning("pos", clusters), view.CountRunning("pos-canary", clusters); len(stable) > 0 || canary[4] != 1 {
		t.Errorf("counted %v for pos and %v for pos-canary", stable, canary)
	}
	want := view.Offer{Release: "pos", SyncedObject: "pos-canary", Number: 4, Why: "waiting"}
	if got := view.OffersOf(&cluster, nil); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
