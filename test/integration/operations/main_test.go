// Package operations_test covers what surrounds a rollout on a real API server: admission, authors, permissions, metrics, Events and backups.
package operations_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// fleet is a manager that runs the delivery controllers and the webhook, and the namespace that it watches.
type fleet struct {
	*harness.Manager
	t *testing.T
	// clusters poll whenever the test waits.
	clusters []*simulated.Cluster
}

func start(t *testing.T) *fleet {
	t.Helper()
	return &fleet{Manager: suite.Hub().StartManager(t, onlyDelivery), t: t}
}

func onlyDelivery(c *harness.Config) {
	c.Controllers.Cluster.Enabled, c.Controllers.Kubeconfig.Enabled, c.LeaderElection.LeaderElect = false, false, false
}

func (f *fleet) kubectl(stdin string, args ...string) harness.Output {
	f.t.Helper()
	return f.Hub.Kubectl(f.t, stdin, append(args, "--namespace", f.Fleet)...)
}

func strategyText(name, spec string) string {
	return fmt.Sprintf("apiVersion: tenderfleet.io/v1alpha1\nkind: RolloutStrategy\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func (f *fleet) applyStrategy(name, spec string) {
	f.t.Helper()
	f.kubectl(strategyText(name, spec), "apply", "-f", "-").OK(f.t)
}

func (f *fleet) join(name string, pairs ...string) *simulated.Cluster {
	f.t.Helper()
	f.Hub.MustCreate(f.t, build.Cluster(f.Fleet, name, pairs...))
	cluster := f.Hub.JoinSimulated(f.t, f.Fleet, name)
	f.clusters = append(f.clusters, cluster)
	return cluster
}

// sync creates the SyncedObject pos, with a ConfigMap of that value.
func (f *fleet) sync(value string) *fleetv1.SyncedObject {
	f.t.Helper()
	so := build.SyncedObject(f.Fleet, "pos", build.ConfigMaps(value, "pos"))
	f.Hub.MustCreate(f.t, so)
	return so
}

// edit gives the ConfigMap another value, under a strategy.
func (f *fleet) edit(so *fleetv1.SyncedObject, value, strategy string) {
	f.t.Helper()
	f.Hub.MergePatch(f.t, so, fmt.Sprintf(`{"spec": {"manifests": %q, "rolloutStrategy": %q}}`, build.ConfigMaps(value, "pos"), strategy))
}

// eventually has every cluster poll before each check.
func (f *fleet) eventually(check func() error) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		for _, cluster := range f.clusters {
			if err := cluster.Poll(); err != nil {
				return err
			}
		}
		return check()
	})
}

// waitRollout reads a SyncedObject until the RolledOut condition of its generation has that reason.
func (f *fleet) waitRollout(so *fleetv1.SyncedObject, reason string) {
	f.t.Helper()
	key := client.ObjectKeyFromObject(so)
	f.eventually(func() error {
		*so = fleetv1.SyncedObject{}
		harness.Must(f.t, f.Hub.Get(f.t.Context(), key, so))
		if !slices.ContainsFunc(so.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == fleetv1.RolledOutCondition && c.Reason == reason && c.ObservedGeneration == so.Generation
		}) {
			return fmt.Errorf("want RolledOut to have the reason %s, got %+v", reason, so.Status.Conditions)
		}
		return nil
	})
}

// waitValues waits until the clusters, in the order in which they joined, have those values in their ConfigMap.
func (f *fleet) waitValues(want string) {
	f.t.Helper()
	f.eventually(func() error { return equal(f.values(), want) })
}

func (f *fleet) values() string {
	var values []string
	for _, cluster := range f.clusters {
		for _, object := range cluster.Objects {
			var configMap struct{ Data struct{ Value string } }
			harness.Must(f.t, json.Unmarshal([]byte(object.JSON), &configMap))
			if configMap.Data.Value != "" {
				values = append(values, configMap.Data.Value)
			}
		}
	}
	return strings.Join(values, " ")
}

// waitRevisions waits until the namespace's revisions are these, each written as number:author:outcome, and returns them.
func (f *fleet) waitRevisions(want string) []fleetv1.SyncedObjectRevision {
	f.t.Helper()
	var list fleetv1.SyncedObjectRevisionList
	harness.Eventually(f.t, func() error {
		list = fleetv1.SyncedObjectRevisionList{}
		harness.Must(f.t, f.Hub.List(f.t.Context(), &list, client.InNamespace(f.Fleet)))
		var got []string
		for _, revision := range list.Items {
			got = append(got, fmt.Sprintf("%d:%s:%s", revision.Spec.Number, revision.Spec.Author, revision.Outcome()))
		}
		return equal(strings.Join(got, " "), want)
	})
	return list.Items
}

func equal(got, want string) error {
	if got != want {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	return nil
}

func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	return nil
}
