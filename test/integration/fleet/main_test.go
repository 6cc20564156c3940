// Package fleet_test runs tenderctl's fleet commands against a real API server. The tests of rollouts have a manager and
// simulated clusters. In the others, a test writes the statuses that it needs. test/e2e/flux has the commands with real Flux.
package fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// fleet is one test's namespace on the hub.
type fleet struct {
	*harness.APIServer
	t         *testing.T
	namespace string
}

func newFleet(t *testing.T) fleet {
	t.Parallel()
	return fleet{APIServer: suite.Hub(), t: t, namespace: suite.Hub().NewNamespace(t, "fleet")}
}

func (f fleet) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

// cluster creates a Cluster, with labels such as "a=b,c=d".
func (f fleet) cluster(name, labelText string) *fleetv1.Cluster {
	f.t.Helper()
	cluster := &fleetv1.Cluster{ObjectMeta: f.meta(name), Spec: fleetv1.ClusterSpec{Type: "edge"}}
	var err error
	cluster.Labels, err = labels.ConvertSelectorToLabelsMap(labelText)
	harness.Must(f.t, err)
	f.MustCreate(f.t, cluster)
	return cluster
}

// report writes a Cluster's status as the hub would.
func (f fleet) report(cluster *fleetv1.Cluster, connected bool, releases ...fleetv1.ReleaseStatus) {
	f.t.Helper()
	connection := condition(cluster, fleetv1.ConnectedCondition, true, "")
	if !connected {
		connection = condition(cluster, fleetv1.ConnectedCondition, false, "not heard since noon")
	}
	cluster.Status.Conditions = []metav1.Condition{
		condition(cluster, fleetv1.ReadyCondition, true, ""), condition(cluster, fleetv1.PublishedCondition, true, ""), connection,
	}
	cluster.Status.Delivery.Releases = releases
	harness.Must(f.t, f.Status().Update(f.t.Context(), cluster))
}

func release(name string, state fleetv1.ReleaseState, message string) fleetv1.ReleaseStatus {
	return fleetv1.ReleaseStatus{Name: name, SyncedObject: name, State: state, Message: message, Revision: "sha256:0123456789abcdef"}
}

func condition(obj client.Object, conditionType string, holds bool, message string) metav1.Condition {
	c := metav1.Condition{
		Type: conditionType, Status: metav1.ConditionFalse, Reason: "Test", Message: message,
		ObservedGeneration: obj.GetGeneration(), LastTransitionTime: metav1.Now(),
	}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func (f fleet) syncedObject(name string) *fleetv1.SyncedObject {
	f.t.Helper()
	obj := &fleetv1.SyncedObject{ObjectMeta: f.meta(name)}
	harness.Must(f.t, f.Get(f.t.Context(), client.ObjectKeyFromObject(obj), obj))
	return obj
}

// run runs a command line, split at its spaces, in the namespace.
func (f fleet) run(stdin, line string, more ...string) harness.Output {
	f.t.Helper()
	return f.Tenderctl(f.t, stdin, append(append(strings.Fields(line), more...), "--namespace", f.namespace)...)
}

func (f fleet) ok(stdin, line string, more ...string) string {
	f.t.Helper()
	return f.run(stdin, line, more...).OK(f.t)
}

// refuses checks that a command line exits with 1, and that its error has each of the parts.
func (f fleet) refuses(stdin, line string, parts ...string) harness.Output {
	f.t.Helper()
	out := f.run(stdin, line)
	if out.Code != 1 {
		f.t.Errorf("%s: exit code %d:\n%s%s", line, out.Code, out.Stdout, out.Stderr)
	}
	mustHave(f.t, out.Stderr, parts...)
	return out
}

// timesOut checks that a command line gives up at its --timeout, and prints each of the parts, in which TIMEOUT stands for that.
// On a slow machine the command may give up before it has seen anything, so it is run again with more time.
func (f fleet) timesOut(line string, parts ...string) {
	f.t.Helper()
	timeout := time.Second
	harness.Eventually(f.t, func() error {
		timeout *= 2
		out := f.refuses("", line+" --timeout "+timeout.String())
		for _, part := range parts {
			if text := out.Stdout + out.Stderr; !strings.Contains(text, strings.ReplaceAll(part, "TIMEOUT", timeout.String())) {
				return fmt.Errorf("want %q in:\n%s", part, text)
			}
		}
		return nil
	})
}

// start runs a command line in the background.
func (f fleet) start(line string) *harness.Process {
	f.t.Helper()
	return harness.Start(f.t, []string{"KUBECONFIG=" + f.Kubeconfig}, harness.Binary(f.t, "tenderctl"),
		append(strings.Fields(line), "--namespace", f.namespace)...)
}

func waitPrinted(t *testing.T, process *harness.Process, part string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !strings.Contains(process.Log(), part) {
			return fmt.Errorf("want %q in:\n%s", part, process.Log())
		}
		return nil
	})
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func mustLack(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%s", part, text)
		}
	}
}

func note(name, text string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {text: %q}\n", name, text)
}
