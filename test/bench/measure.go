package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	// namespace is the namespace of the Clusters.
	namespace = "stores"
	// writers is the number of concurrent writers, which is enough to keep the API server busy.
	writers = 32
	// quiet is longer than a status waits for a report.
	quiet = 11 * time.Second
	// fleetTimeout is how long to wait for something to happen to a whole fleet.
	fleetTimeout = 40 * time.Minute
)

func clusterName(i int) string { return fmt.Sprintf("store-%05d", i) }

// newHub returns a hub, and a manager with no rate limit that has not started.
func (b *bench) newHub(edits ...func(*harness.Config)) *harness.Manager {
	hub := harness.StartHub(b)
	hub.Kubectl(b, "", "create", "namespace", namespace).OK(b)
	m := hub.NewManager(b, manifests.Namespace, "")
	m.Config.ClientConnection.QPS, m.Config.ClientConnection.Burst = 100000, 100000
	m.Config.Debugging.EnableProfiling = b.profiles != ""
	m.Edit(b, edits...)
	return m
}

// cpuSeconds is the user and system time that a process has had.
func (b *bench) cpuSeconds(p *harness.Process) float64 {
	const ticksPerSecond = 100
	_, afterName, _ := strings.Cut(b.procFile(p, "stat"), ") ")
	fields := strings.Fields(afterName)
	return (b.number(fields[11]) + b.number(fields[12])) / ticksPerSecond
}

// hubCPU is the CPU time of a manager, its API server and etcd.
func (b *bench) hubCPU(m *harness.Manager) float64 {
	return b.cpuSeconds(m.Process) + b.cpuSeconds(m.Hub.Process) + b.cpuSeconds(m.Hub.Etcd)
}

// peakMiB is the most resident memory that a process has had.
func (b *bench) peakMiB(p *harness.Process) float64 { return b.statusMiB(p, "VmHWM") }

// resetPeakMiB returns peakMiB, and has it start again from what the process has now.
func (b *bench) resetPeakMiB(p *harness.Process) float64 {
	peak := b.peakMiB(p)
	harness.Must(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.PID()), []byte("5"), 0))
	return peak
}

// peakMiBDuring is the most resident memory that a process has while work runs. It is sampled, because the process may have had more before.
func (b *bench) peakMiBDuring(p *harness.Process, work func()) (peak float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for tick := time.Tick(20 * time.Millisecond); ; {
		peak = max(peak, b.statusMiB(p, "VmRSS"))
		select {
		case <-done:
			return peak
		case <-tick:
		}
	}
}

func (b *bench) statusMiB(p *harness.Process, field string) float64 {
	_, rest, _ := strings.Cut(b.procFile(p, "status"), field+":")
	return b.number(strings.Fields(rest)[0]) / 1024
}

func (b *bench) procFile(p *harness.Process, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), name))
	if err != nil {
		b.Fatalf("the process has ended: %v\n%s", err, p.Tail(20))
	}
	return string(text)
}

func (b *bench) number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	harness.Must(b, err)
	return value
}

// idle waits until the manager's queues have been empty, and it has reconciled nothing, for a while.
func (b *bench) idle(m *harness.Manager) {
	last, busy := -1.0, time.Now()
	harness.EventuallyWithin(b, fleetTimeout, func() error {
		time.Sleep(time.Second)
		if m.Exited() {
			b.Fatalf("the manager has exited:\n%s", m.Tail(20))
		}
		before := last
		depth, err := m.Metric("workqueue_depth")
		if err == nil {
			last, err = m.Metric("controller_runtime_reconcile_total")
		}
		if err != nil || depth > 0 || last != before {
			busy = time.Now()
		}
		if err == nil && time.Since(busy) < quiet {
			err = fmt.Errorf("the manager has %v objects in its queues", depth)
		}
		return err
	})
}

// profile saves one of the manager's profiles, if they are asked for.
func (b *bench) profile(m *harness.Manager, name, path string) {
	b.save(name, func() (string, error) {
		return harness.Fetch("http://" + m.Config.Metrics.BindAddress + "/debug/pprof/" + path)
	})
}

// profileHub saves a CPU profile of the API server, if profiles are asked for.
func (b *bench) profileHub(hub *harness.APIServer, name string, seconds int) {
	b.save(name, func() (string, error) {
		return hub.Kubectl(b, "", "get", "--raw", fmt.Sprint("/debug/pprof/profile?seconds=", seconds)).Stdout, nil
	})
}

func (b *bench) save(name string, fetch func() (string, error)) {
	if b.profiles == "" {
		return
	}
	data, err := fetch()
	if err == nil {
		err = os.WriteFile(filepath.Join(b.profiles, name+".pprof"), []byte(data), 0o644)
	}
	if err != nil {
		b.say("no profile %s: %v", name, err)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
