package config_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// storeAsUTF16 puts a text under the ConfigMap's binaryData, as kubectl does with a file from Windows, and returns the bytes.
func (m manager) storeAsUTF16(t *testing.T, text string, options ...client.UpdateOption) (string, error) {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	harness.Must(t, err)
	configMap := m.configMap(t, manifests.ConfigMap)
	configMap.Data, configMap.BinaryData = nil, map[string][]byte{manifests.ConfigKey: []byte(encoded)}
	return encoded, m.Hub.Update(t.Context(), configMap, options...)
}

func TestAUTF16ConfigurationBehavesAsAnyOther(t *testing.T) {
	t.Parallel()
	m := start(t)
	m.RegisterWebhooks(t)
	text := "# Zürich\n" + strings.Replace(m.text(t), "verbosity: 0", "verbosity: 1", 1)
	harness.Eventually(t, func() error {
		_, err := m.storeAsUTF16(t, badText, client.DryRunAll)
		return contains(fmt.Sprint(err), badTextFaults()...)
	})
	file, err := m.storeAsUTF16(t, text)
	harness.Must(t, err)
	m.WriteFile(t, file)
	m.reports(t, func(r configstatus.Replica) bool {
		return r.State == configstatus.Applied && r.ConfigMap == r.File && r.Behind == ""
	})

	if got := m.tenderctl(t, "config", "view", "--as-written").OK(t); got != text {
		t.Errorf("view --as-written prints %q", got)
	}
	if out := m.tenderctl(t, "config", "view"); out.Code != 0 || out.Stderr != "" {
		t.Errorf("view says %q", out.Stderr)
	}
	if got := m.tenderctl(t, "config", "status").OK(t); strings.Contains(got, "behind") {
		t.Errorf("status prints:\n%s", got)
	}
	exported := m.Hub.Kubectl(t, "", "get", "configmap", manifests.ConfigMap, "--namespace", m.Namespace, "-o", "yaml").OK(t)
	m.Hub.Tenderctl(t, exported, "config", "validate", "-").OK(t)
	harness.Must(t, contains(m.Hub.Tenderctl(t, exported, "config", "migrate", "-").OK(t), "# Zürich", "verbosity: 1"))

	unchanged := m.tenderctl(t, "config", "set", "logging.verbosity=1")
	harness.Must(t, contains(unchanged.OK(t)+unchanged.Stderr, "already", m.Name))
	diff := m.tenderctl(t, "config", "set", "logging.verbosity=2", "--dry-run").OK(t)
	if harness.Must(t, contains(diff, "\n-  verbosity: 1\n+  verbosity: 2\n")); strings.Count(diff, "\n-") != 1 {
		t.Errorf("the diff is:\n%s", diff)
	}
	m.tenderctl(t, "config", "set", "logging.verbosity=2", "--wait=false").OK(t)
	if got := m.text(t); got != strings.Replace(text, "verbosity: 1", "verbosity: 2", 1) {
		t.Errorf("after set, the text is:\n%s", got)
	}
}
