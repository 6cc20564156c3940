package config_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	configcontroller "github.com/tenderfleet/tender/internal/controllers/config"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// pod describes the manager's pod. No kubelet runs it: these tests are of what the manager reads from it and writes on it.
func (m manager) pod(t *testing.T) *corev1.Pod {
	container := corev1.Container{
		Name: manifests.Container, Image: "tender",
		VolumeMounts:           []corev1.VolumeMount{{Name: "config", MountPath: filepath.Dir(m.File)}},
		TerminationMessagePath: harness.WriteFile(t, t.TempDir(), "termination-log", nil),
	}
	for _, address := range []string{m.Config.Health.BindAddress, m.Config.Metrics.BindAddress, m.Config.Webhook.BindAddress, m.Config.Delivery.BindAddress} {
		_, port, _ := net.SplitHostPort(address)
		number, _ := strconv.Atoi(port)
		container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: int32(number)})
	}
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: manifests.ConfigMap}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name},
		Spec: corev1.PodSpec{
			ServiceAccountName: manifests.ServiceAccount, Containers: []corev1.Container{container},
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: source}}},
		},
	}
}

func (m manager) waitPod(t *testing.T, name string, check func(*corev1.Pod) bool) (pod *corev1.Pod) {
	t.Helper()
	harness.Eventually(t, func() error {
		pod = &corev1.Pod{}
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKey{Namespace: m.Namespace, Name: name}, pod))
		if !check(pod) {
			return fmt.Errorf("pod %s has labels %v and annotations %v", name, pod.Labels, pod.Annotations)
		}
		return nil
	})
	return pod
}

func TestInAPod(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	pod, former := m.pod(t), m.pod(t)
	former.Name, former.Labels = "former", map[string]string{manifests.LeaderLabel: "true"}
	m.Hub.MustCreate(t, pod, former)
	health := m.Config.Health.BindAddress

	t.Run("the termination log has the cause of an exit", func(t *testing.T) {
		m.Edit(t, func(c *harness.Config) { c.Health.BindAddress = harness.Address(t) })
		m.Launch(t)
		code := m.ExitCode()
		text, _ := os.ReadFile(pod.Spec.Containers[0].TerminationMessagePath)
		if err := contains(string(text), "health.bindAddress", "does not declare"); err != nil || code != 1 {
			t.Errorf("exit code %d: %v", code, err)
		}
	})

	m.Edit(t, func(c *harness.Config) { c.Health.BindAddress = health })
	m.Start(t)
	m.leads(t)

	t.Run("only the leader's pod has the label", func(t *testing.T) {
		labelled := func(pod *corev1.Pod) bool { return pod.Labels[manifests.LeaderLabel] == "true" }
		m.waitPod(t, former.Name, func(pod *corev1.Pod) bool { return !labelled(pod) })
		m.Hub.MergePatch(t, m.waitPod(t, m.Name, labelled), `{"metadata":{"labels":null}}`)
		if got := m.waitPod(t, m.Name, labelled); len(got.Annotations) > 0 {
			t.Errorf("a start with a current file annotated the pod: %v", got.Annotations)
		}
	})

	t.Run("an edit annotates the pod until the file follows", func(t *testing.T) {
		text := strings.Replace(m.text(t), "verbosity: 0", "verbosity: 1", 1)
		m.writeConfigMap(t, text)
		version := m.configMap(t, manifests.ConfigMap).ResourceVersion
		m.waitPod(t, m.Name, func(pod *corev1.Pod) bool { return pod.Annotations[configcontroller.RefreshAnnotation] == version+"-4" })
		m.reports(t, func(r configstatus.Replica) bool { return strings.Contains(r.Behind, "the kubelet has not refreshed") })
		if m.configz(t).Logging.Verbosity != 0 {
			t.Error("the ConfigMap was applied, though the file is the only source")
		}
		m.WriteFile(t, text)
		m.reports(t, func(r configstatus.Replica) bool { return r.Behind == "" })
	})

	t.Run("a report ends with its pod", func(t *testing.T) {
		configMap := m.configMap(t, configstatus.ConfigMap)
		harness.Must(t, configstatus.Status(configMap.Data).SetReplica(configstatus.Replica{Name: former.Name, InPod: true}))
		harness.Must(t, m.Hub.Update(t.Context(), configMap))
		m.apply(t, func(c *harness.Config) { c.Logging.Verbosity = 2 })
		if replicas := m.status(t).Replicas(); len(replicas) != 2 {
			t.Fatalf("the reports are %+v", replicas)
		}
		harness.Must(t, m.Hub.Delete(t.Context(), former))
		m.reports(t, func(configstatus.Replica) bool { return len(m.status(t).Replicas()) == 1 })
	})

	t.Run("ports that the container does not declare", func(t *testing.T) {
		for _, command := range [][]string{{"config", "plan"}, {"config", "set", "--dry-run"}} {
			wantExit(t, m.tenderctl(t, append(command, "delivery.bindAddress=:443")...), 1, "would be refused", "does not declare port 443")
		}
		t.Log("A user who may not read the pod hears it from the webhook.")
		m.RegisterWebhooks(t)
		m.Hub.Kubectl(t, "", "create", "role", "editor", "-n", m.Namespace, "--verb=get,update", "--resource=configmaps").OK(t)
		m.Hub.Kubectl(t, "", "create", "rolebinding", "editor", "-n", m.Namespace, "--role=editor", "--user=editor").OK(t)
		harness.Eventually(t, func() error {
			return contains(m.tenderctl(t, "config", "plan", "health.bindAddress=:81", "--as=editor").Stderr, "would be refused", "does not declare port 81")
		})

		report := m.apply(t, func(c *harness.Config) { c.Webhook.BindAddress = harness.Address(t) })
		harness.Must(t, contains(strings.Join(report.Warnings, "\n"), "webhook.bindAddress", "does not declare"))
		m.WriteFile(t, strings.ReplaceAll(m.text(t), m.Config.Delivery.BindAddress, harness.Address(t)))
		m.rejected(t, "delivery.bindAddress", "does not declare")
	})
}

func TestASubPathMountIsReportedAsBehind(t *testing.T) {
	t.Parallel()
	m := prepare(t)
	pod := m.pod(t)
	pod.Spec.Containers[0].VolumeMounts[0] = corev1.VolumeMount{Name: "config", MountPath: m.File, SubPath: manifests.ConfigKey}
	m.Hub.MustCreate(t, pod)
	m.Start(t)
	if report := m.leads(t); report.Behind != "" {
		t.Errorf("before any edit: %s", report.Behind)
	}

	harness.Must(t, contains(m.tenderctl(t, "config", "set", "logging.verbosity=2").Stderr, "error:", "subPath"))
	harness.Must(t, contains(m.applied(t).Behind, "is behind ConfigMap", "subPath", "mount the whole folder"))
	m.waitEvent(t, "MountBehind", "subPath")
}
