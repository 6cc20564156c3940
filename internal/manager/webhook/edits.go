package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
)

// editKeeper carries the user's edits of the installed objects through a downgrade to the first release, whose tenderctl resets them.
// An edit is whatever differs from this release's manifests, so that includes the stored flags and patches.
type editKeeper struct {
	namespace string
	scheme    *runtime.Scheme
}

// Handle implements admission.Handler.
func (k editKeeper) Handle(_ context.Context, request admission.Request) admission.Response {
	kept, err := k.withEdits(request.OldObject.Raw, request.Object.Raw)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("keeping your edits: %w", err))
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, kept)
}

func (k editKeeper) withEdits(liveJSON, nextJSON []byte) ([]byte, error) {
	var live, next unstructured.Unstructured
	objects, err := manifests.Objects(k.namespace)
	if err := errors.Join(err, live.UnmarshalJSON(liveJSON), next.UnmarshalJSON(nextJSON)); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(objects, func(obj *unstructured.Unstructured) bool {
		return obj.GetKind() == live.GetKind() && obj.GetName() == live.GetName()
	})
	if i < 0 { // It is another manager's.
		return nextJSON, nil
	}
	shipped := objects[i]
	typed, err := k.scheme.New(live.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if _, isDeployment := typed.(*appsv1.Deployment); isDeployment {
		if err := dropDerivedFields(shipped, &live, &next); err != nil {
			return nil, err
		}
	}
	// The fields keep their owners, which is how the next upgrade knows the edits.
	next.SetManagedFields(live.GetManagedFields())
	dropBookkeeping(shipped)
	dropBookkeeping(&live)

	edits, err := strategicpatch.CreateTwoWayMergeMapPatch(shipped.Object, live.Object, typed)
	if err != nil {
		return nil, err
	}
	merged, err := strategicpatch.StrategicMergeMapPatch(next.Object, edits, typed)
	if err != nil {
		return nil, err
	}
	return json.Marshal(merged)
}

// dropBookkeeping removes what tools note on an object.
func dropBookkeeping(obj *unstructured.Unstructured) {
	annotations := map[string]string{}
	maps.Copy(annotations, obj.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(key, fleetv1.Group+"/")
	})
	obj.SetAnnotations(annotations)
	obj.SetManagedFields(nil)
}

// dropDerivedFields removes from the shipped and the live Deployment what tenderctl derives from the release and its configuration.
func dropDerivedFields(shipped, live, next *unstructured.Unstructured) error {
	shippedManager, liveManager, nextManager := managerOf(shipped), managerOf(live), managerOf(next)
	if liveManager == nil || nextManager == nil {
		return errors.New("the Deployment has no container named " + manifests.Container)
	}
	derived := []string{"image", "ports"}
	// There are no probes while the health listener is off.
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		if liveManager[probe] == nil || nextManager[probe] == nil {
			derived = append(derived, probe)
		}
	}
	for _, field := range derived {
		delete(shippedManager, field)
		delete(liveManager, field)
	}
	for _, obj := range []*unstructured.Unstructured{shipped, live} {
		unstructured.RemoveNestedField(obj.Object, "spec", "template", "spec", "terminationGracePeriodSeconds")
	}
	return nil
}

// managerOf returns the fields of the manager's container, which the caller may change, or nil.
func managerOf(deployment *unstructured.Unstructured) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(deployment.Object, "spec", "template", "spec", "containers")
	containers, _ := value.([]any)
	for _, container := range containers {
		if fields, _ := container.(map[string]any); fields["name"] == manifests.Container {
			return fields
		}
	}
	return nil
}
