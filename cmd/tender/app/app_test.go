package app_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/cmd/tender/app"
	"github.com/tenderfleet/tender/internal/plugins/clusterinfo"
)

func TestExitCodes(t *testing.T) {
	for arg, want := range map[string]int{"--version": 0, "-version": 0, "--help": 0, "--no-such-flag": 2, "completion": 2, "help": 2} {
		cmd := app.NewCommand()
		cmd.SetArgs([]string{arg})
		if got := app.Run(cmd); got != want {
			t.Errorf("tender %s exits with %d, want %d", arg, got, want)
		}
	}
}

func TestABadRegistrationFailsAtStart(t *testing.T) {
	var stderr strings.Builder
	cmd := app.NewCommand(app.WithPlugin(clusterinfo.New, ""))
	cmd.SetErr(&stderr)
	cmd.SetArgs([]string{"--version"})
	if code := app.Run(cmd); code != 1 || !strings.Contains(stderr.String(), `cannot register the plugin "cluster-info"`) {
		t.Errorf("got the exit code %d and %q", code, stderr.String())
	}
}
