package flux_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestFluxItselfOutlastsItsRelease(t *testing.T) {
	f := steadyFleet(t)
	// The edge runs another version of Flux than the command's, so it keeps its own CRDs. It has no kubelet, so these pods never start.
	install := harness.Run(t, nil, "", harness.Tool(t, "flux-cli", "flux"), "install", "--export").OK(t)
	documents := slices.DeleteFunc(strings.Split(install, "\n---\n"), func(document string) bool {
		return strings.Contains(document, "\nkind: CustomResourceDefinition\n")
	})
	so := build.SyncedObject(f.Fleet, "flux", strings.Join(documents, "\n---\n")+note("beside-flux", "goes"))
	so.Spec.AllClusters, so.Spec.ClusterName, so.Spec.Wait = false, "south", new(false)
	f.Hub.MustCreate(t, so)
	f.south.waitState(t, "flux", fleetv1.ReleaseApplied)
	list := func() string {
		const kinds = "deployment,service,serviceaccount,networkpolicy,resourcequota,clusterrole,clusterrolebinding"
		return f.south.Kubectl(t, "", "get", kinds, "-n", flux.Namespace, "-l", "kustomize.toolkit.fluxcd.io/name=tender-flux", "-o", "name").OK(t)
	}
	before := list()

	f.unsync(t, "flux")
	f.south.waitGone(t, noteObject("beside-flux"))
	controller := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: flux.Namespace, Name: "source-controller"}}
	if after := list(); after != before || !f.south.has(t, controller) {
		t.Errorf("Flux had\n%s\nand now has\n%s", before, after)
	}
}

func TestAnObjectInTwoReleasesIsNoDrift(t *testing.T) {
	f := steadyFleet(t)
	releases := []string{"twice-a", "twice-b"}
	for _, release := range releases {
		f.sync(t, release, note("twice", "same")+note(release, "own"), "--cluster", "south", "--wait")
	}
	// The real drift comes with the same event as the shared object, so once it shows, the hub has seen both.
	for _, release := range releases {
		f.south.waitState(t, release, fleetv1.ReleaseApplied)
		f.south.catchUp(t, releases...)
		f.south.waitSettled(t, release)
		f.south.MergePatch(t, noteObject(release), `{"data": {"text": "edited"}}`)
		f.south.requestReconcile(t, kustomization(flux.ReleasePrefix+release))
		f.south.waitNote(t, release, "own")
	}
	harness.Eventually(t, func() error {
		cluster := f.south.cluster()
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
		for _, got := range cluster.Status.Delivery.Releases {
			want := []string{"ConfigMap/default/" + got.Name}
			if slices.Contains(releases, got.Name) && (got.LastDrift == nil || !slices.Equal(got.LastDrift.Objects, want)) {
				return fmt.Errorf("%s has the drift %+v", got.Name, got.LastDrift)
			}
		}
		return nil
	})
}

func TestACopiedSecretCanChangeItsType(t *testing.T) {
	f := steadyFleet(t)
	so := build.SyncedObject(f.Fleet, "retyped", "", build.Copying("retyped", ""))
	so.Spec.AllClusters, so.Spec.ClusterName = false, "south"
	f.Hub.MustCreate(t, so)
	for _, secretType := range []corev1.SecretType{corev1.SecretTypeOpaque, corev1.SecretTypeBasicAuth, "example.com/login", corev1.SecretTypeOpaque} {
		secret := &corev1.Secret{Type: secretType, StringData: map[string]string{"username": "till"}}
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: f.Fleet, Name: "retyped", Labels: map[string]string{fleetv1.SyncableLabel: "true"}}
		harness.Must(t, client.IgnoreNotFound(f.Hub.Delete(t.Context(), secret)))
		f.Hub.MustCreate(t, secret)
		harness.Eventually(t, func() error {
			var copied corev1.Secret
			if err := f.south.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "retyped"}, &copied); err != nil || copied.Type != secretType {
				return fmt.Errorf("the copy has the type %q: %w", copied.Type, err)
			}
			return nil
		})
		f.south.waitState(t, "retyped", fleetv1.ReleaseApplied)
	}
}

func TestARemovalIsConfirmedOnceAFailedPruneHasWorked(t *testing.T) {
	f := steadyFleet(t)
	const guard = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: guarded}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps], resourceNames: [guarded]}]
  validations: [{expression: "false", message: it is guarded}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: guarded}
spec: {policyName: guarded, validationActions: [Deny]}
`
	waitGuarded := func(want bool) {
		harness.Eventually(t, func() error {
			if err := f.south.Delete(t.Context(), noteObject("guarded"), client.DryRunAll); (client.IgnoreNotFound(err) != nil) != want {
				return fmt.Errorf("deleting it gives %w", err)
			}
			return nil
		})
	}
	f.sync(t, "guarded", note("guarded", "one"), "--cluster", "south", "--wait")
	f.south.Kubectl(t, guard, "apply", "-f", "-").OK(t)
	waitGuarded(true)
	f.tenderctl(t, "", "unsync", "guarded").OK(t)
	f.south.waitState(t, "guarded", fleetv1.ReleaseRemoving, "it is guarded", "Flux does not try again")

	f.south.Kubectl(t, guard, "delete", "-f", "-").OK(t)
	waitGuarded(false)
	f.south.requestReconcile(t, kustomization(flux.ReleasePrefix+"guarded"))
	f.south.waitState(t, "guarded", "")
	f.south.waitGone(t, noteObject("guarded"))
}
