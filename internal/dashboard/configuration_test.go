package dashboard

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/manifests"
)

func TestTheConfigurationPageHidesCredentials(t *testing.T) {
	outputs := func(version string) string {
		return `[{"name": "http", "properties": {"host": "logs-` + version + `", "http_passwd": "hunter` + version + `"}}]`
	}
	text := func(version string) string {
		return "controllers: {cluster: {fluentBit: {outputs: " + outputs(version) + "}}}\n"
	}
	status, recorded := configstatus.Status{}, history.History{}
	if err := status.SetReplica(configstatus.Replica{Name: "tender", Release: "v1.0.0"}); err != nil {
		t.Fatal(err)
	}
	status.SetLastGood("v1.0.0", text("2"))
	recorded.Put(history.Revision{Text: text("1")})
	recorded.Put(history.Revision{Text: text("2"), Changes: []config.Change{{Path: "outputs", Old: outputs("1"), New: outputs("2")}}})

	var view configurationView
	view.describe(map[string]*corev1.ConfigMap{
		manifests.ConfigMap:    {Data: map[string]string{manifests.ConfigKey: text("3")}},
		configstatus.ConfigMap: {Data: status},
		history.ConfigMap:      {Data: recorded},
	})
	page, err := json.Marshal(view)
	if err != nil || strings.Contains(string(page), "hunter") ||
		!strings.Contains(view.Unapplied, "logs-3") || !strings.Contains(view.History[0].Diff, "logs-1") {
		t.Errorf("got %s, %v", page, err)
	}
}
