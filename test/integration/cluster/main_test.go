// Package cluster_test follows Clusters from registration to deletion, against a
// real API server. The tests simulate Config Connector, the providers and Secret Manager.
package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/plugins/agentmonitoring"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	isTrue  = metav1.ConditionTrue
	isFalse = metav1.ConditionFalse

	clusterInfo     = "cluster-info"
	agentMonitoring = "agent-monitoring-sa"
)

var (
	suite harness.Suite

	// google is the fake Secret Manager that all tests share. Each test uses secrets of its own.
	google = sync.OnceValue(func() *secretManager { return startSecretManager(suite.Owner()) })

	// sharedManager serves each test that neither reconfigures nor stops it. It logs
	// verbosely, so that a test can check that no level logs a key.
	sharedManager = sync.OnceValue(func() *harness.Manager {
		return suite.Hub().StartManager(suite.Owner(), withPlugins, func(c *harness.Config) {
			c.Logging.Verbosity, c.Metrics.PerCluster = 5, true
			c.Controllers.Cluster.FluentBit.RecordValues = []string{"motto"}
		})
	})

	// k3s is a second API server, whose clients have a certificate authority of their own.
	k3s = sync.OnceValue(func() *harness.APIServer {
		return harness.StartAPIServer(suite.Owner(), harness.APIServerOptions{SplitCA: true})
	})
)

func TestMain(m *testing.M) { suite.Main(m) }

// withPlugins enables each plugin, and makes it select the Clusters that have its name as a label.
func withPlugins(c *harness.Config) {
	settings := configv1.DefaultOf[agentmonitoring.Settings]()
	settings.ProjectID, settings.SecretManager.Endpoint = "acme-shops", "http://"+google().address
	raw, err := json.Marshal(settings)
	harness.Must(suite.Owner(), err)
	selector := func(label string) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{label: "on"}}
	}
	c.Plugins = map[string]configv1.Plugin{
		clusterInfo:     {Enabled: true, ClusterSelector: selector(clusterInfo), Config: runtime.RawExtension{Raw: []byte("{}")}},
		agentMonitoring: {Enabled: true, ClusterSelector: selector(agentMonitoring), Config: runtime.RawExtension{Raw: raw}},
	}
}

func withoutDelivery(c *harness.Config) {
	c.Controllers.Delivery.Enabled, c.Controllers.SyncedObject.Enabled = false, false
}

// fleet is a test's view of one namespace that a manager watches.
type fleet struct {
	*testing.T
	hub       *harness.APIServer
	manager   *harness.Manager
	namespace string
}

func fleetOf(t *testing.T, m *harness.Manager) fleet {
	return fleet{T: t, hub: m.Hub, manager: m, namespace: m.Fleet}
}

func sharedFleet(t *testing.T) fleet { return fleetOf(t, sharedManager()) }

// stoppedFleet has a manager of its own, which has not been started yet.
func stoppedFleet(t *testing.T, edits ...func(*harness.Config)) fleet {
	hub := suite.Hub()
	namespace := hub.NewNamespace(t, "tender")
	hub.Install(t, namespace)
	m := hub.NewManager(t, namespace, hub.NewNamespace(t, "fleet"))
	m.Edit(t, edits...)
	return fleetOf(t, m)
}

type option func(*fleetv1.Cluster)

func deleting(c *fleetv1.Cluster) { c.Spec.DeletionPolicy = fleetv1.DeletionPolicyDelete }
func paused(c *fleetv1.Cluster)   { c.Spec.Paused = true }

func onGKE(c *fleetv1.Cluster) {
	c.Spec.Type, c.Spec.GKE = fleetv1.ClusterTypeGKE, &fleetv1.GKESpec{ProjectID: "acme-cloud", Location: "europe-west1"}
}

func selectedBy(plugin string) option {
	return func(c *fleetv1.Cluster) { metav1.SetMetaDataLabel(&c.ObjectMeta, plugin, "on") }
}

// register creates an edge Cluster, unless an option changes its type.
func (f fleet) register(name string, options ...option) *fleetv1.Cluster {
	f.Helper()
	cluster := &fleetv1.Cluster{ObjectMeta: f.meta(name), Spec: fleetv1.ClusterSpec{Type: "edge"}}
	for _, apply := range options {
		apply(cluster)
	}
	f.hub.MustCreate(f, cluster)
	return cluster
}

func (f fleet) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f fleet) secret(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: f.meta(name)} }

