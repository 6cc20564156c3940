package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

const newReleases = 50

// addReleases creates new releases in a fleet that has one beside Fluent Bit's, and waits until every status shows them as applied.
func (f *fleet) addReleases() {
	objects := make([]*fleetv1.SyncedObject, newReleases)
	harness.Parallel(f, newReleases, writers, func(i int) error {
		name := fmt.Sprint("bundle-", i)
		objects[i] = build.SyncedObject(namespace, name, release(name, "1"))
		return f.manager.Hub.Create(context.Background(), objects[i])
	})
	for _, so := range objects {
		f.manager.Hub.WaitCondition(f, so, fleetv1.ReadyCondition, "True", "")
	}
	go f.profile(f.manager, "record-cpu", "profile?seconds=20")
	harness.Parallel(f, f.size, writers, func(i int) error {
		return f.use(i, func(member *simulated.Cluster) error {
			for len(member.Releases) < newReleases+2 {
				if err := member.Poll(); err != nil {
					return err
				}
			}
			clear(member.Objects) // Millions of them would crowd the hub out of memory.
			return nil
		})
	})
	f.idle(f.manager)
	harness.Must(f, f.allHave("an applied release", func(status *fleetv1.DeliveryStatus) bool {
		isApplied := func(release fleetv1.ReleaseStatus) bool { return release.State == fleetv1.ReleaseApplied }
		return len(status.Releases) == newReleases+2 && len(slices.DeleteFunc(status.Releases, isApplied)) == 0
	}))
}

// fiftyReleases measures 50 new releases, from their creation until every status shows them as applied.
func (b *bench) fiftyReleases() {
	const releases = newReleases
	f := b.newFleet(b.record, 1)
	m := f.manager
	start, cpu, own := time.Now(), b.hubCPU(m), b.cpuSeconds(m.Process)
	f.addReleases()
	cpu, own = b.hubCPU(m)-cpu, b.cpuSeconds(m.Process)-own
	writes := m.Hub.Writes(b, m.Namespace)

	work := fmt.Sprintf("%d releases on %d simulated clusters: ", releases, f.size)
	b.add(row{Work: work + "time until all statuses show them as applied", Unit: "s", Tender: writes[len(writes)-1].At.Sub(start).Seconds()})
	b.add(row{Work: work + "API writes", Tender: f.writesSince(start)})
	b.add(row{Work: work + "the manager's CPU", Unit: "s", Tender: own})
	b.atMost(work+"peak memory", "MiB", b.peakMiB(m.Process), 512)
	// For each release, Flux opens one connection to pull it, and one to report its success.
	b.add(row{Work: work + "the manager's CPU for their TLS handshakes alone", Unit: "s", Tender: f.cpuOfAHandshake() * float64(2*releases*f.size)})
	b.compare(work+"the hub's CPU, beside a create and a status write for each pair", "s", cpu, f.cpuOfAWorkObject()*float64(releases*f.size))
}

// cpuOfAHandshake is the manager's CPU time for a connection that makes no request.
func (f *fleet) cpuOfAHandshake() float64 {
	const sample = 10000
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(f.members[0].CA)
	before := f.cpuSeconds(f.manager.Process)
	harness.Parallel(f, sample, writers, func(int) error {
		conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(context.Background(), "tcp", f.manager.Config.Delivery.BindAddress)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return (f.cpuSeconds(f.manager.Process) - before) / sample
}

const workKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: works.example.com}
spec:
  group: example.com
  names: {kind: Work, plural: works}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// cpuOfAWorkObject is the least that a hub spends on a release and a cluster, if it keeps an object for each such pair: the CPU time of
// the API server and etcd for one create and one status write. The object has no schema, no manifests and no watchers.
func (f *fleet) cpuOfAWorkObject() float64 {
	const sample = 5000
	hub := f.manager.Hub
	hub.InstallCRDs(f, harness.WriteFile(f, f.TempDir(), "work.yaml", []byte(workKind)))
	before := f.cpuSeconds(hub.Process) + f.cpuSeconds(hub.Etcd)
	harness.Parallel(f, sample, writers, func(i int) error {
		if err := create(hub, clusterName(i), "{apiVersion: example.com/v1, kind: Work, spec: {release: pos, revision: 1}}"); err != nil {
			return err
		}
		work := &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Work"},
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: clusterName(i)},
		}
		return hub.Status().Patch(context.Background(), work, client.RawPatch(types.MergePatchType, []byte(`{"status":{"applied":1}}`)))
	})
	return (f.cpuSeconds(hub.Process) + f.cpuSeconds(hub.Etcd) - before) / sample
}

// largestFleet measures one manager with four times the fleet that the stock pod is sized for. Each cluster has five releases.
func (b *bench) largestFleet() {
	f := b.newFleet(b.largest, 4)
	work := fmt.Sprintf("%d Clusters with 5 releases: ", f.size)
	b.add(row{Work: work + "peak memory while they join, with two rebuilds", Unit: "MiB", Tender: b.resetPeakMiB(f.manager.Process)})
	f.holdLongPolls()
	b.resetPeakMiB(f.manager.Process)
	cpu, failures := b.cpuSeconds(f.manager.Process), f.failedPolls.Load()
	b.add(row{Work: work + "with long polls, from an edit until every one has reported", Unit: "s", Tender: f.wakeAll()})
	b.atMost(work+"requests that failed", "", float64(f.failedPolls.Load()-failures), 0)
	f.waitApplied()
	b.add(row{Work: work + "the manager's CPU for that, and the statuses", Unit: "s", Tender: b.cpuSeconds(f.manager.Process) - cpu})
	b.add(row{Work: work + "peak memory through that", Unit: "MiB", Tender: b.peakMiB(f.manager.Process)})
	_, cores := f.atRest(b.rest)
	b.add(row{Work: work + "the hub's CPU at rest", Unit: "cores", Tender: cores})
}
