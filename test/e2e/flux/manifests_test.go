package flux_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// noteWithMetadata is like note, with more fields in its metadata.
func noteWithMetadata(name, text, metadata string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, %s}\ndata: {text: %q}\n", name, metadata, text)
}

func TestAnObjectThatKustomizeWouldDropHoldsItsRelease(t *testing.T) {
	f := steadyFleet(t)
	synced := f.sync(t, "local", note("local-other", "1")+note("local", "1"), "--cluster", "north", "--substitute", "--wait")
	uid := f.north.waitNote(t, "local", "1")

	for value, message := range map[string]string{
		"true":                          "the SyncedObject is invalid: spec.manifests, document 2, line 9: the annotation",
		"${cluster.values.local:-true}": "spec.manifests, document 2, line 9: with this cluster's values, the annotation",
	} {
		local := noteWithMetadata("local", "2", fmt.Sprintf("annotations: {config.kubernetes.io/local-config: %q}", value))
		f.Hub.MergePatch(t, synced, fmt.Sprintf(`{"spec": {"manifests": %q}}`, note("local-other", "2")+local))
		f.north.waitState(t, "local", fleetv1.ReleaseHeld, message)
		f.north.catchUp(t, "local")
		f.north.mustKeep(t, "local", "1", uid)
	}
}

func TestRenderedAndExportedManifestsArriveAsKubectlWouldHaveThem(t *testing.T) {
	f := steadyFleet(t)
	const rendered = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rendered, annotations: {note: }, labels: {app: rendered, flag: , app: rendered}}
spec:
  replicas: 0
  selector: {matchLabels: {app: rendered}}
  template:
    metadata: {annotations: {note: }, labels: {app: rendered, flag: }}
    spec: {containers: [{name: app, image: example.com/app}]}
`
	const uid = "11111111-2222-3333-4444-555555555555"
	exported := map[string]string{
		"exported-uid": `uid: ` + uid +
			`, creationTimestamp: "2024-01-02T03:04:05Z", ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: ` + uid + `}]`,
		"exported-version": `resourceVersion: "7"`,
		"exported-fields":  `managedFields: [{manager: someone, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}]`,
	}
	// A resourceVersion fails only an edit.
	for _, text := range []string{"created", "edited"} {
		manifests := rendered
		for name, metadata := range exported {
			manifests += noteWithMetadata(name, text, metadata)
		}
		f.sync(t, "rendered", manifests, "--cluster", "south", "--health-check=false", "--wait")
		for name := range exported {
			f.south.waitNote(t, name, text)
		}
	}

	var deployment appsv1.Deployment
	harness.Must(t, f.south.Get(t.Context(), client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "rendered"}, &deployment))
	for _, metadata := range []client.Object{&deployment, &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta}} {
		note, hasNote := metadata.GetAnnotations()["note"]
		flag, hasFlag := metadata.GetLabels()["flag"]
		if got := []string{note, flag, metadata.GetLabels()["app"]}; !hasNote || !hasFlag || !cmp.Equal(got, []string{"", "", "rendered"}) {
			t.Errorf("the %T has the annotations %q and the labels %q", metadata, metadata.GetAnnotations(), metadata.GetLabels())
		}
	}
}

func TestAMarkedObjectStaysWhenItLeavesItsRelease(t *testing.T) {
	f := steadyFleet(t)
	marks := map[string]string{
		"kept-by-tender": `annotations: {tenderfleet.io/prune: "false"}`,
		"kept-by-helm":   `annotations: {helm.sh/resource-policy: keep}`,
		"kept-by-flux":   `annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}`,
		"kept-by-label":  `labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}`,
	}
	manifests := note("kept-app", "1") + note("kept-unmarked", "1")
	for name, metadata := range marks {
		manifests += noteWithMetadata(name, "1", metadata)
	}
	f.sync(t, "kept", manifests+note("kept-ignored", "1"), "--cluster", "north", "--wait")
	// Flux does not apply the annotation that tells it to ignore an object, so that is no protection, as the dry run warns.
	f.sync(t, "kept", manifests+noteWithMetadata("kept-ignored", "1", `annotations: {kustomize.toolkit.fluxcd.io/ssa: Ignore}`), "--wait")

	f.sync(t, "kept", note("kept-app", "2"), "--wait")
	f.north.waitGone(t, noteObject("kept-unmarked"))
	f.north.waitGone(t, noteObject("kept-ignored"))
	f.north.catchUp(t, "kept")
	for name := range marks {
		if !f.north.has(t, noteObject(name)) {
			t.Errorf("%s was pruned", name)
		}
	}
}
