package flux_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/test/harness"
)

// notification is one request of notification-controller's.
type notification struct {
	Signature string `json:"signature"`
	Component string `json:"component"`
	Body      string `json:"body"`
}

// The other tests use a relay in place of notification-controller. This test checks that the relay sends what the real controller
// does.
func TestRelaySendsWhatNotificationControllerSent(t *testing.T) {
	recording, err := os.ReadFile(harness.SharedData(t, "flux-events.jsonl"))
	harness.Must(t, err)
	t.Parallel()

	received := make(chan notification, 100)
	receiver := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- notification{Signature: r.Header.Get("X-Signature"), Component: r.Header.Get("Gotk-Component"), Body: string(body)}
	}))
	defer receiver.Close()

	// Any API server will do, and on the hub no real Flux adds events of its own.
	cluster := world.hub()
	relay := cluster.StartRelay(t)
	namespace := cluster.NewNamespace(t, "relay")
	cluster.Kubectl(t, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: receiver}
stringData: {token: example-token, ca.crt: %q}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata: {name: receiver}
spec: {type: generic-hmac, address: %q, secretRef: {name: receiver}, certSecretRef: {name: receiver}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: everything}
spec:
  providerRef: {name: receiver}
  eventSources: [{kind: Kustomization, name: "*", namespace: flux-system}]
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: nothing}
spec:
  providerRef: {name: receiver}
  eventSources:
  - {kind: OCIRepository, name: "*", namespace: flux-system}
  - {kind: Kustomization, name: "*"}
  - {kind: Kustomization, name: another, namespace: flux-system}
  - {kind: Kustomization, name: "*", namespace: flux-system, matchLabels: {absent: label}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: errors}
spec:
  providerRef: {name: receiver}
  eventSeverity: error
  eventSources: [{kind: Kustomization, name: tender-b, namespace: flux-system}]
`, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw}), receiver.URL),
		"create", "-n", namespace, "-f", "-").OK(t)

	post := func(event []byte) int {
		response, err := http.Post(relay.URL, "application/json", bytes.NewReader(event))
		harness.Must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	for line := range bytes.Lines(recording) {
		var want notification
		harness.Must(t, json.Unmarshal(line, &want))
		event := asTheControllerSentIt(t, want.Body)
		if code := post(event); code != http.StatusAccepted {
			t.Fatalf("the relay answered %d to %s", code, event)
		}
		if code := post(event); code != http.StatusTooManyRequests {
			t.Fatalf("the relay answered %d to a duplicate", code)
		}
		alerts := 1
		if strings.Contains(want.Body, `"severity":"error"`) && strings.Contains(want.Body, `"name":"tender-b"`) {
			alerts = 2
		}
		for range alerts {
			select {
			case got := <-received:
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("(-recorded +relayed):\n%s", diff)
				}
			case <-time.After(harness.Patience):
				t.Fatalf("not relayed: %s", want.Body)
			}
		}
	}
}

// asTheControllerSentIt puts back what notification-controller takes out of an event.
func asTheControllerSentIt(t *testing.T, body string) []byte {
	event := struct {
		harness.FluxEvent
		RelatedObject corev1.ObjectReference `json:"relatedObject"`
		Action        string                 `json:"action"`
	}{RelatedObject: corev1.ObjectReference{Kind: "OCIRepository"}, Action: "Reconcile"}
	harness.Must(t, json.Unmarshal([]byte(body), &event))
	const group = "kustomize.toolkit.fluxcd.io/"
	metadata := map[string]string{group + "digest": "internal", group + "token": "internal", "example.com/foreign": "dropped"}
	for key, value := range event.Metadata {
		metadata[group+key] = value
	}
	event.Metadata = metadata
	data, err := json.Marshal(event)
	harness.Must(t, err)
	return data
}
