package dashboard

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// slowHub answers each list with the name of a Cluster that it is sent.
type slowHub struct {
	client.WithWatch
	names chan string
}

func (h slowHub) List(ctx context.Context, list client.ObjectList, _ ...client.ListOption) error {
	select {
	case name := <-h.names:
		list.(*fleetv1.ClusterList).Items = []fleetv1.Cluster{{ObjectMeta: metav1.ObjectMeta{Name: name}}}
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (slowHub) Watch(_ context.Context, _ client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if (&client.ListOptions{}).ApplyOptions(options).Raw.SendInitialEvents != nil {
		return nil, apierrors.NewBadRequest("it cannot stream a list")
	}
	return watch.NewFake(), nil
}

func TestThePageCatchesUpUntilTheHubHasListedEverythingAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := slowHub{names: make(chan string)}
		var failure error
		s := &server{ctx: t.Context(), Options: Options{Fleet: ops.Fleet{WithWatch: hub}, Ping: func(context.Context) error { return failure }}}
		s.lastProbe.Store(&outage{})
		clusters := startWatch[fleetv1.Cluster](s, &fleetv1.ClusterList{}, "Clusters", "stores", &ops.Filter{})
		want := func(kind outageKind, name string) {
			t.Helper()
			s.checkHub(t.Context())
			time.Sleep(time.Minute)
			if got := clusters.List(); s.outage().Kind != kind || len(got) != 1 || got[0].Name != name {
				t.Fatalf("got %+v and %v, want %q and %s", s.outage(), got, kind, name)
			}
		}
		hub.names <- "old"
		want("", "old")
		failure = apierrors.NewUnauthorized("expired")
		want(loggedOut, "old")
		failure = nil
		want(catchingUp, "old")
		hub.names <- "new"
		want("", "new")
	})
}
