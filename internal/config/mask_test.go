package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/config"
)

func withOutput(lines string) string {
	return head + "controllers:\n  cluster:\n    fluentBit:\n      outputs:\n        - name: http\n          " +
		strings.ReplaceAll(lines, "\n", "\n          ") + "\n"
}

func TestACredentialIsHiddenHoweverItIsWritten(t *testing.T) {
	for _, lines := range []string{
		"properties: {host: Zürich, http_passwd: hunter2, port: 443}",
		"properties: {HTTP_Passwd: 'it''s hunter2'}",
		`properties: {shared_key: "a\"\u0041 hunter2", tls.key_passwd: hunter2}`,
		"properties:\n  api_key: >- # Rotated yearly.\n    one\n    hunter2\n  host: logs",
		"properties:\n  splunk_token: one\n    hunter2",
		"properties: {http_user: &both hunter2, http_passwd: *both, password: *both}",
		"properties: {rdkafka.sasl.password: !!str hunter2}",
		"properties: {cloud_auth: '${USER}:hunter2'}",
		"properties: {bearer_token: '${cluster.values.token:-hunter2}'}",
		"properties: {proxy: 'http://me:hunter2@proxy:3128'}",
		"properties: {uri: '/in?site=1&access_token=hunter2'}",
		"properties: {webhook: 'https://hooks.example.com/hunter2'}",
		"properties: {header: Authorization Basic hunter2}",
		"lists: {header: [X-Site 1, X-Api-Key hunter2]}",
	} {
		text := withOutput(lines)
		loaded := load(t, text)
		asJSON, _ := json.MarshalIndent(loaded.Config, "", "  ")
		masked, maskedJSON := config.Mask(text), config.Mask(string(asJSON))
		shown := fmt.Sprint(masked, loaded.Warnings, config.Diff(loader().Default(), loaded.Config), maskedJSON)
		if strings.Contains(lines, "&both") {
			shown = masked // Once it is loaded, the user's name is no longer known to be the password.
		}
		if strings.Contains(shown, "hunter2") || !json.Valid([]byte(maskedJSON)) {
			t.Errorf("%s is shown as:\n%.1500s", lines, shown)
		}
		contains(t, strings.Join(loaded.Warnings, "\n"), "outputs[0]", "${NAME}")
		contains(t, strings.Join(refusal(t, masked), "\n"), "--as-written")
		if broken := config.Mask(text + "["); strings.Contains(broken, "hunter2") && !strings.Contains(lines, "&both") {
			t.Errorf("a text that is not YAML is shown as:\n%s", broken)
		}
	}
}

func TestWhatIsNoCredentialIsShown(t *testing.T) {
	for _, text := range []string{
		string(loader().DefaultFile()),
		withOutput("properties: {http_passwd: '${PASSWORD}', cloud_auth: '${USER}:${PASSWORD}', tls.key_file: /key, time_key: at, shared_key: ''}"),
		withOutput("properties: {proxy: 'http://me:${PASSWORD}@proxy', uri: '/in?token=${TOKEN}&site=1', labels: 'token=$token'}"),
		withOutput("lists: {header: ['Authorization Bearer ${TOKEN}', X-Site Paris]}"),
	} {
		equal(t, text, config.Mask(text))
		equal(t, nil, load(t, text).Warnings)
	}
}

func TestNeitherAnErrorNorACommentShowsACredential(t *testing.T) {
	for _, lines := range []string{
		"properties: {http_passwd: 'hunter2${cluster.nmae}'}",
		"properties: {http_passwd:hunter2}",
		"properties: http_passwd:hunter2",
		"lists: {header: Authorization Bearer hunter2}",
		"http_passwd: hunter2",
		"# http_passwd: hunter2\nmatch: []",
	} {
		text := withOutput(lines)
		if shown := fmt.Sprint(refusal(t, text), config.Mask(text)); strings.Contains(shown, "hunter2") {
			t.Errorf("%s is shown as:\n%s", lines, shown)
		}
	}
	if errs := fmt.Sprint(refusal(t, withOutput("properties:\n  http_passwd: !hunter2\n  host: a"))); strings.Contains(errs, "hunter2") {
		t.Error(errs)
	}
}
