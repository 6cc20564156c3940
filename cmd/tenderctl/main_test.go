package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTenderctlDoesNotLinkTheManager(t *testing.T) {
	const internal = "github.com/tenderfleet/tender/internal/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	packages := strings.Fields(string(out))
	if err != nil || !slices.Contains(packages, internal+"cli") {
		t.Fatalf("go list did not list the dependencies: %v\n%s", err, out)
	}
	for _, name := range packages {
		if strings.HasPrefix(name, internal+"manager") || strings.HasPrefix(name, internal+"controllers") {
			t.Errorf("tenderctl links %s", name)
		}
	}
}
