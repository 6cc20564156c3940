// Package delivery_test runs the real manager against a real API server, with
// simulated clusters on its endpoint. What real Flux then does is in test/e2e/flux.
package delivery_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

const (
	yes = metav1.ConditionTrue
	no  = metav1.ConditionFalse
)

// fleet is a manager that runs only the delivery controllers, and the namespace that it watches.
type fleet struct {
	*harness.Manager
	t *testing.T
}

func start(t *testing.T, hub *harness.APIServer, edits ...func(*harness.Config)) *fleet {
	t.Helper()
	onlyDelivery := func(c *harness.Config) {
		c.Controllers.Cluster.Enabled, c.Controllers.Kubeconfig.Enabled, c.Webhook.Enabled = false, false, false
		c.LeaderElection.LeaderElect = false
	}
	return &fleet{hub.StartManager(t, append([]func(*harness.Config){onlyDelivery}, edits...)...), t}
}

// member is a Cluster on the hub, and the simulated cluster that has joined as it.
type member struct {
	*simulated.Cluster
	object *fleetv1.Cluster
	*fleet
}

func (f *fleet) join(name string, pairs ...string) *member {
	f.t.Helper()
	cluster := build.Cluster(f.Fleet, name, pairs...)
	f.Hub.MustCreate(f.t, cluster)
	return &member{f.Hub.JoinSimulated(f.t, f.Fleet, name), cluster, f}
}

func (f *fleet) sync(name, manifests string, options ...build.Option) *fleetv1.SyncedObject {
	f.t.Helper()
	so := build.SyncedObject(f.Fleet, name, manifests, options...)
	f.Hub.MustCreate(f.t, so)
	return so
}

func (f *fleet) edit(so *fleetv1.SyncedObject, manifests string) {
	f.t.Helper()
	text, _ := json.Marshal(manifests)
	f.Hub.MergePatch(f.t, so, fmt.Sprintf(`{"spec":{"manifests":%s}}`, text))
}

func (f *fleet) wait(obj client.Object, condition string, status metav1.ConditionStatus, reason string, parts ...string) {
	f.t.Helper()
	f.Hub.WaitCondition(f.t, obj, condition, status, reason, parts...)
}

func (f *fleet) delete(obj client.Object) {
	f.t.Helper()
	harness.Must(f.t, f.Hub.Delete(context.Background(), obj))
}

func (f *fleet) waitGone(obj client.Object) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		if err := f.Hub.Get(context.Background(), client.ObjectKeyFromObject(obj), obj); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is still there, with the finalizers %v: %w", obj.GetName(), obj.GetFinalizers(), err)
		}
		return nil
	})
}

// holds lists the cluster's objects, as name=value.
func (m *member) holds() string {
	var held []string
	for _, id := range slices.Sorted(maps.Keys(m.Objects)) {
		var object struct{ Data struct{ Value string } }
		_ = json.Unmarshal([]byte(m.Objects[id].JSON), &object)
		held = append(held, id[strings.LastIndexByte(id, '/')+1:]+"="+object.Data.Value)
	}
	return strings.Join(held, " ")
}

// converge polls until the cluster has exactly the wanted objects.
func (m *member) converge(want string) {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		if err := m.Poll(); err != nil || m.holds() == want {
			return err
		}
		return fmt.Errorf("%s holds %q, want %q", m.object.Name, m.holds(), want)
	})
}

// settle polls until the cluster has the index that asks for no more reports, and returns its digest.
func (m *member) settle() string {
	m.t.Helper()
	harness.Eventually(m.t, func() error { return cmp.Or(m.Poll(), errorUnless(m.Settled(), "a release is not settled")) })
	return m.Index
}

// keeps polls once, whether the hub answers or not, and checks that nothing changed or was ever pruned.
func (m *member) keeps(want string) {
	m.t.Helper()
	if err := m.Poll(); m.holds() != want || len(m.Pruned) > 0 {
		m.t.Fatalf("%s holds %q, want %q; it pruned %v; its poll gave %v", m.object.Name, m.holds(), want, m.Pruned, err)
	}
}

// waitStatus waits until the hub answers the cluster's poll with that status, and a body that has the text.
func (m *member) waitStatus(status int, text string) {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		response, err := m.Request("GET", "/v2/"+m.Username+"/manifests/latest")
		if err == nil && (response.Status != status || !strings.Contains(string(response.Body), text)) {
			err = fmt.Errorf("got %d %s", response.Status, response.Body)
		}
		return err
	})
}

// waitReleases waits until the Cluster's status lists just these, as name:state.
func (m *member) waitReleases(want string) {
	m.t.Helper()
	harness.Eventually(m.t, func() error {
		cluster := &fleetv1.Cluster{}
		if err := m.Hub.Get(context.Background(), client.ObjectKeyFromObject(m.object), cluster); err != nil {
			return err
		}
		var got []string
		for _, release := range cluster.Status.Delivery.Releases {
			got = append(got, release.Name+":"+string(release.State))
		}
		if m.object = cluster; strings.Join(got, " ") != want {
			return fmt.Errorf("got %+v, want %s", cluster.Status.Delivery.Releases, want)
		}
		return nil
	})
}
