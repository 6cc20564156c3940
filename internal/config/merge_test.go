package config_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/test/harness"
)

// migrate returns a text in the newest version, having checked that it means
// the same and that migrating it again changes nothing.
func migrate(t testing.TB, text string) string {
	t.Helper()
	once, _, err := loader().Merge([]byte(text), nil)
	harness.Must(t, err)
	equal(t, nil, config.Diff(load(t, text).Config, load(t, string(once)).Config))
	twice, _, err := loader().Merge(once, nil)
	harness.Must(t, err)
	equal(t, string(once), string(twice))
	return string(once)
}

func TestMigratingWritesOutEveryDefault(t *testing.T) {
	equal(t, string(loader().DefaultFile()), migrate(t, oldHead))
	equal(t, string(loader().DefaultFile()), migrate(t, string(loader().DefaultFile())))
}

func TestAnUpgradeMergesThreeWays(t *testing.T) {
	const oldDefaults = head + `clientConnection:
  # What this comment used to say. (live)
  qps: 20
  burst: 30
cache:
  syncPeriod: 1h
retired: true
plugins: {backup: {config: {prefix: old, every: 2h}}}
`
	user := strings.NewReplacer("  burst: 30", "  # Agreed with the platform team.\n  burst: 35 # for now", "1h", "60m", "2h", "3h").Replace(oldDefaults)
	merged, warnings, err := loader().Merge([]byte(user), []byte(oldDefaults))
	harness.Must(t, err)

	equal(t, []string{"clientConnection.burst=35", `plugins.backup.config.every="3h"`}, departures(load(t, string(merged)).Config))
	startWith(t, warnings,
		"line 5: clientConnection.qps: follows the new default, from 20 to 200",
		"line 9: cache.syncPeriod: follows the new default, from 1h to 10h",
		"line 10: retired: dropped",
		"line 11: plugins.backup.config.prefix: follows the new default, from old to hub")
	contains(t, string(merged), "  # Agreed with the platform team.\n  # Requests that", "burst: 35 # for now\n", "  syncTimeout: 2m\n")
	if strings.Contains(string(merged), "used to say") {
		t.Error("the earlier release's comment stayed")
	}
}

func TestAnUpgradeNeverDropsAValueThatTheUserSet(t *testing.T) {
	_, _, err := loader().Merge([]byte(head+"retired: false\n"), []byte(head+"retired: true\n"))
	if err == nil || !strings.Contains(err.Error(), "line 3: retired: unknown field") {
		t.Errorf("got %v", err)
	}
}

func TestANewDefaultThatBreaksARuleIsNotFollowed(t *testing.T) {
	merged, warnings, err := loader().Merge(
		[]byte(head+"leaderElection: {leaseDuration: 60s, renewDeadline: 40s}\n"),
		[]byte(head+"leaderElection: {leaseDuration: 60s, renewDeadline: 10s}\n"))
	harness.Must(t, err)
	equal(t, []string{"leaderElection.leaseDuration=1m", "leaderElection.renewDeadline=40s"}, departures(load(t, string(merged)).Config))
	startWith(t, warnings, "no value follows a new default, since that would give: line 3: leaderElection.leaseDuration")
}

const commented = `# c01 top

# c02 above the header
` + head + `# c03 above a section
cache: # c04 beside a section
  namespaces: # c05
    # c06 above an item
    - a # c07 beside an item
    - b
    # c08 after the items

  # c09 between keys
  watchFilter: blue # c10
tls: {minVersion: VersionTLS13} # c11
plugins:
  backup:
    config:
      modes: [Full] # c12
      targets:
      # c13
      - host: a # c14
        # c15
        note: | # c16
          # text, not a comment
          more
      # c17
# c18 at the end
`

func TestMigratingKeepsEveryComment(t *testing.T) {
	for name, text := range map[string]string{
		"plain":           commented,
		"CRLF":            strings.ReplaceAll(commented, "\n", "\r\n"),
		"in a ConfigMap":  inConfigMap("config.yaml", commented),
		"between markers": strings.NewReplacer("top\n", "top\n---\n", "# c18", "---\n# c18").Replace(commented),
	} {
		t.Run(name, func(t *testing.T) {
			migrated := migrate(t, text)
			equal(t, 18, strings.Count(migrated, "# c0")+strings.Count(migrated, "# c1"))
			contains(t, migrated, "# c01 top\n# c02 above the header\n# Tender's",
				"    # c06 above an item\n    - a # c07 beside an item\n", "watchFilter: blue # c10\n")
		})
	}
}

func TestACommentMovesWithItsField(t *testing.T) {
	migrated := migrate(t, oldHead+"# Only the shops.\ncacheNamespace: stores # until May\n# Nobody knows.\nclusterName: x\n")
	contains(t, migrated, "  # Only the shops.\n  # The namespaces", "namespaces: [stores] # until May\n", "# Nobody knows.\n")
}

func TestAnUpgradeSwitchesProbationOnIfItWasAtItsOldDefault(t *testing.T) {
	const old = head + "reload: {probation: 0s}\n"
	merged, warnings, err := loader().Merge([]byte(old), []byte(old))
	equal(t, nil, err)
	contains(t, string(merged), "probation: 10m\n")
	startWith(t, warnings, "line 3: reload.probation: follows the new default")
}
