package config_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

const workers = "controller_runtime_max_concurrent_reconciles"

func (m manager) lease(t *testing.T) coordinationv1.LeaseSpec {
	t.Helper()
	var lease coordinationv1.Lease
	harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKey{Namespace: m.Namespace, Name: m.Config.LeaderElection.ResourceName}, &lease))
	return lease.Spec
}

// heap is what is still allocated after a collection.
func (m manager) heap(t *testing.T) float64 {
	t.Helper()
	_, err := harness.Fetch("http://" + m.Config.Metrics.BindAddress + "/debug/pprof/heap?gc=1")
	harness.Must(t, err)
	return m.metric(t, "go_memstats_heap_alloc_bytes")
}

func TestTwentyEditsOfConcurrencyUnderLoad(t *testing.T) {
	t.Parallel()
	m := start(t, func(c *harness.Config) { c.Debugging.EnableProfiling = true })
	first := m.newCluster(t, m.Fleet, "first")
	m.reconciled(t, first)
	m.Hub.WaitCondition(t, first, fleetv1.PublishedCondition, metav1.ConditionTrue, "")
	holder, goroutines, heap := *m.lease(t).HolderIdentity, m.metric(t, "go_goroutines"), m.heap(t)
	poll := m.poller(t, first)

	var clusters []*fleetv1.Cluster
	for i := int32(1); i <= 20; i++ {
		m.Edit(t, func(c *harness.Config) { c.Controllers.Cluster.Concurrency = 30 + i })
		clusters = append(clusters, m.newCluster(t, m.Fleet, fmt.Sprintf("store-%d", i)))
		m.Hub.MergePatch(t, first, fmt.Sprintf(`{"spec":{"values":{"edit":"%d"}}}`, i))
		poll()
		m.applied(t)
		poll()
	}

	for _, cluster := range append(clusters, first) {
		m.reconciled(t, cluster)
		m.Hub.WaitCondition(t, cluster, fleetv1.PublishedCondition, metav1.ConditionTrue, "")
	}
	m.waitMetric(t, 50, workers, `controller="cluster"`)
	if lease := m.lease(t); *lease.HolderIdentity != holder || *lease.LeaseTransitions != 0 {
		t.Errorf("the lease moved from %s: %v", holder, &lease)
	}
	harness.Eventually(t, func() error {
		if nowGoroutines, nowHeap := m.metric(t, "go_goroutines"), m.heap(t); nowGoroutines > goroutines+15 || nowHeap > 1.5*heap {
			stacks, _ := harness.Fetch("http://" + m.Config.Metrics.BindAddress + "/debug/pprof/goroutine?debug=1")
			return fmt.Errorf("goroutines went from %v to %v, and the heap from %v to %v:\n%.8000s", goroutines, nowGoroutines, heap, nowHeap, stacks)
		}
		return nil
	})
}

// poller returns a function that asks for a cluster's index, as Flux does, and fails the test unless it is served.
func (m manager) poller(t *testing.T, cluster *fleetv1.Cluster) func() {
	var secret corev1.Secret
	harness.Eventually(t, func() error {
		return m.Hub.Get(t.Context(), client.ObjectKey{Namespace: cluster.Namespace, Name: fleetv1.DeliverySecretName(cluster.Name)}, &secret)
	})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	flux := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	url := fmt.Sprintf("%s/v2/%s/%s/manifests/latest", m.Config.Delivery.URL, cluster.Namespace, cluster.Name)
	return func() {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodHead, url, nil)
		harness.Must(t, err)
		request.SetBasicAuth(string(secret.Data["username"]), string(secret.Data["password"]))
		response, err := flux.Do(request)
		harness.Must(t, err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("a poll got %s", response.Status)
		}
	}
}

