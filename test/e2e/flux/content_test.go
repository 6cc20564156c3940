package flux_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestValuesArriveExactlyAsWritten(t *testing.T) {
	f := steadyFleet(t)
	const awkward = "two\nlines, a \"quote\", it's: a colon # and more\n---\nkind: Secret"
	f.Hub.MergePatch(t, f.north.cluster(), fmt.Sprintf(`{"spec": {"values": {"awkward": %q, "store": "0042", "tills": "3", "open": "yes"}}}`, awkward))
	f.sync(t, "exact", crd("Sample")+`---
apiVersion: example.com/v1
kind: Sample
metadata:
  name: exact
  annotations: {zeros: "0042", word: "yes", exponent: "1e3", empty: "", nothing: "null", date: "2024-01-02"}
spec:
  shell: ${HOSTNAME} $(VAR) $$ ${TENDER_HOST} ${UNSET:=default}
  template: "{{ $labels.instance }}"
  strings: ["0042", "yes", "on", "1e3", "0x1F", "1_000", "1:30", "~", "", " padded ", "2024-01-02", "=", "<<"]
  "yes": a key
  "0042": a key
  exponent: 1e3
  large: 9223372036854775807
  odd: 9007199254740993
  text: "Zoë 店舗 🙂 <&> \t \u2028 \e[0m"
  block: |+
    trailing space 
    ---

  awkward: ${cluster.values.awkward}
  store: ${cluster.values.store}
  open: ${cluster.values.open}
  tills: ${cluster.values.tills|json}
`, "--cluster", "north", "--substitute", "--wait")

	sample := object("example.com/v1", "Sample", "default", "exact")
	harness.Must(t, f.north.Get(t.Context(), client.ObjectKeyFromObject(sample), sample))
	if diff := cmp.Diff(map[string]any{
		"shell": "${HOSTNAME} $(VAR) $$ ${TENDER_HOST} ${UNSET:=default}", "template": "{{ $labels.instance }}",
		"strings": []any{"0042", "yes", "on", "1e3", "0x1F", "1_000", "1:30", "~", "", " padded ", "2024-01-02", "=", "<<"},
		"yes":     "a key", "0042": "a key",
		"exponent": int64(1000), "large": int64(9223372036854775807), "odd": int64(9007199254740993),
		"text": "Zoë 店舗 🙂 <&> \t \u2028 \x1b[0m", "block": "trailing space \n---\n\n",
		"awkward": awkward, "store": "0042", "open": "yes", "tills": int64(3),
	}, sample.Object["spec"]); diff != "" {
		t.Errorf("spec (-written +arrived):\n%s", diff)
	}
	if diff := cmp.Diff(map[string]string{
		"zeros": "0042", "word": "yes", "exponent": "1e3", "empty": "", "nothing": "null", "date": "2024-01-02",
	}, sample.GetAnnotations()); diff != "" {
		t.Errorf("annotations (-written +arrived):\n%s", diff)
	}
}

func TestACopiedSecretFollowsItsOriginalAndOutlivesIt(t *testing.T) {
	f := steadyFleet(t)
	original := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Fleet, Name: "pay-south", Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Data:       map[string][]byte{"key": {0, 1, 0xff}},
	}
	f.Hub.MustCreate(t, original)
	f.tenderctl(t, "", "sync", "pay", "--secret", "pay-${cluster.name}=default/pay", "--cluster", "south", "--deletion-policy", "Delete").OK(t)
	hasCopy := func() error {
		var copied corev1.Secret
		if err := f.south.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "pay"}, &copied); err != nil || !cmp.Equal(copied.Data, original.Data) {
			return fmt.Errorf("want %q, got %q, %w", original.Data, copied.Data, err)
		}
		return nil
	}
	harness.Eventually(t, hasCopy)

	original.Data["key"] = []byte("renewed")
	harness.Must(t, f.Hub.Update(t.Context(), original))
	harness.Eventually(t, hasCopy)

	harness.Must(t, f.Hub.Delete(t.Context(), original))
	f.south.waitState(t, "pay", fleetv1.ReleaseHeld, "pay-south")
	f.south.catchUp(t, "pay")
	harness.Must(t, hasCopy())
}

func TestAppliedMeansHealthy(t *testing.T) {
	f := steadyFleet(t)
	// Flux gives up on a Deployment as soon as its status says that it has stalled.
	f.sync(t, "unhealthy", `
apiVersion: apps/v1
kind: Deployment
metadata: {name: unhealthy}
spec:
  selector: {matchLabels: {app: unhealthy}}
  template:
    metadata: {labels: {app: unhealthy}}
    spec: {containers: [{name: app, image: example.com/app}]}
`, "--cluster", "south")
	deployment := object("apps/v1", "Deployment", "default", "unhealthy")
	harness.Eventually(t, func() error { return f.south.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment) })
	f.south.waitState(t, "unhealthy", fleetv1.ReleasePending)

	harness.Must(t, f.south.Status().Patch(t.Context(), deployment, client.RawPatch(types.MergePatchType, []byte(
		`{"status": {"observedGeneration": 1, "conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]}}`))))
	f.south.waitState(t, "unhealthy", fleetv1.ReleaseFailed, "Deployment/default/unhealthy")

	f.tenderctl(t, "", "sync", "unhealthy", "--health-check=false", "--wait").OK(t)
}
