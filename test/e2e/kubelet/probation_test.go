//go:build linux

package kubelet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	probationConfig = "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nreload: {probation: 1h}\n"
	missingValue    = "controllers: {cluster: {fluentBit: {outputs: [{name: forward, properties: {host: '${cluster.values.site}'}}]}}}\n"
)

// startOnProbation installs Tender with probation on, and registers a Cluster that is then healthy.
func (n *node) startOnProbation(t testing.TB) *fleetv1.Cluster {
	t.Helper()
	n.current.tenderctl(t, n, "init", "--config", harness.WriteFile(t, t.TempDir(), "config.yaml", []byte(probationConfig))).OK(t)
	n.leader(t, configstatus.Applied)
	cluster := n.register(t, "store")
	n.WaitCondition(t, cluster, fleetv1.ReadyCondition, metav1.ConditionTrue, "")
	n.WaitCondition(t, cluster, fleetv1.PublishedCondition, metav1.ConditionTrue, "")
	return cluster
}

func TestAHarmfulEditIsUndoneInAPod(t *testing.T) {
	n := sharedNode(t)
	cluster := n.startOnProbation(t)
	pod, good := n.leader(t, configstatus.Applied)
	wantUndone := func() {
		t.Helper()
		var report configstatus.Replica
		pod, report = n.leader(t, configstatus.Rejected)
		if wantParts(t, report.Rejection, "was undone", "default/store"); report.Hash != good.Hash {
			t.Errorf("%s is in force, want %s", report.Hash, good.Hash)
		}
		n.WaitCondition(t, cluster, fleetv1.ReadyCondition, metav1.ConditionTrue, "")
	}

	n.setConfig(t, probationConfig+missingValue)
	wantUndone()
	n.Kubectl(t, "", "delete", "pod", pod.Name, "-n", pod.Namespace).OK(t)
	wantUndone()

	n.current.tenderctl(t, n, "config", "rollback").OK(t)
	n.leader(t, configstatus.Applied)
	harness.Eventually(t, func() error {
		var configMap corev1.ConfigMap
		harness.Must(t, n.Get(t.Context(), inManagerNamespace(history.ConfigMap), &configMap))
		revisions, _ := history.Of(&configMap).Revisions()
		if len(revisions) != 3 || revisions[1].Undone == "" || revisions[2].Hash != revisions[0].Hash || revisions[2].FieldManager == "" {
			return fmt.Errorf("the history is %+v", revisions)
		}
		return nil
	})
}

// BenchmarkEditOnProbation times an edit until it is in force, with probation on. The leader then stores a baseline before each edit.
//
//	go test -run '^$' -bench EditOnProbation -benchtime 10x ./test/e2e/kubelet
func BenchmarkEditOnProbation(b *testing.B) {
	n := sharedNode(b)
	n.startOnProbation(b)
	pod, _ := n.leader(b, configstatus.Applied)
	var taken delays
	for b.Loop() {
		time.Sleep(2 * time.Second) // Edits in quick succession would measure the kubelet's queue.
		start := time.Now()
		n.setConfig(b, fmt.Sprintf("%sclientConnection: {burst: %d}\n", probationConfig, 500+len(taken)))
		for strings.Count(podLog(pod), "Reloaded the configuration") <= len(taken) {
			if time.Sleep(5 * time.Millisecond); time.Since(start) > harness.Patience {
				b.Fatal("the edit never came into force")
			}
		}
		taken = append(taken, time.Since(start).Round(time.Millisecond))
	}
	wantParts(b, podLog(pod), "is on probation")
	b.Logf("each edit: %v", taken)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(taken.mean(), "s/edit")
	if taken.mean() > 1 {
		b.Errorf("an edit takes %.2f s to come into force; the target is 1 s", taken.mean())
	}
}
