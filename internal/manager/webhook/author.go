package webhook

import (
	"context"
	"maps"

	admissionv1 "k8s.io/api/admission/v1"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// authorRecorder keeps a SyncedObject's author annotation, from which the controller takes the author of a revision.
//
// A write that changes the content sets the annotation. Any other write gets the stored value back, whatever it asked for. So nobody
// can name someone else as the author, and applying the same file again changes nothing. A restored SyncedObject is annotated with
// the user who restored it, which has no effect on the revisions that are restored with it.
type authorRecorder struct{ decoder admission.Decoder }

// Handle implements admission.Handler.
func (a authorRecorder) Handle(_ context.Context, request admission.Request) admission.Response {
	var so, old fleetv1.SyncedObject
	err := a.decoder.Decode(request, &so)
	if err == nil && request.Operation == admissionv1.Update {
		err = a.decoder.DecodeRaw(request.OldObject, &old)
	}
	if err != nil {
		// Schema validation comes after this webhook, and says better which field has the wrong type.
		return admission.Allowed("")
	}

	author := old.Annotations[fleetv1.AuthorAnnotation]
	if hash := revision.Hash(&so.Spec); request.Operation == admissionv1.Create || hash != revision.Hash(&old.Spec) {
		author = revision.AuthorAnnotationValue(hash, request.UserInfo.Username)
	}
	wanted := map[string]string{}
	maps.Copy(wanted, so.Annotations)
	delete(wanted, fleetv1.AuthorAnnotation)
	if author != "" {
		wanted[fleetv1.AuthorAnnotation] = author
	}
	if maps.Equal(wanted, so.Annotations) {
		return admission.Allowed("")
	}
	// Only the annotations are patched, because a round trip through the Go type would rewrite the spec.
	return admission.Patched("", ctrlwebhook.JSONPatchOp{Operation: "add", Path: "/metadata/annotations", Value: wanted})
}
