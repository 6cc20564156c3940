//go:build linux

package kubelet_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func inManagerNamespace(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: manifests.Namespace, Name: name}
}

// leader waits until there is one pod, which is ready and leads, and its report is as wanted.
func (n *node) leader(t testing.TB, want configstatus.State) (pod *corev1.Pod, report configstatus.Replica) {
	t.Helper()
	harness.Eventually(t, func() error {
		var pods corev1.PodList
		harness.Must(t, n.List(t.Context(), &pods, client.InNamespace(manifests.Namespace), client.MatchingLabels{manifests.NameLabel: manifests.Deployment}))
		if len(pods.Items) != 1 {
			return fmt.Errorf("there are %d pods", len(pods.Items))
		}
		pod = &pods.Items[0]
		if containers := pod.Status.ContainerStatuses; pod.DeletionTimestamp != nil || len(containers) == 0 || !containers[0].Ready ||
			pod.Labels[manifests.LeaderLabel] != "true" {
			return fmt.Errorf("pod %s does not lead, or is not ready: %v", pod.Name, containers)
		}
		var status corev1.ConfigMap
		if err := n.Get(t.Context(), inManagerNamespace(configstatus.ConfigMap), &status); err != nil {
			return err
		}
		reports, file := configstatus.Of(&status).Replicas(), configstatus.Digest([]byte(n.config(t).Data[manifests.ConfigKey]))
		at := slices.IndexFunc(reports, func(r configstatus.Replica) bool { return r.Name == pod.Name && r.State == want && r.File == file })
		if at < 0 {
			return fmt.Errorf("%s does not report %s on the text %s: %+v", pod.Name, want, file, reports)
		}
		report = reports[at]
		return nil
	})
	if restarts := pod.Status.ContainerStatuses[0].RestartCount; restarts > 0 {
		t.Errorf("the container of %s has restarted %d times", pod.Name, restarts)
	}
	return pod, report
}

func (n *node) config(t testing.TB) *corev1.ConfigMap {
	t.Helper()
	configMap := &corev1.ConfigMap{}
	harness.Must(t, n.Get(t.Context(), inManagerNamespace(manifests.ConfigMap), configMap))
	return configMap
}

func (n *node) setConfig(t testing.TB, text string) {
	t.Helper()
	configMap := n.config(t)
	configMap.Data[manifests.ConfigKey] = text
	harness.Must(t, n.Update(t.Context(), configMap))
}

func (n *node) deployment(t testing.TB) *appsv1.Deployment {
	t.Helper()
	deployment := &appsv1.Deployment{}
	harness.Must(t, n.Get(t.Context(), inManagerNamespace(manifests.Deployment), deployment))
	return deployment
}

// podLog reads the file that the kubelet serves as the pod's log.
func podLog(pod *corev1.Pod) string {
	data, _ := os.ReadFile(filepath.Join("/var/log/pods", fmt.Sprintf("%s_%s_%s", pod.Namespace, pod.Name, pod.UID), manifests.Container, "0.log"))
	return string(data)
}

// inForce returns the pod's /configz without white space. The pod must serve plain HTTP metrics on that port.
func inForce(t testing.TB, port string) string {
	t.Helper()
	text, err := harness.Fetch("http://127.0.0.1:" + port + "/configz")
	harness.Must(t, err)
	return strings.Join(strings.Fields(text), "")
}

// register creates an edge Cluster. The test's clean-up deletes it with its CRD.
func (n *node) register(t testing.TB, name string) *fleetv1.Cluster {
	t.Helper()
	cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: fleetv1.ClusterSpec{Type: "edge"}}
	harness.Eventually(t, func() error { return n.Create(context.Background(), cluster) })
	return cluster
}

func wantParts(t testing.TB, text string, parts ...string) {
	t.Helper()
	if err := lacks(text, parts...); err != nil {
		t.Error(err)
	}
}

func lacks(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
	return nil
}
