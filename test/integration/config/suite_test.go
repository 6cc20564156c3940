// Package config_test runs the real manager while its configuration changes.
package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

type manager struct{ *harness.Manager }

// prepare installs a manager and does not start it.
func prepare(t *testing.T, edits ...func(*harness.Config)) manager {
	t.Helper()
	hub := suite.Hub()
	namespace := hub.NewNamespace(t, "tender")
	hub.Install(t, namespace)
	m := manager{hub.NewManager(t, namespace, hub.NewNamespace(t, "fleet"))}
	m.Edit(t, edits...)
	return m
}

// start returns a manager whose controllers are up.
func start(t *testing.T, edits ...func(*harness.Config)) manager {
	t.Helper()
	m := prepare(t, edits...)
	m.Start(t)
	m.leads(t)
	return m
}

func (m manager) configMap(t *testing.T, name string) *corev1.ConfigMap {
	t.Helper()
	configMap := &corev1.ConfigMap{}
	harness.Must(t, client.IgnoreNotFound(m.Hub.Get(t.Context(), client.ObjectKey{Namespace: m.Namespace, Name: name}, configMap)))
	return configMap
}

func (m manager) text(t *testing.T) string {
	t.Helper()
	return m.configMap(t, manifests.ConfigMap).Data[manifests.ConfigKey]
}

// writeConfigMap changes the ConfigMap and not the file.
func (m manager) writeConfigMap(t *testing.T, text string) {
	t.Helper()
	harness.Must(t, m.tryConfigMap(t, text))
}

func (m manager) tryConfigMap(t *testing.T, text string, options ...client.UpdateOption) error {
	configMap := m.configMap(t, manifests.ConfigMap)
	configMap.Data[manifests.ConfigKey] = text
	return m.Hub.Update(t.Context(), configMap, options...)
}

func (m manager) status(t *testing.T) configstatus.Status {
	t.Helper()
	return configstatus.Of(m.configMap(t, configstatus.ConfigMap))
}

// reports waits until the manager's report is about its current file, and passes a check.
func (m manager) reports(t *testing.T, check func(configstatus.Replica) bool) (found configstatus.Replica) {
	t.Helper()
	text, err := os.ReadFile(m.File)
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		if m.Exited() {
			t.Fatalf("the manager exited with %d", m.ExitCode())
		}
		replicas := m.status(t).Replicas()
		for _, found = range replicas {
			if found.Name == m.Name && found.File == configstatus.Digest(text) && check(found) {
				return nil
			}
		}
		return fmt.Errorf("the reports are %+v", replicas)
	})
	return found
}

func (m manager) leads(t *testing.T) configstatus.Replica {
	t.Helper()
	return m.reports(t, func(r configstatus.Replica) bool {
		return r.Leader && r.State == configstatus.Applied && m.status(t).LastGood(r.Release) != ""
	})
}

func (m manager) applied(t *testing.T) configstatus.Replica {
	t.Helper()
	return m.reports(t, func(r configstatus.Replica) bool { return r.State == configstatus.Applied })
}

func (m manager) apply(t *testing.T, edit func(*harness.Config)) configstatus.Replica {
	t.Helper()
	m.Edit(t, edit)
	return m.applied(t)
}

func (m manager) rejected(t *testing.T, parts ...string) configstatus.Replica {
	t.Helper()
	report := m.reports(t, func(r configstatus.Replica) bool { return r.State == configstatus.Rejected })
	harness.Must(t, contains(report.Rejection, parts...))
	return report
}

func (m manager) configz(t *testing.T) *harness.Config {
	t.Helper()
	var text string
	harness.Eventually(t, func() (err error) { // The manager may be ready before it listens there.
		text, err = harness.Fetch("http://" + m.Config.Metrics.BindAddress + "/configz")
		return err
	})
	cfg := &harness.Config{}
	harness.Must(t, json.Unmarshal([]byte(text), cfg))
	return cfg
}

func (m manager) metric(t *testing.T, name string, labels ...string) (value float64) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		value, err = m.Metric(name, labels...)
		return err
	})
	return value
}

func (m manager) waitMetric(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := m.metric(t, name, labels...); got != want {
			return fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

// logged returns a line after the first skip bytes of the log that has each of the parts.
func (m manager) logged(skip int, parts ...string) (string, error) {
	for line := range strings.Lines(m.Log()[skip:]) {
		if contains(line, parts...) == nil {
			return line, nil
		}
	}
	return "", fmt.Errorf("no line of the log has %q", parts)
}

func (m manager) waitLog(t *testing.T, skip int, parts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		_, err := m.logged(skip, parts...)
		return err
	})
}

func (m manager) neverLogged(t *testing.T, skip int, parts ...string) {
	t.Helper()
	if line, err := m.logged(skip, parts...); err == nil {
		t.Errorf("the log has %q: %.500s", parts, line)
	}
}

func (m manager) waitEvent(t *testing.T, reason string, parts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var events corev1.EventList
		harness.Must(t, m.Hub.List(t.Context(), &events, client.InNamespace(m.Namespace)))
		for _, event := range events.Items {
			if event.InvolvedObject.Name == manifests.ConfigMap && event.Reason == reason && contains(event.Message, parts...) == nil {
				return nil
			}
		}
		return fmt.Errorf("none of %d Events is %s with %q", len(events.Items), reason, parts)
	})
}

func (m manager) tenderctl(t *testing.T, args ...string) harness.Output {
	t.Helper()
	return m.Hub.Tenderctl(t, "", append(args, "--namespace", m.Namespace)...)
}

func (m manager) newCluster(t *testing.T, namespace, name string) *fleetv1.Cluster {
	t.Helper()
	cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: fleetv1.ClusterSpec{Type: "edge"}}
	m.Hub.MustCreate(t, cluster)
	return cluster
}

// reconciled waits until the cluster controller has seen a Cluster's current generation.
func (m manager) reconciled(t *testing.T, cluster *fleetv1.Cluster) {
	t.Helper()
	m.Hub.WaitCondition(t, cluster, fleetv1.ReadyCondition, metav1.ConditionTrue, "")
}

func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in:\n%s", part, text)
		}
	}
	return nil
}
