package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/config"
)

func TestABadValueIsRefusedWithLinePathAndCause(t *testing.T) {
	for body, want := range map[string]string{
		"logging:\n  verbosty: 4":                   `line 4: logging.verbosty: unknown field: did you mean "verbosity"?`,
		"Logging: {}":                               `line 3: Logging: unknown field: did you mean "logging"?`,
		"verbosity: 4":                              `line 3: verbosity: unknown field: did you mean logging.verbosity?`,
		"logging.verbosity: 4":                      `line 3: logging.verbosity: unknown field: did you mean logging.verbosity?`,
		"health: {colour: red}":                     `line 3: health.colour: unknown field: use one of bindAddress`,
		"logging:\n  format: text\n  format: json":  `line 5: logging.format: already set on line 4`,
		"cache:\n  syncPeriod: 10":                  `line 4: cache.syncPeriod: "10" is not a duration: write a number with the unit`,
		"cache:\n  syncPeriod: 30d":                 `line 4: cache.syncPeriod: "30d" is not a duration`,
		"cache:\n  syncPeriod: -1h":                 `line 4: cache.syncPeriod: must be at least 1s, not -1h`,
		"clientConnection:\n  qps: -1":              `line 4: clientConnection.qps: must be at least 1, not -1`,
		"clientConnection:\n  qps: NaN":             `line 4: clientConnection.qps: "NaN" is not a number`,
		"clientConnection:\n  burst: 1,000":         `line 4: clientConnection.burst: "1,000" is not a whole number`,
		"clientConnection:\n  burst: 4294967297":    `line 4: clientConnection.burst: "4294967297" is out of range`,
		"logging:\n\tverbosity: 4":                  `line 4: a tab is used for indentation`,
		"logging:\n  verbosity:4":                   `line 3: logging: must be keys and values, not "verbosity:4": put a space after the colon`,
		"logging: {verbosity: 11}":                  `line 3: logging.verbosity: must be at most 10, not 11`,
		"logging: {verbosity: [1]}":                 `line 3: logging.verbosity: must be a single value, not a list`,
		"logging: {format: jsn}":                    `line 3: logging.format: "jsn" is not supported: did you mean "json"?`,
		"logging: {format: console}":                `line 3: logging.format: "console" is not supported: use one of json, text`,
		"logging: {controllers: {syncedobject: 1}}": `line 3: logging.controllers[syncedobject]: "syncedobject" is not supported: did you mean "syncedObject"?`,
		"logging: {controllers: {config: 11}}":      `line 3: logging.controllers[config]: must be at most 10`,
		"logging: {controllers: {config: }}":        `line 3: logging.controllers[config]: has no value`,
		"metrics: {secure: maybe}":                  `line 3: metrics.secure: "maybe" is neither true nor false`,
		"cache: {namespaces: stores}":               `line 3: cache.namespaces: must be a list`,
		"cache:\n  namespaces:\n  - a\n  - B":       `line 6: cache.namespaces[1]: "B" is not valid`,
		"cache: {namespaces: [a, a]}":               `line 3: cache.namespaces[1]: duplicate value`,
		"cache: {watchFilter: a b}":                 `line 3: cache.watchFilter: "a b" is not valid`,
		"cache:\n  watchFilter: !blue":              `line 4: cache.watchFilter: YAML takes "!blue" for a tag`,

		"leaderElection:\n  leaseDuration: 10s\n  renewDeadline: 10s": `line 4: ` +
			`leaderElection.leaseDuration: "10s" is not valid: must be longer than renewDeadline`,
		"leaderElection:\n  renewDeadline: 2s\n  retryPeriod: 2s": `line 4: leaderElection.renewDeadline: "2s" is not valid: must be longer than 2.4s`,
		"leaderElection: {resourceLock: endpoints}":               `line 3: leaderElection.resourceLock: "endpoints" is not supported: use one of leases`,
		"leaderElection: {resourceName: My Lease}":                `line 3: leaderElection.resourceName: "My Lease" is not valid`,
		`leaderElection: {resourceName: ""}`:                      `line 3: leaderElection.resourceName: required value`,

		"health: {bindAddress: 8081}":           `line 3: health.bindAddress: "8081" is not valid: must be host:port`,
		"health: {bindAddress: ':99999'}":       `line 3: health.bindAddress: ":99999" is not valid: the port`,
		"health: {bindAddress: '10.0.0.300:1'}": `line 3: health.bindAddress: "10.0.0.300:1" is not valid: the host`,
		"webhook: {bindAddress: '0'}":           `line 3: webhook.bindAddress: "0" is not valid`,

		"tls: {minVersion: '1.2'}": `line 3: tls.minVersion: "1.2" is not supported: use one of VersionTLS10`,
		"tls: {cipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA265]}": `line 3: ` +
			`tls.cipherSuites[0]: "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA265" is not supported: did you mean "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"?`,
		"tls: {cipherSuites: [TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384]}": `line 3: ` +
			`tls.cipherSuites: required value: Tender's own certificates need an ECDSA suite`,

		"controllers: {cluster: {fluentBit: {clusterSelector: {matchLabels: {ring: a b}}}}}": `line 3: ` +
			`controllers.cluster.fluentBit.clusterSelector.matchLabels: "a b" is not valid`,
		"plugins: {backup: {clusterSelector: ring=canary}}": `line 3: ` +
			`plugins.backup.clusterSelector: must be keys and values, not "ring=canary": write it as {matchLabels`,
		"plugins: {backup: {clusterSelector: {ring: canary}}}": `line 3: ` +
			`plugins.backup.clusterSelector.ring: unknown field: use one of matchLabels`,
		"plugins: {backup: {config: {skip: {matchExpressions: [{key: ring, operator: In}]}}}}": `line 3: ` +
			`plugins.backup.config.skip.matchExpressions[0].values: required value`,

		"plugins: {bakup: {}}":                                       `line 3: plugins.bakup: unknown plugin: did you mean "backup"?`,
		"plugins: {no-settings: {config: {a: 1}}}":                   `line 3: plugins.no-settings.config.a: unknown field: remove it`,
		"plugins: {backup: {config: {evry: 1h}}}":                    `line 3: plugins.backup.config.evry: unknown field: did you mean "every"?`,
		"plugins: {backup: {config: {quota: lots}}}":                 `line 3: plugins.backup.config.quota: "lots" is not valid`,
		"plugins: {backup: {config: {quota: 2Ti}}}":                  `line 3: plugins.backup.config.quota: must be at most 1Ti, not 2Ti`,
		"plugins: {backup: {config: {gateway: 1.2.3}}}":              `line 3: plugins.backup.config.gateway: "1.2.3" is not valid`,
		"plugins: {backup: {config: {keep: 0}}}":                     `line 3: plugins.backup.config.keep: must be at least 1`,
		"plugins: {backup: {config: {modes: [ful]}}}":                `line 3: plugins.backup.config.modes[0]: "ful" is not supported: did you mean "Full"?`,
		"plugins: {backup: {config: {targets: [{port: 1}]}}}":        `line 3: plugins.backup.config.targets[0].host: required value: name the machine`,
		"plugins: {backup: {config: {targets: [vault]}}}":            `line 3: plugins.backup.config.targets[0]: must be keys and values`,
		"plugins: {backup: {config: {fallback: {}}}}":                `line 3: plugins.backup.config.fallback.host: required value`,
		"plugins: {backup: {config: {byRegion: {emea: {port: 1}}}}}": `line 3: plugins.backup.config.byRegion[emea].host: required value`,
	} {
		t.Run(body, func(t *testing.T) { startWith(t, refusal(t, head+body+"\n"), want) })
	}
}

