package probation

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/config"
)

func TestMaxHarmed(t *testing.T) {
	load := func(value string) (*config.Result, error) {
		return config.Loader{}.Load([]byte("apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nreload:\n  maxHarmed: " + value))
	}
	for value, want := range map[string]int{"0": 0, "7": 7, `"7"`: 7, "500": 500, "0%": 0, "10%": 5, "100%": 59} {
		loaded, err := load(value)
		if err != nil {
			t.Fatalf("%s: %v", value, err)
		}
		if got, err := loaded.Config.Reload.HarmLimit(59); got != want || err != nil {
			t.Errorf("%s of 59 is %d (%v), want %d", value, got, err, want)
		}
	}
	for _, value := range []string{"-1", "-5%", "101%", "2.5%", "0.1", "10 %", "ten", "true", `""`, "99999999999", `"4294967297"`} {
		if _, err := load(value); err == nil || !strings.Contains(err.Error(), "line 4: reload.maxHarmed") || !strings.Contains(err.Error(), "such as 10%") {
			t.Errorf("%s: %v", value, err)
		}
	}
}
