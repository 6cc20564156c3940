package configstatus_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

func TestEachRunningReleaseKeepsItsOwnLastGood(t *testing.T) {
	const old, next = "v1.0.0", "v1.1.0+dirty"
	status := configstatus.Status{"replica.damaged": "{"}
	if err := status.SetReplica(configstatus.Replica{Name: "a", Release: old}); err != nil {
		t.Fatal(err)
	}
	status.SetLastGood(old, "old")
	if got := status.LastGood(next); got != "" {
		t.Errorf("a release that never ran has %q", got)
	}
	status.SetLastGood(next, "next")
	if status.LastGood(old) != "old" || status.LastGood(next) != "next" || len(status.Replicas()) != 1 {
		t.Errorf("during an upgrade: %v", status)
	}
	for key := range status {
		if faults := validation.IsConfigMapKey(key); faults != nil {
			t.Errorf("%s: %v", key, faults)
		}
	}

	status.RemoveReplica("a")
	status.SetLastGood(next, "next")
	if status.LastGood(old) != "old" {
		t.Errorf("after it, there is no way back: %v", status)
	}
	status.SetLastGood("v1.10.0", "later")
	status.SetLastGood("v1.11.0", "latest")
	if got := status.LastGoodReleases(); !slices.Equal(got, []string{"v1.10.0", "v1.11.0"}) {
		t.Errorf("after two more upgrades, it keeps %v", got)
	}
}
