package config_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

func TestLogging(t *testing.T) {
	t.Parallel()
	m := start(t)
	const request = `"msg":"Response"`

	t.Run("requests come and go, and no secret with them", func(t *testing.T) {
		m.neverLogged(t, 0, request)
		for i, verbosity := range []int32{8, 10} {
			skip := len(m.Log())
			m.apply(t, func(c *harness.Config) { c.Logging.Verbosity = verbosity })
			m.waitLog(t, skip, "Reloaded the configuration", "logging.verbosity: ")
			handleSecrets(t, m, []string{"eight", "ten"}[i])
			m.waitLog(t, skip, request)
			m.waitLog(t, skip, "/namespaces/"+m.Fleet+"/secrets")
		}
		assertNoSecretLogged(t, m)

		m.apply(t, func(c *harness.Config) { c.Logging.Verbosity = 0 })
		skip := len(m.Log())
		m.reconciled(t, m.newCluster(t, m.Fleet, "quiet"))
		m.neverLogged(t, skip, request)
	})

	t.Run("one controller", func(t *testing.T) {
		skip := len(m.Log())
		m.apply(t, func(c *harness.Config) { c.Logging.Controllers = map[string]int32{"kubeconfig": 5} })
		m.reconciled(t, m.newCluster(t, m.Fleet, "one"))
		m.waitLog(t, skip, `"controller":"kubeconfig"`, `"cluster":"`+m.Fleet+`/one"`, `"v":5`)
		m.neverLogged(t, skip, `"controller":"cluster"`, `"level":"debug"`)
		m.apply(t, func(c *harness.Config) { c.Logging.Controllers = nil })
	})

	t.Run("log-level for one Cluster", func(t *testing.T) {
		skip, text := len(m.Log()), m.text(t)
		m.tenderctl(t, "log-level", "5", "--cluster", m.Fleet+"/one").OK(t)
		m.waitLog(t, skip, `"controller":"cluster"`, `"cluster":"`+m.Fleet+`/one"`, `"v":5`)
		m.reconciled(t, m.newCluster(t, m.Fleet, "other"))
		m.neverLogged(t, skip, m.Fleet+"/other", `"level":"debug"`)
		harness.Must(t, contains(m.tenderctl(t, "config", "status").OK(t), "verbosity 5 for Cluster "+m.Fleet+"/one"))
		if m.text(t) != text {
			t.Error("log-level changed the configuration's text")
		}

		skip = len(m.Log())
		m.tenderctl(t, "log-level", "0").OK(t)
		m.waitLog(t, skip, "temporary log levels", `"levels":"[]"`)
	})

	t.Run("log-level ends by itself", func(t *testing.T) {
		// A loaded machine may take longer to start the raise than it lasts.
		var skip int
		for duration := 3 * time.Second; ; duration *= 2 {
			skip = len(m.Log())
			m.tenderctl(t, "log-level", "4", "--controller", "config", "--for", duration.String()).OK(t)
			<-time.After(duration)
			if _, err := m.logged(skip, `"controller":"config"`, `"v":4`); err == nil || duration > time.Minute {
				harness.Must(t, err)
				break
			}
		}
		m.waitLog(t, skip, "temporary log levels", `"levels":"[]"`)
		skip = len(m.Log())
		m.apply(t, func(c *harness.Config) { c.ClientConnection.Burst++ })
		m.neverLogged(t, skip, `"level":"debug"`)
	})

	t.Run("log-level refuses bad input", func(t *testing.T) {
		for want, args := range map[string][]string{
			"from 0 to 10":        {"loud"},
			"kubeconfig":          {"3", "--controller", "clusters"},
			"NAMESPACE/NAME":      {"3", "--cluster", "one"},
			"logging.verbosity=N": {"3", "--for", "0s"},
		} {
			harness.Must(t, contains(m.tenderctl(t, append([]string{"log-level"}, args...)...).Stderr, "error:", want))
		}
	})

	t.Run("format", func(t *testing.T) {
		m.apply(t, func(c *harness.Config) { c.Logging.Format = "text" })
		m.waitLog(t, 0, "\tinfo\tReloaded the configuration\t", "logging.format: json -> text")
	})
}

// handleSecrets has the manager read and write Secrets of each sort.
func handleSecrets(t *testing.T, m manager, name string) {
	ca, err := pki.NewCA(name, time.Now(), time.Hour*24*3650)
	harness.Must(t, err)
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Fleet, Name: name, Labels: map[string]string{fleetv1.SyncableLabel: "true"}}
	}
	cluster := &fleetv1.Cluster{ObjectMeta: meta(name), Spec: fleetv1.ClusterSpec{Type: "edge"}}
	release := &fleetv1.SyncedObject{ObjectMeta: meta(name), Spec: fleetv1.SyncedObjectSpec{
		ClusterName: name, SecretRefs: []fleetv1.SecretRef{{Name: name + "-pay", TargetNamespace: "pos"}},
	}}
	m.Hub.MustCreate(t, cluster, release,
		&corev1.Secret{ObjectMeta: meta(fleetv1.CASecretName(name)), Data: map[string][]byte{"tls.crt": ca.CertPEM, "tls.key": ca.KeyPEM}},
		&corev1.Secret{ObjectMeta: meta(name + "-pay"), StringData: map[string]string{"password": "correct-horse-battery"}})
	m.Hub.MergePatch(t, cluster, `{"spec":{"controlPlaneEndpoint":{"host":"127.0.0.1","port":6443}}}`)
	m.Hub.WaitCondition(t, cluster, fleetv1.KubeconfigReadyCondition, metav1.ConditionTrue, "")
	m.Hub.WaitCondition(t, release, fleetv1.ReadyCondition, metav1.ConditionTrue, "")
}

func assertNoSecretLogged(t *testing.T, m manager) {
	m.neverLogged(t, 0, `"body"`)
	m.neverLogged(t, 0, "Bearer ey")
	log, err := os.ReadFile(m.LogFile)
	harness.Must(t, err)
	for _, namespace := range []string{m.Namespace, m.Fleet} {
		var secrets corev1.SecretList
		harness.Must(t, m.Hub.List(t.Context(), &secrets, client.InNamespace(namespace)))
		for _, secret := range secrets.Items {
			for key, value := range secret.Data {
				for _, piece := range append(strings.Fields(string(value)), base64.StdEncoding.EncodeToString(value)) {
					if key != "username" && len(piece) > 20 && !strings.Contains(piece, "://") && !strings.Contains(piece, m.Fleet) &&
						strings.Contains(string(log), piece) {
						t.Errorf("the log has %q, of key %s of Secret %s", piece, key, secret.Name)
					}
				}
			}
		}
	}
}
