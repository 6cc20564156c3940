package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// maxPeakMiB is the target for the manager's memory, with 5,000 Clusters of 21 releases.
const maxPeakMiB = 330

// fleet is a manager with the default controllers, and its simulated clusters.
type fleet struct {
	*bench
	manager *harness.Manager
	size    int
	members []*simulated.Cluster
	// inUse has a lock for each member.
	inUse []sync.Mutex
	// holding says that the members keep long polls. failedPolls counts those, and the polls after them, that failed.
	holding     bool
	failedPolls atomic.Int64
	// edited is the substituted release: an edit of it gives each cluster a new artifact of its own.
	edited *fleetv1.SyncedObject
	edits  int
}

// release is an application of five objects and some 5 KB.
func release(name, version string) string {
	var text strings.Builder
	for i := range 5 {
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s-%d}\ndata:\n  version: %q\n", name, i, version)
		for key := range 20 {
			fmt.Fprintf(&text, "  setting-%d: value %x of %s\n", key, (i*20+key+1)*2654435761, name)
		}
	}
	return text.String()
}

// unjoinedFleet returns a fleet whose indexes are published, and whose clusters have not joined. prepare is called before the
// manager starts.
func (b *bench) unjoinedFleet(size, releases int, prepare func(*harness.Manager)) *fleet {
	// Clusters are silent while others are set up or timed, and must not count as disconnected for that.
	m := b.newHub(func(c *harness.Config) { c.Delivery.PollInterval.Duration = time.Hour })
	f := &fleet{bench: b, manager: m, size: size}
	b.say("creating %d Clusters and %d releases", size, releases)
	f.createReleases(releases)
	prepare(m)
	m.Start(b)
	b.idle(m) // It would take Clusters that are there at its start, and have no status, for restored ones.
	harness.Parallel(b, size, writers, func(i int) error {
		return m.Hub.Create(context.Background(), build.Cluster(namespace, clusterName(i), fmt.Sprintf("id=%05d", i), "region=emea"))
	})
	b.idle(m)
	return f
}

func (f *fleet) createReleases(count int) {
	f.edited = build.SyncedObject(namespace, "pos", f.nextEdit(), build.Substituting)
	f.manager.Hub.MustCreate(f, f.edited)
	for i := 1; i < count; i++ {
		name := fmt.Sprint("app-", i)
		f.manager.Hub.MustCreate(f, build.SyncedObject(namespace, name, release(name, "1")))
	}
}

// newFleet returns a fleet whose clusters have applied everything.
func (b *bench) newFleet(size, releases int) *fleet {
	f := b.unjoinedFleet(size, releases, func(*harness.Manager) {})
	m := f.manager
	// This setup is not measured. It is quicker if each status is written only once, at the end.
	unlimited := m.Config.ClientConnection
	m.EditAccepted(b, func(c *harness.Config) { c.ClientConnection = configv1.ClientConnection{QPS: 1, Burst: 1} })
	f.join()
	m.EditAccepted(b, func(c *harness.Config) { c.ClientConnection = unlimited })
	f.waitApplied()
	return f
}

// join has every cluster take its index, and report every release as applied.
func (f *fleet) join() {
	f.say("joining them")
	f.members, f.inUse = make([]*simulated.Cluster, f.size), make([]sync.Mutex, f.size)
	harness.Parallel(f, f.size, 8, func(i int) error {
		f.members[i] = f.manager.Hub.JoinSimulated(f, namespace, clusterName(i))
		return f.members[i].Adopt()
	})
}

func (f *fleet) nextEdit() string {
	f.edits++
	return release("pos", fmt.Sprint(f.edits, " for ${cluster.values.id} at ${cluster.name}"))
}

func (f *fleet) waitApplied() {
	f.idle(f.manager)
	f.manager.Hub.WaitCondition(f, f.edited, fleetv1.AppliedCondition, "True", "", fmt.Sprintf("applied on %[1]d of %[1]d", f.size))
}

// edit returns the seconds from sending one edit until the manager has published every cluster's new index.
func (f *fleet) edit() float64 {
	return f.timeUntilPublished(f.size, func() { f.sendEdit("") })
}

// sendEdit edits the substituted release. strategy names the RolloutStrategy that it is to follow, if any.
func (f *fleet) sendEdit(strategy string) {
	patch := client.MergeFrom(f.edited.DeepCopy())
	f.edited.Spec.Manifests, f.edited.Spec.RolloutStrategy = f.nextEdit(), strategy
	harness.Must(f, f.manager.Hub.Patch(context.Background(), f.edited, patch))
}

// pull has clusters pull the last edit and send all its events.
func (f *fleet) pull(members []*simulated.Cluster) {
	harness.Parallel(f, len(members), writers, func(i int) error {
		return cmp.Or(members[i].Poll(), f.hasLastEdit(members[i]))
	})
}

func (f *fleet) hasLastEdit(member *simulated.Cluster) error {
	name := path.Base(member.Username)
	want := fmt.Sprintf("%d for %s at %s", f.edits, strings.TrimPrefix(name, "store-"), name)
	if got := member.Objects["ConfigMap default/pos-0"].JSON; !strings.Contains(got, want) {
		return fmt.Errorf("%s pulled %.200s", member.Username, got)
	}
	return nil
}

