package main

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// atTheLimits gives a new manager one of the most costly SyncedObjects at a time, under the memory limit of the stock pod.
func (b *bench) atTheLimits() {
	m := b.newHub()
	m.Env = []string{"GOMEMLIMIT=460MiB"}
	m.Hub.MustCreate(b, build.Cluster(namespace, clusterName(0), "id=1"))
	for _, costly := range build.CostlySpecs() {
		m.Start(b)
		b.idle(m)
		base := b.peakMiB(m.Process)
		so := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "costly"}, Spec: costly.Spec}
		start, status := time.Now(), metav1.ConditionTrue
		if costly.Refusal != "" {
			status = metav1.ConditionFalse
		}
		m.Hub.MustCreate(b, so)
		m.Hub.WaitCondition(b, so, fleetv1.ReadyCondition, status, "", costly.Refusal)
		work := fmt.Sprintf("A SyncedObject with %s: ", costly.Name)
		b.atMost(work+"time until its status", "s", time.Since(start).Seconds(), 15)
		b.idle(m)
		b.profile(m, "limits-"+costly.Name, "allocs")
		b.atMost(work+"peak memory above the base", "MiB", b.peakMiB(m.Process)-base, 128)

		harness.Must(b, m.Hub.Delete(context.Background(), so))
		m.Hub.Kubectl(b, "", "wait", "--for=delete", "-n", namespace, "syncedobject/costly").OK(b)
		m.Stop()
	}
}
