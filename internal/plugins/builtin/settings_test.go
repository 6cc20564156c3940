package builtin

import (
	"strings"
	"testing"
)

func TestBadClusterAndPluginSettingsAreRefused(t *testing.T) {
	cluster := func(settings string) string { return "controllers: {cluster: {" + settings + "}}" }
	output := func(settings string) string { return cluster("fluentBit: {outputs: [{" + settings + "}]}") }
	endpoint := func(address string) string {
		return `plugins: {agent-monitoring-sa: {config: {secretManager: {endpoint: "` + address + `"}}}}`
	}
	for text, want := range map[string]string{
		cluster("gke: {projectID: Acme Fleet}"):                            "a project's ID",
		cluster("gke: {location: EU}"):                                     "region or zone",
		cluster(`gke: {machineType: ""}`):                                  "machine type",
		cluster("fluentBit: {outputs: []}"):                                "at least one output",
		cluster("fluentBit: {enabled: false, outputs: []}"):                "",
		output("name: forward, properties: {port: 24224, tls: on}"):        "",
		output("name: lokki"):                                              `did you mean "loki"?`,
		output("name: elasticsearch"):                                      `did you mean "es"?`,
		output("name: kafka_rest"):                                         `did you mean "kafka-rest"?`,
		output("name: nothing-like-it"):                                    "custom: true",
		output("name: Loki"):                                               "",
		output("name: lokki, custom: true"):                                "",
		output("match: x"):                                                 "name of a Fluent Bit output",
		output("name: http, properties: {Match: x}"):                       "already set",
		output(`name: http, lists: {header: ["X ${cluster.label.ring}"]}`): "${cluster.labels.KEY}",
		"plugins: {cluster-info: {config: {namespace: Flux}}}":             "plugins.cluster-info.config.namespace",
		endpoint("http://127.0.0.1:8085"):                                  "",
		endpoint("http://192.0.2.1:8085"):                                  "loopback",
		endpoint("https://secrets.example.com"):                            "a host and a port",
	} {
		_, err := Loader().Load([]byte("apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n" + text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