// pollAll has every cluster poll, as for the index that settles its last change.
func (f *fleet) pollAll() {
	harness.Parallel(f, f.size, writers, func(i int) error { return f.use(i, (*simulated.Cluster).Poll) })
}

// editCosts is what edits with no strategy cost.
type editCosts struct {
	// seconds is the median time from an edit until every index is published, and pollable that until no poll gets an old one.
	seconds, pollable float64
	// writes is the most status writes that one Cluster had for the last edit.
	writes float64
	// peak is the manager's peak memory through the edits and the rollout, and lastPeak is that during the last edit and its rollout.
	// setupPeak is that before them, while the fleet joined and the controllers were rebuilt twice.
	setupPeak, peak, lastPeak float64
}

// measure makes some edits, and has every cluster apply the last.
func (f *fleet) measure() editCosts {
	var (
		times, pollable []float64
		costs           = editCosts{setupPeak: f.resetPeakMiB(f.manager.Process)}
	)
	for range f.rounds {
		pollable = append(pollable, f.timeUntilPollable())
		f.idle(f.manager)
	}
	edit := func() {
		go f.profile(f.manager, "edit-cpu", "profile?seconds=1")
		times = append(times, f.edit())
		f.idle(f.manager)
	}
	for range f.rounds - 1 {
		edit()
	}
	start := time.Now()
	costs.lastPeak = f.peakMiBDuring(f.manager.Process, func() {
		edit()
		f.say("edits were published after %.3f s, and others could be polled after %.3f s; rolling out", times, pollable)
		go f.profile(f.manager, "rollout-cpu", "profile?seconds=10")
		go f.profileHub(f.manager.Hub, "rollout-hub-cpu", 10)
		f.pull(f.members)
		f.waitApplied()
	})
	costs.seconds, costs.peak, costs.writes = median(times), f.peakMiB(f.manager.Process), f.mostWritesOfAClusterSince(start)
	costs.pollable = median(pollable)
	f.profile(f.manager, "fleet-heap", "heap?gc=1")
	return costs
}

// step does its work if -steps has its name.
func (b *bench) step(name string, work func()) {
	if slices.Contains(b.steps, name) {
		start := time.Now()
		work()
		b.say("the step %s took %s", name, time.Since(start).Round(time.Second))
	}
}

func (b *bench) deliver() {
	var small editCosts
	b.step("growth", func() {
		small = b.newFleet(b.fleet/10, b.releases).measure()
		b.Close()
	})
	f := b.newFleet(b.fleet, b.releases)
	costs := f.measure()
	work := fmt.Sprintf("%d Clusters: ", b.fleet)
	b.add(row{Work: work + "one edit", Unit: "s", Tender: costs.seconds})
	b.atMost(work+"peak memory while they join, with two rebuilds", "MiB", costs.setupPeak, 512)
	b.atMost(work+"peak memory through a rollout", "MiB", costs.peak, maxPeakMiB)
	// A cluster that takes over ten seconds to report gets Pending first.
	b.atMost(work+"most status writes for one Cluster in a rollout", "", costs.writes, 2)
	if slices.Contains(b.steps, "growth") {
		b.add(row{Work: fmt.Sprintf("%d Clusters: one edit", b.fleet/10), Unit: "s", Tender: small.seconds})
		b.add(row{Work: fmt.Sprintf("%d Clusters: peak memory", b.fleet/10), Unit: "MiB", Tender: small.peak})
		b.atMost("Ten times the fleet: growth of time", "x", costs.seconds/small.seconds, 10)
		b.atMost("Ten times the fleet: growth of memory", "x", costs.peak/small.peak, 10)
	}
	b.step("peer", func() {
		peer := f.oneWriteEach()
		b.cheaper(work+"one edit until any that polls gets it, beside one write each", "s", costs.pollable, peer, 15)
		b.compare(work+"one edit until every index is built, beside one write each", "s", costs.seconds, peer)
	})
	b.step("diff", func() { f.diff(work) })
	b.step("dashboard", func() { f.dashboard(work) })
	b.step("staged", func() { f.stagedRollout(work, costs.lastPeak) })
	b.step("rest", func() {
		writes, cores := f.atRest(b.rest)
		b.atMost(fmt.Sprintf("%sAPI writes in %s at rest", work, b.rest), "", writes, 0)
		b.add(row{Work: work + "the hub's CPU at rest, with no long polls", Unit: "cores", Tender: cores})
		b.atMost(work+"peak memory after that", "MiB", b.peakMiB(f.manager.Process), maxPeakMiB)
	})
	b.step("restart", func() { b.atMost(work+"API writes of a restart", "", f.restart(), 0) })
	b.step("standby", func() { b.atMost(work+"refused polls in a restart with a standby", "s", f.handOver(), 3) })
	b.step("ramp", func() { f.ramp(work) })
	b.step("newcomer", func() {
		newcomer, statuses := f.newClusterDuringARollout()
		b.cheaper(work+"a new Cluster at the default QPS, beside the rollout's status writes", "s", newcomer, statuses, 5)
	})
	// This comes last, so that nothing has to wait for its status writes.
	b.step("halt", func() { b.atMost(work+"a failure's report until every offer is withdrawn", "s", f.halt(), gateSeconds) })
}

