package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// largeRelease edits a release that has a value and a Secret of each cluster's own: first at 5 KB, then with 1 MiB more that
// compresses well, and then with 1 MiB that does not.
func (b *bench) largeRelease() {
	f := b.unjoinedFleet(b.fleet, 1, func(m *harness.Manager) {
		harness.Parallel(b, b.fleet, writers, func(i int) error {
			return m.Hub.Create(context.Background(), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pay-" + clusterName(i), Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
				StringData: map[string]string{"key": "the key of " + clusterName(i)},
			})
		})
	})
	patch := client.MergeFrom(f.edited.DeepCopy())
	f.edited.Spec.SecretRefs = []fleetv1.SecretRef{{Name: "pay-${cluster.name}", TargetNamespace: "default", TargetName: "pay"}}
	f.timeUntilPublished(f.size, func() { harness.Must(b, f.manager.Hub.Patch(context.Background(), f.edited, patch)) })
	f.join()
	f.waitApplied()

	small := f.editThreeTimes("small", func() string { return "" })
	for _, kind := range []struct {
		name    string
		content func() string
	}{
		{"compressible", func() string { return mebibyte(settings) }},
		{"incompressible", func() string { return mebibyte(noise) }},
	} {
		work := fmt.Sprintf("%d Clusters, a release with 1 MiB of %s data: ", f.size, kind.name)
		var cpu float64
		peak := b.peakMiBDuring(f.manager.Process, func() { cpu = f.editThreeTimes(kind.name, kind.content) })
		b.atMost(work+"peak memory through three edits", "MiB", peak, 300)
		b.atMost(work+"CPU of an edit, as a multiple of that at 5 KB", "x", cpu/small, 3)
	}
}

// editThreeTimes returns the median CPU time that the manager needs to publish an edit, which has new content beside the small release.
// After each, every cluster polls, and a tenth of them pull the release.
func (f *fleet) editThreeTimes(name string, content func() string) float64 {
	var cpu []float64
	for range 3 {
		patch := client.MergeFrom(f.edited.DeepCopy())
		f.edited.Spec.Manifests = f.nextEdit() + content()
		before := f.cpuSeconds(f.manager.Process)
		go f.profile(f.manager, "edit-"+name+"-cpu", "profile?seconds=2")
		f.timeUntilPublished(f.size, func() { harness.Must(f, f.manager.Hub.Patch(context.Background(), f.edited, patch)) })
		cpu = append(cpu, f.cpuSeconds(f.manager.Process)-before)

		harness.Parallel(f, f.size, writers, func(i int) error {
			member := f.members[i]
			err := member.TakeIndex()
			if err == nil && i%10 == 0 {
				_, err = member.Pull(member.Releases[f.edited.Name].Digest)
			}
			return err
		})
	}
	f.profile(f.manager, "edit-"+name+"-heap", "heap?gc=1")
	f.say("the %s edits took %.2f s of CPU time", name, cpu)
	return median(cpu)
}

// mebibyte returns sixteen ConfigMaps of 64 KiB.
func mebibyte(value func(size int) string) string {
	var text strings.Builder
	for i := range 16 {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: shared-%d}\ndata:\n  value: %q\n", i, value(64<<10))
	}
	return text.String()
}

func settings(size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "the threshold of panel %d is %d; ", rand.IntN(100), rand.IntN(1000))
	}
	return text.String()
}

func noise(size int) string {
	data := make([]byte, base64.StdEncoding.DecodedLen(size))
	for i := range data {
		data[i] = byte(rand.Uint32())
	}
	return base64.StdEncoding.EncodeToString(data)
}