func (f fleet) release(cluster, release string) *fleetv1.SyncedObject {
	return &fleetv1.SyncedObject{ObjectMeta: f.meta(fleetv1.SyncedObjectName(cluster, release))}
}

func (f fleet) condition(cluster *fleetv1.Cluster, conditionType string, status metav1.ConditionStatus, reason string, parts ...string) {
	f.Helper()
	f.hub.WaitCondition(f, cluster, conditionType, status, reason, parts...)
}

func (f fleet) ready(cluster *fleetv1.Cluster) {
	f.Helper()
	f.condition(cluster, fleetv1.ReadyCondition, isTrue, fleetv1.ReadyReason)
}

func (f fleet) notReady(cluster *fleetv1.Cluster, reason string, parts ...string) {
	f.Helper()
	f.condition(cluster, fleetv1.ReadyCondition, isFalse, reason, parts...)
}

func (f fleet) patch(obj client.Object, format string, args ...any) {
	f.Helper()
	f.hub.MergePatch(f, obj, fmt.Sprintf(format, args...))
}

func (f fleet) get(obj client.Object) error {
	return f.hub.Get(context.Background(), client.ObjectKeyFromObject(obj), obj)
}

func (f fleet) delete(obj client.Object) {
	f.Helper()
	harness.Must(f, f.hub.Delete(context.Background(), obj))
}

// await reads an object until it exists and each check holds.
func (f fleet) await(obj client.Object, checks ...func() bool) {
	f.Helper()
	harness.Eventually(f, func() error {
		if err := f.get(obj); err != nil {
			return err
		}
		if slices.ContainsFunc(checks, func(holds func() bool) bool { return !holds() }) {
			return fmt.Errorf("not as wanted: %+v", obj)
		}
		return nil
	})
}

func (f fleet) awaitGone(obj client.Object) {
	f.Helper()
	harness.Eventually(f, func() error {
		if err := f.get(obj); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is not gone: %w %+v", obj.GetName(), err, obj)
		}
		return nil
	})
}

func (f fleet) mustBeAbsent(obj client.Object) {
	f.Helper()
	if err := f.get(obj); !apierrors.IsNotFound(err) {
		f.Fatalf("%s should not exist: %v", obj.GetName(), err)
	}
}

// mustBeUntouched compares an object with the version that the test last saw.
func (f fleet) mustBeUntouched(obj client.Object) {
	f.Helper()
	before := obj.GetResourceVersion()
	if harness.Must(f, f.get(obj)); obj.GetResourceVersion() != before {
		f.Fatalf("%s was changed: %+v", obj.GetName(), obj)
	}
}

// events returns a Cluster's Events, each as "type reason: note".
func (f fleet) events(cluster *fleetv1.Cluster) (lines []string) {
	f.Helper()
	var events eventsv1.EventList
	harness.Must(f, f.hub.List(context.Background(), &events, client.InNamespace(f.namespace)))
	for _, event := range events.Items {
		if event.Regarding.UID == cluster.UID {
			lines = append(lines, fmt.Sprintf("%s %s: %s", event.Type, event.Reason, event.Note))
		}
	}
	return lines
}

func (f fleet) awaitEvent(cluster *fleetv1.Cluster, prefix string) {
	f.Helper()
	harness.Eventually(f, func() error {
		if events := f.events(cluster); !slices.ContainsFunc(events, func(line string) bool { return strings.HasPrefix(line, prefix) }) {
			return fmt.Errorf("no Event starts with %q: %q", prefix, events)
		}
		return nil
	})
}

// writes returns the manager's writes in the fleet's namespace.
func (f fleet) writes() []harness.Write {
	return slices.DeleteFunc(f.hub.Writes(f, f.manager.Namespace), func(w harness.Write) bool { return w.ObjectRef.Namespace != f.namespace })
}

// awaitIdle waits until both controllers have finished at least that many reconciles, and have nothing left to do.
func (f fleet) awaitIdle(reconciles int) {
	f.Helper()
	harness.Eventually(f, func() error {
		for _, controller := range []string{`controller="cluster"`, `controller="kubeconfig"`} {
			done, err := f.manager.Metric("controller_runtime_reconcile_total", controller)
			queued, _ := f.manager.Metric("workqueue_depth", controller)
			active, _ := f.manager.Metric("controller_runtime_active_workers", controller)
			if err != nil || int(done) < reconciles || queued+active > 0 {
				return fmt.Errorf("%s: %v reconciles, %v queued, %v active: %w", controller, done, queued, active, err)
			}
		}
		return nil
	})
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
