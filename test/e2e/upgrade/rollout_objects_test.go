package upgrade_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestGoingBackToTheFirstReleaseRemovesTheNewWebhooksAndKeepsStrategies(t *testing.T) {
	t.Parallel()
	h := install(t, harness.FirstRelease, userConfig)
	webhooks := func() string {
		return h.Kubectl(t, "", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations",
			"--field-selector=metadata.name="+manifests.WebhookConfiguration, "-o", "jsonpath={.items[*].webhooks[*].name}").OK(t)
	}
	before := webhooks()

	h.upgradeObjects()
	wantContains(t, webhooks(), "author.tenderfleet.io", "rolloutstrategies.tenderfleet.io", "clusters.tenderfleet.io")
	h.Kubectl(t, "", "create", "namespace", fleetNamespace).OK(t)
	h.Kubectl(t, "", "apply", "-f", filepath.Join(harness.Root(), "config", "samples", "rollout-strategies.yaml")).OK(t)

	h.goBack().OK(t)
	if after := webhooks(); strings.TrimSpace(after) != strings.TrimSpace(before) {
		t.Errorf("the webhooks are %q, and the first release's were %q", after, before)
	}
	wantContains(t, h.Kubectl(t, "", "get", "trs,tsr", "-n", fleetNamespace).OK(t), "overnight")
}
