//go:build linux

package kubelet_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// replaceInPlace lets a rollout happen on one node whose pods share its ports.
func (n *node) replaceInPlace(t *testing.T) {
	n.MergePatch(t, n.deployment(t), `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}`)
}

// digests clears each Cluster's delivery status and returns the digests that the running manager then writes, so that an old status is never
// read.
func (n *node) digests(t *testing.T, releases int, clusters ...*fleetv1.Cluster) string {
	t.Helper()
	var digests []string
	for _, cluster := range clusters {
		n.WaitCondition(t, cluster, "Published", "True", "")
		harness.Must(t, n.Status().Patch(t.Context(), cluster, client.RawPatch(types.MergePatchType, []byte(`{"status":{"delivery":null}}`))))
		harness.Eventually(t, func() error {
			var live fleetv1.Cluster
			harness.Must(t, n.Get(t.Context(), client.ObjectKeyFromObject(cluster), &live))
			if delivery := live.Status.Delivery; delivery.Digest == "" || len(delivery.Releases) != releases {
				return fmt.Errorf("the delivery of %s is %+v", cluster.Name, delivery)
			}
			digests = append(digests, live.Status.Delivery.Digest)
			return nil
		})
	}
	return strings.Join(digests, " ")
}

func TestUpgradeFromV1alpha1AndBack(t *testing.T) {
	n := sharedNode(t)
	n.Kubectl(t, "", "create", "-f", n.current.file("crds.yaml"), "-f", n.current.file("config.yaml")).OK(t)
	n.setConfig(t, legacyConfig)
	n.Kubectl(t, "", "create", "-f", n.current.file("manager.yaml")).OK(t)
	n.replaceInPlace(t)
	n.Kubectl(t, "", "patch", "service", manifests.DeliveryService, "-n", manifests.Namespace, "-p", `{"spec":{"type":"LoadBalancer"}}`).OK(t)
	clusters := []*fleetv1.Cluster{n.register(t, "store-1"), n.register(t, "store-2")}
	n.current.tenderctl(t, n, "sync", "pos", "--all", "-f", harness.WriteFile(t, t.TempDir(), "pos.yaml",
		[]byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: pos, namespace: default}\n"))).OK(t)

	running := func(want release, values ...string) (digests string) {
		t.Helper()
		if _, report := n.leader(t, configstatus.Applied); report.Release != want.version {
			t.Fatalf("the pod runs %s, not %s", report.Release, want.version)
		}
		wantParts(t, inForce(t, "8443"), append(values, legacyValues()...)...)
		var service corev1.Service
		if harness.Must(t, n.Get(t.Context(), inManagerNamespace(manifests.DeliveryService), &service)); service.Spec.Type != corev1.ServiceTypeLoadBalancer {
			t.Errorf("the Service's type is %s", service.Spec.Type)
		}
		return n.digests(t, 2, clusters...) // Fluent Bit's release, and pos.
	}
	before := running(n.current, `"syncTimeout":"2m`)

	wantParts(t, n.next.tenderctl(t, n, "upgrade", "plan").OK(t), "Upgrade: v0.1.0 -> v0.2.0", n.next.image(),
		"-apiVersion: config.tenderfleet.io/v1alpha1", "+apiVersion: config.tenderfleet.io/v1beta1", "+  shards: 4", "+  syncPeriod: 7h")
	// The running release's webhook has to let the new field through.
	n.next.tenderctl(t, n, "upgrade", "apply").OK(t)
	wantParts(t, n.config(t).Data[manifests.ConfigKey], "config.tenderfleet.io/v1beta1", "syncPeriod: 7h")
	if after := running(n.next, `"syncTimeout":"3m`, `"shards":4`); after != before {
		t.Errorf("the upgrade changed the digests from %s to %s", before, after)
	}

	wantParts(t, n.current.tenderctl(t, n, "upgrade", "apply").Stderr, "Downgrade: v0.2.0 -> v0.1.0")
	if got := n.config(t).Data[manifests.ConfigKey]; got != legacyConfig {
		t.Errorf("the text is now:\n%s", got)
	}
	if after := running(n.current, `"syncTimeout":"2m`); after != before {
		t.Errorf("the downgrade changed the digests from %s to %s", before, after)
	}
}

func TestInitSaysWhyThePodIsNotReady(t *testing.T) {
	n := sharedNode(t)
	wantFailure := func(args []string, parts ...string) {
		t.Helper()
		harness.Eventually(t, func() error {
			out := n.current.tenderctl(t, n, append([]string{"init", "--timeout=3s"}, args...)...)
			if out.Code == 0 {
				t.Fatalf("init succeeded:\n%s", out.Stderr)
			}
			_, failure, _ := strings.Cut(out.Stderr, "error:")
			return lacks(failure, parts...)
		})
	}
	config := harness.WriteFile(t, t.TempDir(), "config.yaml",
		[]byte("apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nwebhook: {certDir: /nowhere}\n"))
	wantFailure([]string{"--config", config, "--image", repository + ":absent"}, "cannot start (ErrImageNeverPull)", repository+":absent")
	n.replaceInPlace(t)
	wantFailure([]string{"--image", n.current.image()}, "exited with 1", "/nowhere")
}

func TestTheReleaseIsWholeAndPinned(t *testing.T) {
	n := sharedNode(t)
	sums := harness.Run(t, nil, "", "env", "--chdir="+n.next.file(""), "sha256sum", "--check", "checksums.txt").OK(t)
	wantParts(t, sums, "crds.yaml: OK", "config.yaml: OK", "manager.yaml: OK", "components.yaml: OK", "config.schema.json: OK",
		"tenderctl-linux-"+runtime.GOARCH+": OK")
	wantParts(t, n.next.tenderctl(t, n, "version").OK(t), nextVersion)
	for _, name := range []string{"manager.yaml", "components.yaml"} {
		data, err := os.ReadFile(n.next.file(name))
		text := string(data)
		if harness.Must(t, errors.Join(err, lacks(text, "image: "+n.next.image(), "version: "+nextVersion))); strings.Contains(text,
			manifests.PlaceholderVersion) {
			t.Errorf("%s has a placeholder left", name)
		}
	}
}
