//go:build linux

package kubelet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// bystander is a second pod that mounts the configuration. Nothing asks the kubelet to refresh its mount.
const bystander = `apiVersion: v1
kind: Pod
metadata: {name: bystander, namespace: ` + manifests.Namespace + `}
spec:
  containers:
    - name: pause
      image: ` + pauseImage + `
      env: [{name: UNUSED, value: "The pod policy appends to this."}]
      volumeMounts: [{name: config, mountPath: /config}]
  volumes: [{name: config, configMap: {name: ` + manifests.ConfigMap + `}}]
`

// BenchmarkEditToInForce times each edit twice: until the manager has the new
// verbosity in force, and until the kubelet, left to itself, has refreshed a mount.
// The edits are spread over two of the kubelet's rounds, so that they catch it at
// every point of one. It takes about four minutes:
//
//	go test -run '^$' -bench EditToInForce -benchtime 1x ./test/e2e/kubelet
func BenchmarkEditToInForce(b *testing.B) {
	const edits, spacing, target = 15, 10 * time.Second, 30
	n := sharedNode(b)
	n.current.tenderctl(b, n, "init").OK(b)
	pod, _ := n.leader(b, configstatus.Applied)
	n.Kubectl(b, bystander, "create", "-f", "-").OK(b)
	var other corev1.Pod
	harness.Must(b, n.Get(b.Context(), inManagerNamespace("bystander"), &other))
	mount := filepath.Join("/var/lib/kubelet/pods", string(other.UID), "volumes/kubernetes.io~configmap/config", manifests.ConfigKey)
	harness.Eventually(b, func() error { _, err := os.Stat(mount); return err })
	shipped := n.config(b).Data[manifests.ConfigKey]

	var written []time.Time
	var tender, kubelet delays
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for b.Loop() {
		for goal := len(written) + edits; len(tender) < goal || len(kubelet) < goal; <-tick.C {
			count := len(written)
			if count == 0 || count < goal && time.Since(written[count-1]) > spacing {
				written = append(written, time.Now())
				n.setConfig(b, fmt.Sprintf("# Edit %d\n%s", count+1, strings.Replace(shipped, "verbosity: 0", fmt.Sprint("verbosity: ", 1+count%2), 1)))
			} else if time.Since(written[count-1]) > 2*harness.Patience {
				b.Fatalf("of %d edits, the manager has %d and the bystander %d", count, len(tender), len(kubelet))
			}
			if len(tender) < len(written) {
				tender.catchUp(written[:strings.Count(podLog(pod), "Reloaded the configuration")])
			}
			text, _ := os.ReadFile(mount)
			mounted := 0
			_, _ = fmt.Sscanf(string(text), "# Edit %d", &mounted) // The shipped text is edit 0.
			kubelet.catchUp(written[:mounted])
		}
	}
	ratio := kubelet.mean() / tender.mean()
	b.Logf("Tender: %v\nthe kubelet: %v", tender, kubelet)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tender.mean(), "tender-s/edit")
	b.ReportMetric(kubelet.mean(), "kubelet-s/edit")
	b.ReportMetric(ratio, "times-faster")
	if ratio < target {
		b.Errorf("an edit is in force %.1f times faster than the kubelet's refresh; the target is %d", ratio, target)
	}
}

// delays records how long each edit took to arrive.
type delays []time.Duration

// catchUp records that all of these edits have arrived by now.
func (d *delays) catchUp(written []time.Time) {
	for len(*d) < len(written) {
		*d = append(*d, time.Since(written[len(*d)]).Round(time.Millisecond))
	}
}

func (d delays) mean() float64 {
	var sum time.Duration
	for _, delay := range d {
		sum += delay
	}
	return sum.Seconds() / float64(len(d))
}
