// Command soak edits a fleet without pause while it kills the leader, restarts the
// API server and reloads the configuration with valid, invalid and harmful edits. It then checks that
// everything has converged, that no cluster lost an object that nobody removed,
// and that the leader's goroutines and memory are flat.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const namespace = "stores"

type soak struct {
	*harness.Session
	hub      *harness.APIServer
	replicas []*harness.Manager
	fleet    *fleet
	random   *rand.Rand
	counts   map[string]int
}

func main() {
	seed := flag.Uint64("seed", 1, "decides the order of the faults and the edits")
	faults := flag.Int("faults", 50, "faults of every kind, in the first part")
	reloads := flag.Int("reloads", 20, "reloads of one leader, over which its goroutines and memory must be flat")
	clusters := flag.Int("clusters", 50, "simulated clusters")
	flag.Parse()

	s := &soak{Session: harness.NewSession(), random: rand.New(rand.NewPCG(*seed, 0)), counts: map[string]int{}}
	s.start()
	s.fleet = newFleet(s, *clusters, rand.New(rand.NewPCG(*seed, 1)))

	s.underLoad(*faults, func() { s.fault(true) })
	leader := s.leader()
	s.underLoad(5, func() { s.fault(false) }) // A warm-up, so that one-time allocations do not count as growth.
	process, before := leader.Process, s.usage(leader)
	s.underLoad(*reloads, func() { s.fault(false) })
	if leader.Exited() || leader.Process != process {
		s.Fatalf("the leader did not survive the reloads")
	}
	after := s.usage(leader)

	s.Logf("faults: %v", s.counts)
	s.Logf("edits: %d; objects pruned, all as asked: %d", s.fleet.edits, s.fleet.pruned.Load())
	s.Logf("over %d reloads: goroutines %.0f to %.0f, heap %.1f to %.1f MiB", *reloads, before.goroutines, after.goroutines, before.heap, after.heap)
	if after.goroutines > before.goroutines+10 || after.heap > before.heap*1.2+1 {
		s.Fatalf("the leader grows")
	}
	s.Logf("passed")
	s.Exit(0)
}

func (s *soak) start() {
	s.hub = harness.StartHub(s)
	s.hub.Kubectl(s, "", "create", "namespace", namespace).OK(s)
	first := s.hub.NewManager(s, manifests.Namespace, "")
	first.Edit(s, func(c *harness.Config) {
		c.LeaderElection.LeaseDuration.Duration, c.LeaderElection.RenewDeadline.Duration = 6*time.Second, 5*time.Second
		c.Debugging.EnableProfiling = true
		c.Reload.Probation.Duration = 0 // Only harmfulEdit switches it on.
	})
	first.Start(s)
	s.replicas = []*harness.Manager{first, first.Replica(s)}
}

// underLoad injects faults while the fleet is being edited and its clusters poll, and then waits for it to converge.
func (s *soak) underLoad(count int, fault func()) {
	ctx, stop := context.WithCancel(context.Background())
	var load sync.WaitGroup
	load.Go(func() { s.fleet.keepEditing(ctx) })
	load.Go(func() { s.fleet.keepPolling(ctx) })
	for range count {
		fault()
		time.Sleep(time.Duration(s.random.IntN(1500)) * time.Millisecond)
	}
	stop()
	load.Wait()
	s.configure(func(c *harness.Config) { c.Controllers.Delivery.Enabled = true })
	s.fleet.converge()
}

// fault injects a random fault. It ends a process only if harsh is set.
func (s *soak) fault(harsh bool) {
	kinds := []string{"live edit", "rebuild", "rebuild", "delivery off or on", "invalid edit", "harmful edit"}
	if harsh {
		kinds = append(kinds, "kill the leader", "kill the leader", "restart the API server", "harmful edit and a killed leader")
	}
	kind, number := kinds[s.random.IntN(len(kinds))], s.random.Int32N(8)
	s.counts[kind]++
	s.Logf("%s  %s", time.Now().Format(time.TimeOnly), kind)
	switch kind {
	case "live edit":
		s.configure(func(c *harness.Config) {
			c.Logging.Verbosity, c.Delivery.PollInterval.Duration = number%2, time.Duration(number+1)*time.Minute
		})
	case "rebuild":
		s.configure(func(c *harness.Config) {
			c.Controllers.Delivery.Concurrency = 2 + (c.Controllers.Delivery.Concurrency+1)%8
		})
	case "delivery off or on":
		s.configure(func(c *harness.Config) {
			c.Controllers.Delivery.Enabled = !c.Controllers.Delivery.Enabled || number > 2
		})
	case "invalid edit":
		invalid := []string{"", "logging: [", "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nverbosty: 4\n"}
		for _, replica := range s.replicas {
			replica.SetText(s, invalid[number%3])
		}
	case "harmful edit":
		s.harmfulEdit(number, false)
	case "harmful edit and a killed leader":
		s.harmfulEdit(number, true)
	case "kill the leader":
		s.leader().Kill()
	case "restart the API server":
		s.hub.Restart(s)
	}
	s.leader()
}

func (s *soak) configure(edit func(*harness.Config)) {
	for _, replica := range s.replicas {
		replica.Edit(s, edit)
	}
}

// leader waits until a replica leads. Meanwhile it restarts the replicas that have ended, as the kubelet would.
func (s *soak) leader() (leader *harness.Manager) {
	harness.Eventually(s, func() error {
		leaders := 0
		for _, replica := range s.replicas {
			if replica.Exited() {
				// Here each replica has addresses of its own, which the shared last good configuration lacks.
				replica.Edit(s)
				replica.Launch(s)
			}
			if leads, _ := replica.Metric("leader_election_master_status"); leads == 1 {
				leader, leaders = replica, leaders+1
			}
		}
		if leaders > 1 {
			s.Fatalf("there are two leaders")
		} else if leaders == 0 {
			return fmt.Errorf("none of %d replicas leads", len(s.replicas))
		}
		return nil
	})
	return leader
}

type usage struct{ goroutines, heap float64 }

// usage measures the leader, always with the same configuration, once the simulated clusters' connections have closed.
func (s *soak) usage(leader *harness.Manager) usage {
	s.configure(func(c *harness.Config) { c.Controllers.Delivery.Concurrency = 10 })
	time.Sleep(5 * time.Second)
	var u usage
	for range 2 { // The second garbage collection frees what the first one's finalizers released.
		_, err := harness.Fetch("http://" + leader.Config.Metrics.BindAddress + "/debug/pprof/heap?gc=1")
		harness.Must(s, err)
	}
	var err, heapErr error
	u.goroutines, err = leader.Metric("go_goroutines")
	u.heap, heapErr = leader.Metric("go_gc_heap_live_bytes")
	harness.Must(s, errors.Join(err, heapErr))
	u.heap /= 1 << 20
	return u
}
