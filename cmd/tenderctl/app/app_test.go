package app_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/cmd/tenderctl/app"
	"github.com/tenderfleet/tender/internal/plugins/clusterinfo"
)

func TestABadRegistrationFailsAtStart(t *testing.T) {
	var stderr strings.Builder
	cmd := app.NewCommand(app.WithPlugin(clusterinfo.New, ""))
	cmd.SetErr(&stderr)
	cmd.SetArgs([]string{"config", "defaults"})
	if code := app.Run(cmd); code != 1 || !strings.Contains(stderr.String(), `cannot register the plugin "cluster-info"`) {
		t.Errorf("got the exit code %d and %q", code, stderr.String())
	}
}