func TestEveryErrorComesAtOnceInOrder(t *testing.T) {
	startWith(t, refusal(t, head+`clientConnection: {qps: -1}
logging:
  verbosty: 4
leaderElection: {renewDeadline: 2s}
cache: {syncPeriod: "a\nb"}
`), "line 3: clientConnection.qps", "line 5: logging.verbosty", "line 6: leaderElection.renewDeadline", "line 7: cache.syncPeriod")
}

func TestListenersMayNotShareAPort(t *testing.T) {
	startWith(t, refusal(t, head+"health: {bindAddress: 'localhost:5443'}\n"),
		`delivery.bindAddress: ":5443" is not valid: health.bindAddress has port 5443 too`,
		`line 3: health.bindAddress: "localhost:5443" is not valid: delivery.bindAddress has port 5443 too`)
	for _, body := range []string{
		"health: {bindAddress: '127.0.0.1:80'}\nmetrics: {bindAddress: '[::1]:80'}",
		"health: {bindAddress: 0}\nmetrics: {bindAddress: 0}",
		"health: {bindAddress: ':9443'}\nwebhook: {enabled: false}",
	} {
		load(t, head+body)
	}
}

func TestAFileThatIsNoConfigurationIsRefused(t *testing.T) {
	aliases := head + "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	for name, c := range map[string]struct{ text, want string }{
		"empty":               {"", "the configuration is empty"},
		"only comments":       {"# Tender\n---\n", "the configuration is empty"},
		"an empty ConfigMap":  {inConfigMap("config.yaml", ""), "the configuration is empty"},
		"cut in the header":   {"apiVersion: config.tenderfleet.io/v1beta1\n", "line 1: kind: missing"},
		"cut after a key":     {head + "logging:\n  verbosity:", "line 4: logging.verbosity: the file ends before this key's value"},
		"cut in a comment":    {head + "logging:\n  # The form", "line 3: logging: the file ends before this key's value"},
		"a misspelt header":   {strings.Replace(head, "apiVersion", "apiversion", 1), `line 1: apiVersion: missing: is "apiversion" meant`},
		"a list":              {"- a\n", "line 1: a configuration is keys and values"},
		"two documents":       {head + "---\n" + head, "line 4: a second document starts here"},
		"a newer version":     {strings.Replace(head, "v1beta1", "v1", 1), `line 1: apiVersion: "config.tenderfleet.io/v1" is newer than v1beta1`},
		"a newer alpha":       {strings.Replace(head, "v1beta1", "v2alpha1", 1), `line 1: apiVersion: "config.tenderfleet.io/v2alpha1" is newer`},
		"another group":       {strings.Replace(head, "tenderfleet", "kueue.x-k8s", 1), `line 1: apiVersion: "config.kueue.x-k8s.io/v1beta1" is not a version`},
		"the old kind":        {strings.Replace(head, "Configuration", "Config", 1), `line 2: kind: "ControllerManagerConfig" is not supported`},
		"too large":           {head + strings.Repeat("#", config.MaxSize), "the file is larger than 1 MiB"},
		"runaway aliases":     {aliases, "line 1: its aliases expand to more than the limit"},
		"an alias in itself":  {head + "logging: &l {<<: *l}\n", "line 1: its aliases expand"},
		"Latin-1":             {head + "# caf\xe9\n", "line 3: the text is not UTF-8"},
		"other keys":          {inConfigMap("a", head) + "  b: c\n", "line 1: data: the ConfigMap has no key config.yaml, only [a, b]"},
		"bad binaryData":      {"kind: ConfigMap\nbinaryData: {config.yaml: '?'}\n", "line 2: binaryData: the value is not base64"},
		"no | in a ConfigMap": {strings.Replace(inConfigMap("config.yaml", head), " |", "", 1), "line 5: data: a ConfigMap holds text"},
	} {
		t.Run(name, func(t *testing.T) { startWith(t, refusal(t, c.text), c.want) })
	}
}

func TestLinesInAConfigMapAreTheFiles(t *testing.T) {
	startWith(t, refusal(t, inConfigMap("config.yaml", head+"logging:\n  verbosty: 4\n")), "line 9: logging.verbosty")
}

func TestTheErrorStaysSmall(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "%s%d: 1\n", strings.Repeat("k", 500), i)
	}
	lines := refusal(t, head+text.String())
	contains(t, lines[len(lines)-1], "and 900 more problems")
	if size := len(strings.Join(lines, "\n")); size > 64<<10 {
		t.Errorf("the error has %d bytes", size)
	}
}
