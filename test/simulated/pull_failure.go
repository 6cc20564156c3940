package simulated

import "github.com/tenderfleet/tender/internal/delivery/state"

// FailedToPull returns the event of an OCIRepository that cannot fetch its artifact. If release is empty, the event is about the
// index, which pins no digest.
func FailedToPull(release, digest, message string) *state.Event {
	event := Failed(release, "", message)
	event.InvolvedObject.Kind, event.Reason = "OCIRepository", "OCIArtifactPullFailed"
	event.Metadata.Revision, event.Metadata.Digest = "", digest
	return event
}
