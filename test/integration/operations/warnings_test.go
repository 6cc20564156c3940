package operations_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestTheWebhookWarnsKubectlAndTenderctlWarnsOnce(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.RegisterWebhooks(t)
	f.Hub.MustCreate(t, build.SyncedObject(f.Fleet, "base", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"))
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: wipe, namespace: shop, annotations: {helm.sh/hook: pre-delete}}}"
	harness.Eventually(t, func() error { // The webhook gives up on looking for a namespace after seconds.
		out := f.kubectl(`{apiVersion: tenderfleet.io/v1alpha1, kind: SyncedObject, metadata: {name: pos}, spec: {allClusters: true,
		objects: [`+job+`, {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: nowhere}}]}}`, "apply", "--dry-run=server", "-f", "-")
		out.OK(t)
		for part, want := range map[string]bool{
			"Warning: spec.objects[0]: Job shop/wipe: it is a Helm hook for pre-delete": true, "the namespace nowhere": true, "the namespace shop": false,
		} {
			if strings.Contains(out.Stderr, part) != want {
				return fmt.Errorf("want %q: %t in:\n%s", part, want, out.Stderr)
			}
		}
		return nil
	})
	if out := f.Hub.Tenderctl(t, job, "sync", "other", "--all", "-f", "-", "-n", f.Fleet); strings.Count(out.Stderr, "Helm hook") != 1 {
		t.Errorf("want one warning:\n%s", out.Stderr)
	}
	var jobs string
	for _, name := range "abcdefghijkl" {
		jobs += "---\n" + strings.Replace(job, "wipe", string(name), 1) + "\n"
	}
	out := f.Hub.Tenderctl(t, jobs, "sync", "many", "--all", "-f", "-", "-n", f.Fleet)
	if strings.Count(out.Stderr, "Helm hook") != 12 || strings.Contains(out.Stderr, "more warnings") {
		t.Errorf("want each warning once:\n%s", out.Stderr)
	}
}
