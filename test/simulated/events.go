package simulated

import (
	"strings"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

const progressing = "Progressing"

// Progressed returns the event that comes before a success. If release is empty, the event is about the index.
func Progressed(release, digest string) *state.Event {
	event := &state.Event{Severity: "info", Reason: progressing, Message: "configured", Timestamp: time.Now().Truncate(time.Second)}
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
	event.Reason, event.Metadata.CommitStatus = "ReconciliationSucceeded", "update"
	event.Message = "Reconciliation finished in 100ms, next run in " + flux.ReportInterval.String()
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

// action is the step of a reconcile that an event is from.
type action string

const (
	applying    action = "Apply"
	pruning     action = "Prune"
	checking    action = "HealthCheck"
	reconciling action = "Reconcile"
)

// step is an event with its action, which the hub does not read.
type step struct {
	*state.Event
	action action
}

func outcome(event *state.Event) step { return step{event, reconciling} }

func progress(action action, release, digest string, lines ...string) step {
	event := Progressed(release, digest)
	event.Message = strings.Join(lines, "\n")
	return step{event, action}
}

func failedHealthCheck(release, digest string) *state.Event {
	event := Failed(release, digest, "health check failed after 2m0s: timeout waiting for its objects")
	event.Reason = "HealthCheckFailed"
	return event
}

// changes is what one apply did, with a line for each object as Flux words it.
type changes struct{ written, pruned []string }

func (c *changes) write(object string, existed bool) {
	if existed {
		c.written = append(c.written, object+" configured")
	} else {
		c.written = append(c.written, object+" created")
	}
}

func (c *changes) prune(object string, kept bool) {
	if kept {
		c.pruned = append(c.pruned, object+" skipped")
	} else {
		c.pruned = append(c.pruned, object+" deleted")
	}
}

// events returns an event for each list that is not empty.
func (c *changes) events(release, digest string) (events []step) {
	if len(c.written) > 0 {
		events = append(events, progress(applying, release, digest, c.written...))
	}
	if len(c.pruned) > 0 {
		events = append(events, progress(pruning, release, digest, c.pruned...))
	}
	return events
}
