// Package flux_test runs Tender against real Flux, on a hub and two edges that all its tests share.
//
// An edge follows one hub at a time. So the tests that disturb the hub or a link run
// one after another, each with a fleet of its own, and then all the others run at
// once on one steady fleet, each with releases and labels of its own.
package flux_test

import (
	"flag"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

var world struct {
	session      *harness.Session
	hub          func() *harness.APIServer
	north, south func() *harness.Edge
	mu           sync.Mutex
	steady       *fleet
}

func TestMain(m *testing.M) {
	session := harness.NewSession()
	edge := func() *harness.Edge {
		edge := harness.StartEdge(session)
		edge.StartControllerManager(session)
		return edge
	}
	world.session, world.north, world.south = session, sync.OnceValue(edge), sync.OnceValue(edge)
	world.hub = sync.OnceValue(func() *harness.APIServer {
		hub := harness.StartHub(session)
		hub.StartControllerManager(session)
		return hub
	})
	// These tests mostly wait for polls, so more of them fit than there are cores.
	harness.Must(session, flag.Set("test.parallel", "6"))
	if m.Run() != 0 {
		session.Errorf("Some tests failed. What follows is from the processes that they share.")
	}
	session.Exit(0)
}

// steadyFleet makes a test parallel, and returns the fleet that such tests share, with both edges joined.
func steadyFleet(t *testing.T) *fleet {
	harness.Tool(t, "kubernetes", "kube-controller-manager") // Skips this test, not all, if it is missing.
	t.Parallel()
	world.mu.Lock()
	defer world.mu.Unlock()
	if world.steady == nil {
		f := &fleet{Manager: world.hub().StartManager(world.session, quickPolls)}
		f.north, f.south = f.register(world.session, "north", world.north()), f.register(world.session, "south", world.south())
		f.north.join(world.session)
		f.south.join(world.session)
		world.steady = f
	}
	return world.steady
}

// ownFleet starts a manager for one test alone, and registers the north edge with it. That has not joined yet.
func ownFleet(t *testing.T, hub func() *harness.APIServer, edits ...func(*harness.Config)) *fleet {
	harness.Tool(t, "kubernetes", "kube-controller-manager")
	world.steady = nil // It loses its edges. No parallel test is running.
	f := &fleet{Manager: hub().StartManager(t, slices.Insert(edits, 0, quickPolls)...)}
	f.north = f.register(t, "north", world.north())
	return f
}

func quickPolls(c *harness.Config) {
	c.Delivery.PollInterval.Duration, c.Delivery.LongPoll.Duration.Duration = time.Second, 2*time.Second
}

// fleet is a manager and the edges that are registered with it.
type fleet struct {
	*harness.Manager
	north, south *site
}

func (f *fleet) register(t harness.T, name string, edge *harness.Edge) *site {
	t.Helper()
	s := &site{Edge: edge, fleet: f, name: name}
	cluster := s.cluster()
	cluster.Spec.Type = "edge"
	f.Hub.MustCreate(t, cluster)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s, as the hub sees it:\n%s", name, f.tenderctl(t, "", "status", "cluster/"+name).Stdout)
			edge.Describe(t)
		}
	})
	return s
}

func (f *fleet) tenderctl(t harness.T, stdin string, args ...string) harness.Output {
	t.Helper()
	return f.Hub.Tenderctl(t, stdin, append(args, "--namespace", f.Fleet)...)
}

// sync runs `tenderctl sync` on manifests, and ends the test if that fails.
func (f *fleet) sync(t *testing.T, name, manifests string, flags ...string) *fleetv1.SyncedObject {
	t.Helper()
	f.tenderctl(t, manifests, append([]string{"sync", name, "-f", "-", "--timeout", harness.Patience.String()}, flags...)...).OK(t)
	return f.syncedObject(name)
}

// unsync waits until the connected edges have confirmed the removal. One that has stalled for a few seconds is not among them.
func (f *fleet) unsync(t *testing.T, name string) {
	t.Helper()
	f.tenderctl(t, "", "unsync", name, "--wait", "--timeout", harness.Patience.String()).OK(t)
}

func (f *fleet) syncedObject(name string) *fleetv1.SyncedObject {
	return &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: name}}
}
