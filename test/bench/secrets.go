package main

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// unrelatedSecrets measures what Secrets that Tender does not use cost in memory. It compares the peak of a manager on a small
// fleet with the peak while those Secrets are created, and with the peak when the manager starts with those Secrets present.
func (b *bench) unrelatedSecrets() {
	m := b.newFleet(10, b.releases).manager
	restart := func() float64 {
		m.Stop()
		m.Start(b)
		// A new Cluster is published only once the Secrets' cache has synced.
		cluster := build.Cluster(namespace, "", "id=0")
		cluster.GenerateName = "probe-"
		m.Hub.MustCreate(b, cluster)
		m.Hub.WaitCondition(b, cluster, fleetv1.PublishedCondition, "True", "")
		b.idle(m)
		return b.peakMiB(m.Process)
	}
	without := restart()

	b.say("creating %d Secrets", b.secrets)
	harness.Parallel(b, b.secrets, writers, func(i int) error {
		data := make([]byte, 10000)
		_, _ = rand.Read(data)
		return m.Hub.Create(context.Background(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("sh.helm.release.v1.app-%05d.v1", i),
				Labels: map[string]string{"owner": "helm"}},
			Data: map[string][]byte{"release": data},
		})
	})
	b.idle(m)
	running := b.peakMiB(m.Process)
	starting := restart()
	b.profile(m, "secrets-heap", "heap?gc=1")
	b.say("%.0f MiB without them, %.0f as they came, %.0f when starting among them", without, running, starting)
	b.atMost(fmt.Sprintf("%d unrelated Secrets: more memory", b.secrets), "MiB", max(running, starting)-without, 40)
}