func TestFieldsTakeEffectInARunningProcess(t *testing.T) {
	t.Parallel()
	m := start(t)
	cluster := m.newCluster(t, m.Fleet, "store")
	m.reconciled(t, cluster)
	delivers := func(t *testing.T, release string, parts ...string) {
		t.Helper()
		harness.Eventually(t, func() error {
			var obj fleetv1.SyncedObject
			if err := m.Hub.Get(t.Context(), client.ObjectKey{Namespace: m.Fleet, Name: fleetv1.SyncedObjectName("store", release)}, &obj); err != nil {
				return err
			}
			spec, _ := json.Marshal(obj.Spec)
			return contains(string(spec), parts...)
		})
	}
	// untouched is checked once a later Cluster shows that the controllers have had their turn.
	untouched := func(t *testing.T, cluster *fleetv1.Cluster, condition string) {
		t.Helper()
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
		for _, got := range cluster.Status.Conditions {
			if condition == "" || got.Type == condition {
				t.Errorf("%s has %v", cluster.Name, got)
			}
		}
	}

	t.Run("fluentBit, with no rebuild", func(t *testing.T) {
		skip := len(m.Log())
		m.apply(t, func(c *harness.Config) { c.Controllers.Cluster.FluentBit.Outputs[0].Name = "loki" })
		delivers(t, fleetv1.FluentBitRelease, "loki")
		m.neverLogged(t, skip, "The controllers are up")
	})

	t.Run("a plugin, and each concurrency", func(t *testing.T) {
		m.apply(t, func(c *harness.Config) {
			c.Plugins = map[string]configv1.Plugin{"cluster-info": {Enabled: true}}
			c.Controllers.Kubeconfig.Concurrency, c.Controllers.SyncedObject.Concurrency, c.Controllers.Delivery.Concurrency = 3, 4, 5
		})
		delivers(t, "cluster-info", "CLUSTER_NAME")
		for i, name := range []string{"kubeconfig", "syncedObject", "delivery"} {
			m.waitMetric(t, float64(3+i), workers, `controller="`+name+`"`)
		}
	})

	t.Run("namespaces", func(t *testing.T) {
		outside := m.newCluster(t, m.Hub.NewNamespace(t, "more"), "outside")
		m.reconciled(t, m.newCluster(t, m.Fleet, "inside"))
		untouched(t, outside, "")
		m.apply(t, func(c *harness.Config) { c.Cache.Namespaces = append(c.Cache.Namespaces, outside.Namespace) })
		m.reconciled(t, outside)
	})

	t.Run("a controller off, and watchFilter", func(t *testing.T) {
		m.EditAccepted(t, func(c *harness.Config) { c.Controllers.Kubeconfig.Enabled, c.Cache.WatchFilter = false, "blue" })
		m.applied(t)
		red, blue := m.newCluster(t, m.Fleet, "red"), m.newCluster(t, m.Fleet, "blue")
		m.Hub.MergePatch(t, blue, `{"metadata":{"labels":{"`+fleetv1.WatchFilterLabel+`":"blue"}}}`)
		m.reconciled(t, blue)
		untouched(t, red, "")
		untouched(t, blue, fleetv1.KubeconfigReadyCondition)
		m.apply(t, func(c *harness.Config) { c.Controllers.Kubeconfig.Enabled, c.Cache.WatchFilter = true, "" })
		m.Hub.WaitCondition(t, red, fleetv1.KubeconfigReadyCondition, metav1.ConditionFalse, fleetv1.NoEndpointReason)
	})

	t.Run("qps", func(t *testing.T) {
		skip := len(m.Log())
		m.apply(t, func(c *harness.Config) { c.ClientConnection = configv1.ClientConnection{QPS: 1, Burst: 1} })
		var last *fleetv1.Cluster
		for i := range 5 {
			last = m.newCluster(t, m.Fleet, fmt.Sprintf("slow-%d", i))
		}
		m.waitLog(t, skip, "client-side throttling")
		m.apply(t, func(c *harness.Config) { c.ClientConnection = configv1.Default().ClientConnection })
		m.reconciled(t, last)
	})

	t.Run("syncPeriod", func(t *testing.T) {
		m.apply(t, func(c *harness.Config) {
			c.Cache.SyncPeriod.Duration, c.Logging.Controllers = time.Second, map[string]int32{"cluster": 5}
		})
		for range 4 {
			m.waitLog(t, len(m.Log()), `"msg":"Reconciling"`, `"controller":"cluster"`, m.Fleet+`/store"`)
		}
	})
}
