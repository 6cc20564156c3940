package config_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestRestartFieldsWaitForARestart(t *testing.T) {
	t.Parallel()
	m := start(t)
	oldMetrics, leases, certDir := m.Config.Metrics.BindAddress, m.Hub.NewNamespace(t, "leases"), t.TempDir()
	if _, err := harness.Fetch("http://" + oldMetrics + "/debug/pprof/"); err == nil {
		t.Error("profiles are served by default")
	}
	grant(t, m, leases, "Role", rbacv1.PolicyRule{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"},
		Verbs: []string{"get", "create", "update"}})
	own, err := pki.NewCA("our own", time.Now(), time.Hour)
	harness.Must(t, err)
	harness.WriteFile(t, certDir, "tls.crt", own.CertPEM)
	harness.WriteFile(t, certDir, "tls.key", own.KeyPEM)

	const cipher, rsaCipher = tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
	report := m.apply(t, func(c *harness.Config) {
		c.Logging.Verbosity = 1
		c.Health.BindAddress, c.Metrics.Secure, c.Webhook.CertDir = harness.Address(t), true, certDir
		c.TLS.CipherSuites = []string{tls.CipherSuiteName(cipher), tls.CipherSuiteName(rsaCipher)}
		c.Debugging = configv1.Debugging{EnableProfiling: true, EnableContentionProfiling: true}
		c.LeaderElection.ResourceName, c.LeaderElection.ResourceNamespace, c.LeaderElection.LeaseDuration.Duration = "other", leases, 142*time.Second
	})
	if cfg := m.configz(t); cfg.Logging.Verbosity != 1 || cfg.Metrics.Secure || len(report.Pending) != 9 {
		t.Errorf("in force: %+v, %+v; pending: %v", cfg.Logging, cfg.Metrics, report.Pending)
	}
	harness.Must(t, contains(strings.Join(report.Warnings, "\n"), "leaderElection.resourceName", "can both lead"))
	m.waitMetric(t, 1, restartPending)
	m.waitEvent(t, "RestartPending", "metrics.secure")
	harness.Must(t, contains(m.tenderctl(t, "config", "status").OK(t), "restart pending", "metrics.secure"))

	m.Stop()
	m.Start(t)
	if report := m.leads(t); len(report.Pending) > 0 {
		t.Errorf("still pending: %v", report.Pending)
	}

	t.Run("leaderElection", func(t *testing.T) {
		var lease coordinationv1.Lease
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKey{Namespace: leases, Name: "other"}, &lease))
		if !strings.HasPrefix(*lease.Spec.HolderIdentity, m.Name) || *lease.Spec.LeaseDurationSeconds != 142 {
			t.Errorf("got %v", &lease.Spec)
		}
	})

	t.Run("metrics.secure and debugging", func(t *testing.T) {
		token := &authenticationv1.TokenRequest{}
		harness.Must(t, m.Hub.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace,
			Name: manifests.ServiceAccount}}, token))
		answers := func(path, token string, parts ...string) {
			t.Helper()
			harness.Eventually(t, func() error { return contains(getSecurely(t, m, path, token), parts...) })
		}
		grant(t, m, "", "ClusterRole", rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics", "/debug/pprof/*"}, Verbs: []string{"get"}})
		answers("/metrics", "", "401")
		answers("/configz", token.Status.Token, "403")
		answers("/metrics", token.Status.Token, restartPending+" 0", "tender_build_info")
		answers("/debug/pprof/mutex?debug=1", token.Status.Token, "sampling period=1")
	})

	t.Run("tls.cipherSuites and webhook.certDir", func(t *testing.T) {
		for _, address := range []string{m.Config.Metrics.BindAddress, m.Config.Webhook.BindAddress, m.Config.Delivery.BindAddress} {
			state := handshake(t, address, tls.VersionTLS12)
			if !slices.Contains([]uint16{cipher, rsaCipher}, state.CipherSuite) {
				t.Errorf("%s chose %s", address, tls.CipherSuiteName(state.CipherSuite))
			}
		}
		if got := handshake(t, m.Config.Webhook.BindAddress, 0).PeerCertificates[0]; !got.Equal(own.Cert) {
			t.Errorf("the webhook serves the certificate of %s", got.Subject)
		}
	})

	m.Stop()
	m.Edit(t, func(c *harness.Config) {
		c.TLS = configv1.TLS{MinVersion: "VersionTLS13"}
		c.Webhook.Enabled, c.LeaderElection.LeaderElect, c.LeaderElection.ResourceName = false, false, "never"
	})
	m.Start(t)
	m.leads(t)

	t.Run("tls.minVersion, webhook.enabled and leaderElect", func(t *testing.T) {
		for _, address := range []string{m.Config.Metrics.BindAddress, m.Config.Delivery.BindAddress} {
			handshake(t, address, tls.VersionTLS13)
			if _, err := dial(address, tls.VersionTLS12); err == nil {
				t.Errorf("%s accepts TLS 1.2", address)
			}
		}
		if connection, err := net.Dial("tcp", m.Config.Webhook.BindAddress); err == nil {
			t.Errorf("the webhook is served: %v", connection.Close())
		}
		if err := m.Hub.Get(t.Context(), client.ObjectKey{Namespace: leases, Name: "never"}, &coordinationv1.Lease{}); err == nil {
			t.Error("a lease was taken")
		}
	})
}

// grant gives the manager's service account one more rule, through a Role or a ClusterRole.
func grant(t *testing.T, m manager, namespace, kind string, rule rbacv1.PolicyRule) {
	meta, rules := metav1.ObjectMeta{Namespace: namespace, Name: "more-" + m.Namespace}, []rbacv1.PolicyRule{rule}
	ref := rbacv1.RoleRef{Kind: kind, Name: meta.Name}
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: m.Namespace, Name: manifests.ServiceAccount}}
	if kind == "Role" {
		m.Hub.MustCreate(t, &rbacv1.Role{ObjectMeta: meta, Rules: rules}, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects})
	} else {
		m.Hub.MustCreate(t, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects})
	}
}

// getSecurely returns the metrics listener's status and body, or the error.
func getSecurely(t *testing.T, m manager, path, token string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+m.Config.Metrics.BindAddress+path, nil)
	harness.Must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%s\n%s", response.Status, body)
}

func dial(address string, maxVersion uint16) (tls.ConnectionState, error) {
	connection, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true, MaxVersion: maxVersion})
	if err != nil {
		return tls.ConnectionState{}, err
	}
	defer connection.Close()
	return connection.ConnectionState(), nil
}

func handshake(t *testing.T, address string, maxVersion uint16) (state tls.ConnectionState) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		state, err = dial(address, maxVersion)
		return err
	})
	return state
}

func TestALeaderThatLosesItsLeaseExits(t *testing.T) {
	t.Parallel()
	m := start(t, func(c *harness.Config) { c.LeaderElection.RenewDeadline.Duration = 30 * time.Second })
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Config.LeaderElection.ResourceName}}
	m.Hub.MergePatch(t, lease, `{"spec":{"holderIdentity":"another","leaseDurationSeconds":3600}}`)
	m.waitLog(t, 0, "error: leader election lost")
	if code := m.ExitCode(); code != 1 {
		t.Errorf("the exit code is %d", code)
	}
}
