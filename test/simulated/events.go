package simulated

import (
	"strings"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// Progressed returns the event that comes before a success. If release is empty, the event is about the index.
func Progressed(release, digest string) *state.Event {
	event := &state.Event{Severity: "info", Reason: "Progressing", Message: "configured", Timestamp: time.Now().Truncate(time.Second)}
	event.InvolvedObject.Kind, event.InvolvedObject.Namespace = "Kustomization", flux.Namespace
	event.InvolvedObject.Name, event.Metadata.Revision = strings.TrimSuffix(flux.ReleasePrefix+release, "-"), digest
	if release == "" {
		event.Metadata.Revision = flux.IndexTag + "@" + digest
	}
	return event
}

// Succeeded returns the event for a release that has been applied.
func Succeeded(release, digest string) *state.Event {
	event := Progressed(release, digest)
	event.Reason, event.Message, event.Metadata.CommitStatus = "ReconciliationSucceeded", "Reconciliation finished", "update"
	return event
}

// Failed returns the event for a release that cannot be applied.
func Failed(release, digest, message string) *state.Event {
	event := Progressed(release, digest)
	event.Severity, event.Reason, event.Message = "error", "ReconciliationFailed", message
	return event
}

// FailedToPull returns the event of an OCIRepository that cannot fetch its artifact. If release is empty, the event is about the
// index, which pins no digest.
func FailedToPull(release, digest, message string) *state.Event {
	event := Failed(release, "", message)
	event.InvolvedObject.Kind, event.Reason = "OCIRepository", "OCIArtifactPullFailed"
	event.Metadata.Revision, event.Metadata.Digest = "", digest
	return event
}

// Repaired returns the event in which Flux names the objects that it had to write, each as Kind/namespace/name.
func Repaired(release, digest string, objects ...string) *state.Event {
	event := Progressed(release, digest)
	event.Message = strings.Join(objects, " configured\n") + " configured"
	return event
}
