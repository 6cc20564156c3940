package cluster_test

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func countWrites(writes []harness.Write) map[string]int {
	counts := map[string]int{}
	for _, w := range writes {
		counts[strings.TrimSuffix(w.Verb+" "+w.ObjectRef.Resource+"/"+w.ObjectRef.Subresource, "/")]++
	}
	return counts
}

func TestANewClusterTakesTheMinimumOfWritesAndARestartTakesNone(t *testing.T) {
	t.Parallel()
	const size = 10
	f := stoppedFleet(t, withPlugins, withoutDelivery)
	metal := f.installedProvider("Metal", "v1beta2")
	var clusters []*fleetv1.Cluster
	for i := range size {
		name := fmt.Sprint("store-", i)
		infra := metal.create(name)
		f.patchStatus(infra, `{"ready":true,"apiEndpoints":[{"host":"192.0.2.10","port":6443}]}`)
		f.createCASecret(fleetv1.CASecretName(name), f.hub.CA)
		clusters = append(clusters, f.register(name, metal.asInfrastructure(name), selectedBy(clusterInfo), func(c *fleetv1.Cluster) {
			c.Spec.Values = map[string]string{"odd": "<é&\u2028>"}
		}))
	}
	f.manager.Start(t)
	for _, cluster := range clusters {
		f.ready(cluster)
	}
	f.awaitIdle(size)
	f.manager.Stop()
	f.manager.Start(t)
	f.awaitIdle(size)
	reconciles, err := f.manager.Metric("controller_runtime_reconcile_total", `controller="cluster"`)
	harness.Must(t, err)

	// A rollout's status writes must not trigger a reconcile. The reconcile of the later edit shows that the controller has seen them.
	for _, cluster := range clusters {
		f.patchStatus(cluster, `{"delivery":{"digest":"sha256:0"}}`)
	}
	f.patch(clusters[0], `{"metadata":{"annotations":{"note":"seen"}}}`)
	f.awaitIdle(int(reconciles) + 1)
	after, err := f.manager.Metric("controller_runtime_reconcile_total", `controller="cluster"`)
	harness.Must(t, err)
	equal(t, "the reconciles that followed", after-reconciles, 1)

	want := map[string]int{"patch things": size, "create secrets": size, "create syncedobjects": 2 * size, "patch clusters/status": 2 * size}
	if diff := cmp.Diff(want, countWrites(f.writes())); diff != "" {
		t.Fatal(diff)
	}
}

func TestTheManagerDoesNotCacheTheDataOfUnrelatedSecrets(t *testing.T) {
	t.Parallel()
	// As much data as a few thousand ordinary Secrets, in far fewer requests.
	const count, each = 100, 200_000
	f := stoppedFleet(t, withoutDelivery, func(c *harness.Config) { c.Debugging.EnableProfiling = true })
	f.manager.Start(t)
	heapOnceSeen := func(name string) int {
		f.createSecret(name+"-kubeconfig", nil)
		f.notReady(f.register(name), fleetv1.MissingValueKeyReason)
		profile, err := harness.Fetch("http://" + f.manager.Config.Metrics.BindAddress + "/debug/pprof/heap?gc=1&debug=1")
		harness.Must(t, err)
		bytes, err := strconv.Atoi(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile)[1])
		harness.Must(t, err)
		return bytes
	}
	before := heapOnceSeen("before")
	for i := range count {
		// kubectl apply keeps a copy of the data in an annotation.
		secret, data := f.secret(fmt.Sprint("unrelated-", i)), strings.Repeat("x", each)
		secret.StringData = map[string]string{"data": data}
		secret.Annotations = maps.Clone(secret.StringData)
		f.hub.MustCreate(t, secret)
	}
	if grown := heapOnceSeen("after") - before; grown > count*each/2 {
		t.Fatalf("the heap grew by %d bytes, for Secrets that hold %d", grown, count*each)
	}
}
