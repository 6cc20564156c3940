package rollout_test

import (
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

func TestOnlyAnUninstallCountsAsTheRemovalThatFollowsIt(t *testing.T) {
	removal := rollout.Version{Empty: true, Digest: "sha256:empty"}
	uninstall := rollout.Version{Empty: true, Digest: "sha256:uninstall", ContentHash: rollout.UninstallHash}
	// A status gives a removal that awaits its turn the digest that the cluster still runs.
	awaited := rollout.Version{Empty: true, Digest: "sha256:running", ContentHash: "running"}
	if !uninstall.SameContent(removal) {
		t.Error("the step after an uninstall would wait for another turn")
	}
	if awaited.SameContent(removal) || uninstall.SameContent(rollout.Version{Digest: "sha256:next", ContentHash: "next"}) {
		t.Error("another change would skip its turn")
	}
}
