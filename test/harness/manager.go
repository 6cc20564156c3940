package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// Config is the manager's configuration.
type Config = configv1.ControllerManagerConfiguration

// Manager is the real tender binary, under its shipped RBAC.
type Manager struct {
	*Process
	// Hub is its API server.
	Hub *APIServer
	// Namespace is the namespace that it is installed in, and Fleet is the one that it watches for Clusters.
	Namespace, Fleet string
	// Name is its POD_NAME, though there is no pod.
	Name string
	// Config is what File holds.
	Config *Config
	File   string
	// Env is added to its environment.
	Env []string
	// Program is the binary to run. If it is empty, the manager is built from the checkout.
	Program string

	kubeconfig string
	// owner is the test that created it. The process runs until that test ends, even if a subtest starts it.
	owner T
}

// StartManager installs a manager in a new namespace, creates another for it to
// watch, and starts it. The edits apply to the default configuration, changed to
// use loopback addresses, metrics over plain HTTP and faster leader election.
func (s *APIServer) StartManager(t T, edits ...func(*Config)) *Manager {
	t.Helper()
	namespace := s.NewNamespace(t, "tender")
	s.Install(t, namespace)
	m := s.NewManager(t, namespace, s.NewNamespace(t, "fleet"))
	m.Edit(t, edits...)
	m.Start(t)
	m.AwaitControllers(t)
	return m
}

// AwaitControllers waits until the controllers have started, or have failed to. To a manager, a Cluster that is created
// sooner may be one from a backup, and it leaves that cluster's releases as they are until it has heard of them.
func (m *Manager) AwaitControllers(t T) {
	t.Helper()
	Eventually(t, func() error {
		if log := m.Log(); !strings.Contains(log, "The controllers are up") && !strings.Contains(log, `"level":"error"`) {
			return errors.New("the controllers have not started")
		}
		return nil
	})
}

// NewManager prepares a manager for an installed namespace: call Edit, then
// Start. It watches the namespace fleet, or all namespaces if that is empty.
func (s *APIServer) NewManager(t T, namespace, fleet string) *Manager {
	t.Helper()
	m := &Manager{
		Hub: s, Namespace: namespace, Fleet: fleet, owner: t,
		Config: configv1.Default(), File: filepath.Join(t.TempDir(), manifests.ConfigKey),
		kubeconfig: s.ServiceAccountKubeconfig(t, namespace, manifests.ServiceAccount),
	}
	if fleet != "" {
		m.Config.Cache.Namespaces = []string{fleet}
	}
	m.Config.Metrics.Secure = false
	m.Config.LeaderElection.RetryPeriod.Duration = leaseRetryPeriod
	if testing.Testing() {
		m.Config.LeaderElection.RenewDeadline.Duration = patientRenewDeadline
		m.Config.LeaderElection.LeaseDuration.Duration = patientLeaseDuration
	}
	m.assignAddresses(t)
	m.Config.Delivery.URL = "https://" + m.Config.Delivery.BindAddress
	return m
}

func (m *Manager) assignAddresses(t T) {
	c := m.Config
	c.Health.BindAddress, c.Metrics.BindAddress = Address(t), Address(t)
	c.Webhook.BindAddress, c.Delivery.BindAddress = Address(t), Address(t)
	m.Name = "tender-" + strings.TrimPrefix(c.Health.BindAddress, "127.0.0.1:")
}

// Replica starts a second process of the same installation, on addresses and a file of its own.
func (m *Manager) Replica(t T) *Manager {
	t.Helper()
	replica := *m
	replica.owner = t
	replica.Config, replica.File = m.Config.DeepCopy(), filepath.Join(t.TempDir(), manifests.ConfigKey)
	replica.Config.LeaderElection.RetryPeriod.Duration = min(m.Config.LeaderElection.RetryPeriod.Duration, leaseRetryPeriod)
	replica.assignAddresses(t)
	replica.WriteFile(t, replica.text(t))
	replica.accept(t, replica.text(t)) // Its addresses would look like an edit when it takes the lease.
	replica.Start(t)
	return &replica
}

// Edit changes the configuration in the ConfigMap and in the file, as a user and the kubelet would.
func (m *Manager) Edit(t T, edits ...func(*Config)) {
	t.Helper()
	for _, edit := range edits {
		edit(m.Config)
	}
	m.SetText(t, m.text(t))
}

// EditAccepted is Edit for a test that goes on to harm its clusters. It exempts the edit from probation, as `config set --accept` does.
func (m *Manager) EditAccepted(t T, edits ...func(*Config)) {
	t.Helper()
	for _, edit := range edits {
		edit(m.Config)
	}
	m.accept(t, m.text(t))
	m.SetText(t, m.text(t))
}

func (m *Manager) accept(t T, text string) {
	t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: manifests.ConfigMap}}
	patch := client.MergeFrom(configMap.DeepCopy())
	configMap.Annotations = map[string]string{configstatus.AcceptedAnnotation: configstatus.Digest([]byte(text))}
	Must(t, m.Hub.Patch(context.Background(), configMap, patch))
}

func (m *Manager) text(t T) string {
	text, err := yaml.Marshal(m.Config)
	Must(t, err)
	return string(text)
}

// SetText is like Edit, but takes the configuration's text, which may be invalid.
func (m *Manager) SetText(t T, text string) {
	t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: manifests.ConfigMap}}
	patch := client.MergeFrom(configMap.DeepCopy())
	configMap.Data = map[string]string{manifests.ConfigKey: text}
	Must(t, m.Hub.Patch(context.Background(), configMap, patch))
	m.WriteFile(t, text)
}

// WriteFile replaces the configuration file, and leaves the ConfigMap as it is.
func (m *Manager) WriteFile(t T, text string) {
	t.Helper()
	WriteFile(t, filepath.Dir(m.File), filepath.Base(m.File), []byte(text))
}

// Launch starts the process and does not wait for it.
func (m *Manager) Launch(t T) {
	t.Helper()
	env := append([]string{"POD_NAMESPACE=" + m.Namespace, "POD_NAME=" + m.Name}, m.Env...)
	program := m.Program
	if program == "" {
		program = Binary(t, "tender")
	}
	m.Process = Start(m.owner, env, program, "--config="+m.File, "--kubeconfig="+m.kubeconfig)
}

// Start starts the process, at first or after Stop or Kill, and waits until it is ready.
func (m *Manager) Start(t T) {
	t.Helper()
	m.Launch(t)
	Eventually(t, func() error {
		if m.Exited() {
			t.Fatalf("the manager exited with %d", m.ExitCode())
		}
		_, err := Fetch("http://" + m.Config.Health.BindAddress + "/readyz")
		return err
	})
}

// Metric returns the sum of a metric's samples that have each of the labels, written as name="value".
func (m *Manager) Metric(name string, labels ...string) (float64, error) {
	text, err := Fetch("http://" + m.Config.Metrics.BindAddress + "/metrics")
	if err != nil {
		return 0, err
	}
	sum, found := 0.0, false
	for line := range strings.Lines(text) {
		matches := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if matches {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			if err != nil {
				return 0, err
			}
			sum, found = sum+value, true
		}
	}
	if !found {
		return 0, fmt.Errorf("there is no metric %s%v", name, labels)
	}
	return sum, nil
}

// Fetch returns the body of a URL that answers 200.
func Fetch(url string) (string, error) {
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