// oneWriteEach measures the least that an edit costs a hub that keeps a work object for each cluster: one small patch each, with
// no rate limit, no schema and no watchers.
func (f *fleet) oneWriteEach() float64 {
	hub := f.manager.Hub
	hub.InstallCRDs(f, harness.WriteFile(f, f.TempDir(), "work.yaml", []byte(provider)))
	harness.Parallel(f, f.size, writers, func(i int) error {
		return create(hub, clusterName(i), "{apiVersion: infrastructure.example.com/v1, kind: Rack}")
	})
	var times []float64
	for round := range f.rounds {
		start := time.Now()
		harness.Parallel(f, f.size, writers, func(i int) error {
			work := &metav1.PartialObjectMetadata{
				TypeMeta:   metav1.TypeMeta{APIVersion: "infrastructure.example.com/v1", Kind: "Rack"},
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: clusterName(i)},
			}
			return hub.Patch(context.Background(), work, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"revision":%d}}`, round)))
		})
		times = append(times, time.Since(start).Seconds())
	}
	f.say("one write each took %.3f s", times)
	return median(times)
}

// writesSince counts the manager's writes, except those of its lease and of the configuration's status.
func (f *fleet) writesSince(start time.Time) float64 {
	writes := slices.DeleteFunc(f.manager.Hub.Writes(f, f.manager.Namespace), func(write harness.Write) bool {
		return write.At.Before(start) || write.ObjectRef.Name == "tender-config-status"
	})
	if len(writes) > 0 {
		f.say("the manager wrote %v", byResource(writes))
	}
	return float64(len(writes))
}

// atRest has each cluster keep the default intervals, evenly spread: it repairs every release once in ten minutes, and polls once a
// minute or, beside a long poll, once in ten. cores is the CPU use of the whole hub.
func (f *fleet) atRest(duration time.Duration) (writes, cores float64) {
	f.say("resting for %s", duration)
	f.pollAll()
	f.idle(f.manager)
	start, cpu, size := time.Now(), f.hubCPU(f.manager), f.size
	harness.Parallel(f, int(duration.Minutes()*float64(size)), min(writers, size), func(turn int) error {
		time.Sleep(time.Until(start.Add(time.Duration(turn) * time.Minute / time.Duration(size))))
		tenthMinute := (turn%size+turn/size)%10 == 0
		return f.use(turn%size, func(member *simulated.Cluster) error {
			switch {
			case tenthMinute:
				return errors.Join(member.Poll(), member.Repeat())
			case f.holding && member.Intervals().LongPoll > 0:
				return nil
			}
			return member.Poll()
		})
	})
	cores = (f.hubCPU(f.manager) - cpu) / time.Since(start).Seconds()
	f.idle(f.manager)
	return f.writesSince(start), cores
}

func (f *fleet) restart() (writes float64) {
	f.say("restarting")
	f.pollAll()
	f.idle(f.manager)
	start := time.Now()
	f.manager.Stop()
	f.manager.Start(f)
	f.idle(f.manager)
	harness.Parallel(f, f.size, writers, func(i int) error {
		digest, err := f.members[i].Head()
		if err == nil && digest != f.members[i].Index {
			err = fmt.Errorf("the restart changed the index of %s", clusterName(i))
		}
		return err
	})
	f.idle(f.manager)
	f.say("the restarted manager peaked at %.0f MiB", f.peakMiB(f.manager.Process))
	return f.writesSince(start)
}

// newClusterDuringARollout returns how long a new Cluster takes to be ready and
// published while a rollout's statuses are being written, and how long those take.
func (f *fleet) newClusterDuringARollout() (newcomer, statuses float64) {
	f.manager.EditAccepted(f, func(c *harness.Config) { c.ClientConnection = configv1.Default().ClientConnection })
	f.idle(f.manager)
	// A new release is written to every status at once, whereas an edit waits for the clusters' reports.
	f.timeUntilPublished(f.size, func() { f.manager.Hub.MustCreate(f, build.SyncedObject(namespace, "added", release("added", "1"))) })
	rollout := time.Now()
	time.Sleep(3 * time.Second) // The burst is spent by now.

	cluster, start := build.Cluster(namespace, "newcomer", "id=0"), time.Now()
	f.manager.Hub.MustCreate(f, cluster)
	f.manager.Hub.WaitCondition(f, cluster, fleetv1.PublishedCondition, "True", "")
	f.manager.Hub.WaitCondition(f, cluster, fleetv1.ReadyCondition, "True", "")
	newcomer = time.Since(start).Seconds()
	f.idle(f.manager)
	writes := f.manager.Hub.Writes(f, f.manager.Namespace)
	return newcomer, writes[len(writes)-1].At.Sub(rollout).Seconds()
}
