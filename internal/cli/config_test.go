package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/tenderfleet/tender/internal/config"
)

// runOffline runs tenderctl config with a kubeconfig that does not exist.
func runOffline(t *testing.T, stdin string, args ...string) (stdout, stderr string, err error) {
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(stdin)
	root := New(config.Loader{}, streams)
	root.SetArgs(append([]string{"--kubeconfig", filepath.Join(t.TempDir(), "none"), "config"}, args...))
	err = root.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

func TestTheDefaultsValidate(t *testing.T) {
	defaults, _, err := runOffline(t, "", "defaults")
	if err != nil {
		t.Fatal(err)
	}
	if stdout, stderr, err := runOffline(t, defaults, "validate", "-"); err != nil || stdout != "standard input is valid\n" || stderr != "" {
		t.Errorf("got %q, %q and %v", stdout, stderr, err)
	}
}

func TestMigrateKeepsItsWarningsOutOfTheResult(t *testing.T) {
	const old = "apiVersion: config.tenderfleet.io/v1alpha1\nkind: ControllerManagerConfig\nsyncPeriod: 1h\nclusterName: a\n"
	migrated, stderr, err := runOffline(t, old, "migrate", "-")
	if err != nil || !strings.Contains(migrated, "  syncPeriod: 1h\n") || !strings.HasPrefix(stderr, "warning: line 4: clusterName: dropped") {
		t.Fatalf("got %q, %q and %v", migrated, stderr, err)
	}
	if again, stderr, err := runOffline(t, migrated, "migrate", "-"); err != nil || again != migrated || stderr != "" {
		t.Errorf("migrating again gave %q, %q and %v", again, stderr, err)
	}
}

func TestABadConfigFileIsNamedWithAllItsErrors(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(file, append(config.Loader{}.DefaultFile(), "loging: {}\ncach: {}\n"...), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"validate", "migrate"} {
		stdout, _, err := runOffline(t, "", command, file)
		if err == nil || stdout != "" || !strings.HasPrefix(err.Error(), file+" is not valid:\n") || strings.Count(err.Error(), "\n  line ") != 2 {
			t.Errorf("%s: got %q and %v", command, stdout, err)
		}
	}
}

func TestAMisusedConfigCommandFails(t *testing.T) {
	for _, args := range [][]string{{"validate"}, {"validate", "missing.yaml"}, {"validat", "-"}, {"schema", "extra"}} {
		if stdout, _, err := runOffline(t, "", args...); err == nil {
			t.Errorf("%v succeeded with %q", args, stdout)
		}
	}
}
