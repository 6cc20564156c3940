package config_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func set(t *testing.T, text string, assignments ...string) string {
	t.Helper()
	edited, err := loader().Set([]byte(text), assignments...)
	harness.Must(t, err)
	return string(edited)
}

func TestSetChangesOnlyItsOwnLines(t *testing.T) {
	for _, c := range []struct{ assignment, before, after string }{
		{"logging.verbosity=4", "logging:\n\n    # why\n    verbosity: 1 # low\n\n    # how\n    format:   text\n",
			"logging:\n\n    # why\n    verbosity: 4 # low\n\n    # how\n    format:   text\n"},
		{"logging.verbosity=4", "logging:\n  format: text\n\n# next\ntls: {}\n", "logging:\n  format: text\n  verbosity: 4\n\n# next\ntls: {}\n"},
		{"logging.verbosity=4", "tls: {}", "tls: {}\nlogging:\n  verbosity: 4\n"},
		{"logging.verbosity=4", "logging:\n#  format: text\ntls: {}\n", "logging:\n  verbosity: 4\n#  format: text\ntls: {}\n"},
		{"logging.verbosity=4", "logging: {\n  format: text\n} # flow\ntls: {}\n", "logging: # flow\n  format: text\n  verbosity: 4\ntls: {}\n"},
		{"logging.verbosity=4", "logging:\n  verbosity: loud\n", "logging:\n  verbosity: 4\n"},
		{"logging.verbosity=null", "logging:\n  verbosity: 3\n", "logging:\n  verbosity: 0\n"},
		{"logging.verbosty=null", "logging:\n  verbosty: 3\n  format: text\n", "logging:\n  format: text\n"},
		{"logging.controllers.cluster=5", "logging:\n  controllers: {}\n", "logging:\n  controllers:\n    cluster: 5\n"},
		{"logging.controllers.cluster=null", "logging:\n  controllers:\n    cluster: 5\n", "logging:\n  controllers: {}\n"},
		{"cache.namespaces=a,b", "cache:\n  namespaces:\n  - x\n  - y\n  watchFilter: z\n", "cache:\n  namespaces: [a, b]\n  watchFilter: z\n"},
		{"cache.namespaces=", "cache:\n  namespaces: [a]\n", "cache:\n  namespaces: []\n"},
		{"cache.namespaces[1]=b", "cache:\n  namespaces:\n    # first\n    - a # one\n", "cache:\n  namespaces:\n    # first\n    - a # one\n    - b\n"},
		{"cache.namespaces[0]=null", "cache:\n  namespaces: [a, b]\n", "cache:\n  namespaces: [b]\n"},
		{"cache.watchFilter=0042", "", "cache:\n  watchFilter: \"0042\"\n"},
		{"webhook.certDir=/a #b: c=d", "webhook:\n  certDir: |\n    x\n    # y\ntls: {}\n", "webhook:\n  certDir: \"/a #b: c=d\"\ntls: {}\n"},
		{"plugins.backup.clusterSelector.matchLabels.example.com/ring=canary", "",
			"plugins:\n  backup:\n    clusterSelector:\n      matchLabels:\n        example.com/ring: canary\n"},
		{"plugins.backup.config.targets[0].port=2", "", "plugins:\n  backup:\n    config:\n      targets:\n        - host: vault\n          port: 2\n"},
	} {
		t.Run(c.assignment, func(t *testing.T) { equal(t, head+c.after, set(t, head+c.before, c.assignment)) })
	}
}

func TestSetKeepsEveryComment(t *testing.T) {
	edited := set(t, commented, "cache.namespaces=[c]", "tls.minVersion=VersionTLS12", "plugins.backup.config.targets[0].host=b", "logging.format=text")
	equal(t, 18, strings.Count(edited, "# c0")+strings.Count(edited, "# c1"))
}

func TestSetLeavesWhatSharesAnAnchor(t *testing.T) {
	const text = head + "controllers:\n  syncedObject: &few\n    concurrency: 3\n  delivery: *few\n  kubeconfig:\n    <<: *few\n"
	for _, name := range []string{"syncedObject", "delivery", "kubeconfig"} {
		c := load(t, set(t, text, "controllers."+name+".concurrency=9")).Config.Controllers
		want := map[string]int32{"syncedObject": 3, "delivery": 3, "kubeconfig": 3}
		want[name] = 9
		equal(t, want, map[string]int32{"syncedObject": c.SyncedObject.Concurrency, "delivery": c.Delivery.Concurrency, "kubeconfig": c.Kubeconfig.Concurrency})
	}
}

func TestSetChangesNoOtherValueInUnusualYAML(t *testing.T) {
	for _, body := range []string{
		"cache:\n  ? watchFilter\n  : a\n",
		"cache:\n  &key watchFilter: a\nwebhook:\n  certDir: *key\n",
		"cache:\n  watchFilter: &value a\nwebhook:\n  certDir: *value\n",
		"webhook:\n  certDir: |+\n    a\n\n\n",
		"webhook:\n  certDir: |\n    a",
		"webhook:\n  certDir: \"a\nb\"\n",
		"webhook:\n  certDir: \"a\u2028b\"\ncache:\n  watchFilter: a",
	} {
		want := load(t, head+body).Config
		want.Cache.WatchFilter = "edited"
		equal(t, departures(want), departures(load(t, set(t, head+body, "cache.watchFilter=edited")).Config))
	}
}

func TestSetTakesAnyTextThatLoads(t *testing.T) {
	for _, text := range []string{
		oldHead + "syncPeriod: 1h\n",
		`{"apiVersion": "config.tenderfleet.io/v1beta1", "kind": "ControllerManagerConfiguration", "cache": {"syncPeriod": "1h"}}`,
		"\ufeff---\r\n" + head + "cache:\r\n  syncPeriod: 1h\r\n---\r\n",
	} {
		equal(t, []string{"logging.verbosity=4", "cache.syncPeriod=1h"}, departures(load(t, set(t, text, "logging.verbosity=4")).Config))
	}
}

func TestSetJudgesOnlyTheResult(t *testing.T) {
	set(t, head, "leaderElection.renewDeadline=40s", "leaderElection.leaseDuration=1m")
	for assignment, want := range map[string]string{
		"leaderElection.renewDeadline=40s": "must be longer than renewDeadline",
		"logging.verbosity=loud":           `logging.verbosity: "loud" is not a whole number`,
		"logging.verbosty=4":               `unknown field "logging.verbosty": did you mean "verbosity"?`,
		"logging.verbosty=null":            `unknown field "logging.verbosty"`,
		"logging.verbosity":                "write PATH=VALUE",
		"logging.verbosity=":               "give one value",
		"logging.verbosity.x=1":            "logging.verbosity is a single value",
		"logging={":                        "reading the value",
		"cache.namespaces[3]=a":            "the list has no item",
	} {
		if _, err := loader().Set([]byte(head), assignment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", assignment, err, want)
		}
	}
}
