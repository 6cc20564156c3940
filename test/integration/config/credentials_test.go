package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/test/harness"
)

func TestALiteralPasswordIsDeliveredAndNeverShown(t *testing.T) {
	t.Parallel()
	m := start(t)
	mount(t, m)
	cluster := m.healthyClusters(t, "")[0]
	output := func(password string) string {
		return fmt.Sprintf("%s=[{name: http, properties: {host: logs.example.com, http_passwd: %s}}]", outputsField, password)
	}
	shown := map[string]string{}
	run := func(args ...string) string {
		out := m.tenderctl(t, append([]string{"config"}, args...)...)
		shown[strings.Join(args, " ")] = out.OK(t) + out.Stderr
		return out.Stdout + out.Stderr
	}
	harness.Must(t, contains(run("set", output("hunter2")), "http_passwd", "${NAME}"))
	harness.Eventually(t, func() error {
		return contains(m.Hub.Kubectl(t, "", "get", "syncedobject", cluster.Name+"-fluent-bit", "-n", m.Fleet, "-o", "yaml").Stdout, "hunter2")
	})
	run("plan", output("hunter3"), "-o", "json")
	run("set", output("hunter3"), "--dry-run")
	run("set", output("hunter3"))
	harness.Must(t, contains(run("diff"), "Only a hidden credential differs"))
	harness.Must(t, contains(run("view"), "logs.example.com"))
	harness.Must(t, contains(run("status"), "${NAME}"))
	run("diff", "1")
	run("history")
	run("history", "-o", "json")
	harness.Must(t, contains(m.tenderctl(t, "config", "view", "--as-written").OK(t), "hunter3"))

	shown["/configz"] = fmt.Sprint(m.configz(t).Controllers.Cluster.FluentBit.Outputs)
	shown["the log"] = m.Log()
	shown["the Events"] = m.Hub.Kubectl(t, "", "get", "events", "-n", m.Namespace, "-o", "yaml").OK(t)
	shown["the reports"] = fmt.Sprint(configstatus.Of(m.configMap(t, configstatus.ConfigMap)).Replicas())
	for where, text := range shown {
		if strings.Contains(text, "hunter") {
			t.Errorf("%s shows the password:\n%.2000s", where, text)
		}
	}
}
