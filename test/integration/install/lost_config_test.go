package install_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// loseConfig stores the configuration as a release's last good copy, as its manager would, and deletes the ConfigMap.
func (s *site) loseConfig(release string) (lastGood string) {
	s.t.Helper()
	status := configstatus.Status{}
	status.SetLastGood(release, s.configText())
	s.kubectl("", "delete configmap --ignore-not-found "+manifests.ConfigMap+" "+configstatus.ConfigMap)
	s.MustCreate(s.t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: configstatus.ConfigMap}, Data: status})
	return status.LastGood(release)
}

func TestInitRestoresADeletedConfiguration(t *testing.T) {
	s := newSite(t)
	s.init().OK(t)
	m := s.startManager(s.NewNamespace(t, "fleet"))
	var lastGood string
	harness.Eventually(t, func() error {
		var configMap corev1.ConfigMap
		s.has(&configMap, s.namespace, configstatus.ConfigMap)
		status := configstatus.Of(&configMap)
		for _, replica := range status.Replicas() {
			if lastGood = status.LastGood(replica.Release); lastGood != "" {
				return nil
			}
		}
		return fmt.Errorf("there is no last good copy in %v", status)
	})
	m.Stop()
	// A pod's probes cannot reach the loopback address that this process had.
	status := get[corev1.ConfigMap](s, configstatus.ConfigMap)
	lastGood = strings.Replace(lastGood, m.Config.Health.BindAddress, ":8081", 1)
	for key := range status.Data {
		status.Data[key] = lastGood
	}
	harness.Must(t, s.Update(t.Context(), status))

	s.kubectl("", "delete configmap "+manifests.ConfigMap)
	wantRefusal(t, s.ctl("", "config", "view"), "tenderctl init", "last good")
	out := s.init()
	out.OK(t)
	wantParts(t, out.Stderr, "restored from the last good copy")
	if got := s.configText(); got != lastGood {
		t.Errorf("the configuration is now:\n%s", got)
	}

	s.kubectl("", "patch configmap "+manifests.ConfigMap+" --type=json -p", `[{"op": "move", "from": "/data/config.yaml", "path": "/data/config.yml"}]`)
	wantParts(t, s.ctl("", "upgrade", "plan").OK(t), "Configuration: restored from the last good copy")
	s.ctl("", "upgrade", "apply", "--wait=false").OK(t)
	wantParts(t, s.configText(), m.Fleet)
}

func TestAnotherReleaseRestoresADeletedConfiguration(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{Config: []byte(userConfig), ServiceType: corev1.ServiceTypeLoadBalancer}))

	lastGood := s.loseConfig(first().Version)
	s.wantNoWrites(func() { wantRefusal(t, s.init("--url", "https://hub.example.com"), "without flags to restore") })
	wantParts(t, s.init().OK(t), "The configuration of Tender v1.0.0", "is restored")
	s.wantInstalled(first(), "only-first", "only-second", "size: 1")
	wantRefusal(t, s.init(), "tenderctl upgrade plan")

	s.loseConfig(first().Version)
	harness.Must(t, upgradeWith(s.installer(second()), install.Options{}))
	s.wantInstalled(second(), "only-second", "only-first", "size: 2", "colour: green")
	harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
	if got := s.configText(); got != lastGood {
		t.Errorf("after the rollback, the configuration is:\n%s", got)
	}

	// tenderctl delete removes the record of the installed release, but not the last good copy.
	s.ctl("", "delete").OK(t)
	s.loseConfig(first().Version)
	harness.Must(t, initWith(s.installer(second()), install.Options{ServiceType: corev1.ServiceTypeLoadBalancer}))
	s.wantInstalled(second(), "only-second", "only-first", "colour: green")
}

func TestALastGoodCopyThatIsRefusedIsNotReplacedByTheDefaults(t *testing.T) {
	s := newSite(t)
	s.init().OK(t)
	s.setConfig(header + "fieldOfALaterRelease: true\n")
	s.loseConfig("v99.0.0+build")
	s.wantNoWrites(func() { wantRefusal(t, s.init(), "the last good copy", "fieldOfALaterRelease", "--config") })
	s.init("--config", s.file("mine.yaml", header+"logging: {verbosity: 4}\n")).OK(t)
	wantParts(t, s.configText(), "verbosity: 4")
}
