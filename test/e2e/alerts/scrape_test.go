package alerts_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// prometheus is a running Prometheus server.
type prometheus struct {
	t       *testing.T
	address string
}

// startPrometheus scrapes a manager with the sample configuration. The manager is not a pod, so a static target replaces
// the service discovery. A second job, wrong-ca, is the same but for its CA.
func startPrometheus(t *testing.T, m *harness.Manager) prometheus {
	hub, dir := m.Hub, t.TempDir()
	secret := &corev1.Secret{}
	harness.Eventually(t, func() error {
		return hub.Get(t.Context(), client.ObjectKey{Namespace: m.Namespace, Name: identity.SecretName}, secret)
	})
	hub.Kubectl(t, "", "create", "serviceaccount", "prometheus", "-n", m.Namespace).OK(t)
	hub.Kubectl(t, "", "create", "clusterrolebinding", "tender-metrics", "--serviceaccount", m.Namespace+":prometheus",
		"--clusterrole", manifests.ClusterScopedName("tender-metrics-reader", m.Namespace)).OK(t)
	token := hub.Kubectl(t, "", "create", "token", "prometheus", "-n", m.Namespace).OK(t)

	samples := filepath.Join(harness.Root(), "config", "samples", "monitoring")
	sample, err := os.ReadFile(filepath.Join(samples, "prometheus.yaml"))
	harness.Must(t, err)
	config := strings.NewReplacer(
		"alerts.rules.yaml", filepath.Join(samples, "alerts.rules.yaml"), manifests.Namespace, m.Namespace,
		"/var/run/secrets/kubernetes.io/serviceaccount/token", harness.WriteFile(t, dir, "token", []byte(token)),
		"/etc/tender-ca/ca.crt", harness.WriteFile(t, dir, "hub.crt", secret.Data["ca.crt"]),
	).Replace(string(sample))
	config = regexp.MustCompile(`(?s)kubernetes_sd_configs:.*`).ReplaceAllString(config,
		fmt.Sprintf("static_configs: [{targets: [%q]}]\n", m.Config.Metrics.BindAddress))
	otherCA, _ := harness.LoopbackCertificate(t)
	harness.WriteFile(t, dir, "other.crt", otherCA.CertPEM)
	_, job, _ := strings.Cut(config, "scrape_configs:\n")
	config += strings.NewReplacer("job_name: tender", "job_name: wrong-ca", "hub.crt", "other.crt").Replace(job)
	config += "global: {scrape_interval: 2s, evaluation_interval: 1s}\n"

	p := prometheus{t, harness.Address(t)}
	harness.Start(t, nil, harness.SystemProgram(t, "prometheus"), "--config.file="+harness.WriteFile(t, dir, "prometheus.yaml", []byte(config)),
		"--web.listen-address="+p.address, "--storage.tsdb.path="+filepath.Join(dir, "data"))
	return p
}

// waitFor waits until a query has a result.
func (p prometheus) waitFor(query string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		body, err := harness.Fetch("http://" + p.address + "/api/v1/query?query=" + url.QueryEscape(query))
		if err != nil {
			return err
		}
		var answer struct {
			Data struct{ Result []json.RawMessage }
		}
		if err := json.Unmarshal([]byte(body), &answer); err != nil || len(answer.Data.Result) > 0 {
			return err
		}
		return fmt.Errorf("%s has no result", query)
	})
}

func TestPrometheusVerifiesTheManagerAndSeesABrokenFleet(t *testing.T) {
	m := harness.StartHub(t).StartManager(t, func(c *harness.Config) { c.Metrics.Secure = true })
	broken := build.Cluster(m.Fleet, "no-project")
	broken.Spec.Type, broken.Spec.GKE = "GKE", &fleetv1.GKESpec{}
	m.Hub.MustCreate(t, build.Cluster(m.Fleet, "north"), build.Cluster(m.Fleet, "south"), broken)
	p := startPrometheus(t, m)
	p.waitFor(`up{job="tender"} == 1`)
	p.waitFor(`up{job="wrong-ca"} == 0`)

	inFleet := fmt.Sprintf("namespace=%q", m.Fleet)
	p.waitFor(`tender_clusters{ready="True", reason="Ready", cluster="", ` + inFleet + `} == 2`)
	// The alerts are pending. The promtool test covers how long they take to fire.
	p.waitFor(`ALERTS{alertname="TenderClustersNotReady", reason=~"SettingMissing|CRDMissing", ` + inFleet + `}`)

	m.EditAccepted(t, func(c *harness.Config) { c.Cache.Namespaces = []string{"storse"} })
	p.waitFor(`ALERTS{alertname="TenderFleetVanished", ` + inFleet + `}`)
	p.waitFor(`ALERTS{alertname="TenderHasNoClusters"}`)

	m.Edit(t, func(c *harness.Config) { c.Cache.Namespaces, c.Metrics.PerCluster = []string{m.Fleet}, true })
	p.waitFor(`tender_clusters{ready="False", cluster="no-project"} == 1`)
	p.waitFor(`absent(ALERTS{alertname="TenderFleetVanished"})`)

	m.EditAccepted(t, func(c *harness.Config) { c.Cache.WatchFilter = "mistyped" })
	p.waitFor(`ALERTS{alertname="TenderFleetVanished", ` + inFleet + `}`)
}
