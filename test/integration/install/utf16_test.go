package install_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// replaceConfigFromFile has kubectl create the ConfigMap from a file, which must not be UTF-8.
func (s *site) replaceConfigFromFile(content string) {
	s.t.Helper()
	s.kubectl("", "delete configmap "+manifests.ConfigMap)
	s.kubectl("", "create configmap "+manifests.ConfigMap, "--from-file="+s.file(manifests.ConfigKey, content))
	if string(get[corev1.ConfigMap](s, manifests.ConfigMap).BinaryData[manifests.ConfigKey]) != content {
		s.t.Fatal("kubectl did not put the file under binaryData")
	}
}

// asWindowsFile returns a text as Windows PowerShell writes it.
func asWindowsFile(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	harness.Must(t, err)
	return encoded
}

func TestAUTF16ConfigurationIsUpgradedAndRolledBack(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{ServiceType: corev1.ServiceTypeLoadBalancer}))
	file := asWindowsFile(t, userConfig)
	s.replaceConfigFromFile(file)

	harness.Must(t, initWith(s.installer(first()), install.Options{}))
	if got := get[corev1.ConfigMap](s, manifests.ConfigMap); string(got.BinaryData[manifests.ConfigKey]) != file || len(got.Data) > 0 {
		t.Errorf("init changed the file: %q", got.Data)
	}
	harness.Must(t, upgradeWith(s.installer(second()), install.Options{}))
	s.wantInstalled(second(), "only-second", "only-first", "size: 2")
	harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
	if got := s.configText(); got != userConfig {
		t.Errorf("after the rollback, the configuration is:\n%s", got)
	}
}

func TestInstallCommandsReadBinaryData(t *testing.T) {
	s := newSite(t)
	s.init().OK(t)
	s.replaceConfigFromFile(asWindowsFile(t, header+"logging: {verbosity: 3} # Zürich\n"))
	exported := s.file("exported.yaml", s.kubectl("", "get configmap -o yaml "+manifests.ConfigMap))
	s.wantNoWrites(func() {
		wantParts(t, s.ctl("", "upgrade", "plan").OK(t), "merged with", "-logging: {verbosity: 3} # Zürich\n", "+  verbosity: 3")
		wantRefusal(t, s.init("--config", s.file("other.yaml", header)), "already holds another configuration")
		wantParts(t, s.init("--dry-run", "--config", exported).OK(t), "verbosity: 3")
	})
	s.init("--url", "https://hub.example.com").OK(t)
	wantParts(t, s.configText(), "# Zürich", "https://hub.example.com")

	latin1 := header + "# Z\xfcrich\n"
	s.replaceConfigFromFile(latin1)
	s.wantNoWrites(func() { wantRefusal(t, s.ctl("", "upgrade", "apply"), "line 3", "UTF-8") })
	s.ctl("", "upgrade", "apply", "--wait=false", "--config", exported).OK(t)
	if got := get[corev1.ConfigMap](s, manifests.ConfigMap).BinaryData[install.PreviousKey]; string(got) != latin1 {
		t.Errorf("the previous text is %q", got)
	}
}
