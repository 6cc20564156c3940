package state

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// Event is what Flux's notification-controller posts.
type Event struct {
	InvolvedObject struct {
		Kind            string    `json:"kind"`
		Namespace       string    `json:"namespace"`
		Name            string    `json:"name"`
		UID             types.UID `json:"uid,omitempty"`
		ResourceVersion string    `json:"resourceVersion,omitempty"`
	} `json:"involvedObject"`
	Severity  string    `json:"severity"`
	Timestamp time.Time `json:"timestamp"`
	Message   string    `json:"message"`
	Reason    string    `json:"reason"`
	Metadata  struct {
		Revision     string `json:"revision"`
		CommitStatus string `json:"commit_status"`
		// Digest is the one that a release's OCIRepository pins. The index puts it there, because a failed pull names no revision.
		Digest string `json:"digest,omitempty"`
		// Mark is the text of the flux.Mark on a release's Kustomization.
		Mark string `json:"tender-revision,omitempty"`
		// Release is set in the events of a HelmRelease, and of its chart.
		Release string `json:"tender-release,omitempty"`
		// Question is the one that the Kustomization had when this reconcile began.
		Question string `json:"tender-question,omitempty"`
	} `json:"metadata"`
}

// maxRevision is the length of a SHA-256 digest. A held release shows the revision that the cluster reports, so it must be bounded.
const maxRevision = len("sha256:") + 64

// report is what one event says about a release or about the index.
type report struct {
	revision, message string
	// state is Applied for a pull that worked, too.
	state fleetv1.ReleaseState
	// ofPull is true for an event of the OCIRepository, and false for one of the Kustomization.
	ofPull bool
	// awaitedHelm says that this is a failed health check of a HelmRelease.
	awaitedHelm bool
	// reason says what has failed, if anything has.
	reason fleetv1.ReleaseReason
}

// revision returns the digest that an event is about. An artifact that is pulled by tag has the revision <tag>@<digest>.
func (e *Event) revision() string {
	return e.Metadata.Revision[strings.IndexByte(e.Metadata.Revision, '@')+1:]
}

// listsObjects reports whether this is an event in which Flux may name the objects that an apply or a prune has changed.
func (e *Event) listsObjects() bool {
	return e.InvolvedObject.Kind == "Kustomization" && e.Severity == "info" && e.Reason == "Progressing"
}

// report returns false for an event that says nothing about the outcome. Most only tell of progress.
func (e *Event) report() (report, bool) {
	revision, failed, kind := e.revision(), e.Severity == "error", e.InvolvedObject.Kind
	var r report
	switch {
	case kind == "OCIRepository" && failed:
		r = report{revision: e.Metadata.Digest, state: fleetv1.ReleaseFailed, message: message.Printable(e.Message), ofPull: true}
		r.reason = fleetv1.ReleasePullFailed
	case kind == "OCIRepository" && revision != "":
		r = report{revision: revision, state: fleetv1.ReleaseApplied, ofPull: true}
	case kind != "Kustomization" || revision == "":
		return report{}, false
	case failed && e.Reason == "PruneFailed":
		r = report{revision: revision, state: fleetv1.ReleaseFailed, reason: fleetv1.ReleasePruneFailed, message: explainFailure(e.Message + pruneFailedAdvice)}
	case failed && lacksHelm.MatchString(e.Message):
		r = report{revision: revision, state: fleetv1.ReleaseFailed, reason: fleetv1.ReleaseHelmMissing, message: helmMissing}
	case failed:
		r = report{revision: revision, state: fleetv1.ReleaseFailed, reason: fleetv1.ReleaseApplyFailed, message: explainFailure(e.Message)}
		r.awaitedHelm = silentHelm.MatchString(e.Message)
	case e.Severity == "info" && e.Reason == "ReconciliationSucceeded" && e.Metadata.CommitStatus == "update":
		r = report{revision: revision, state: fleetv1.ReleaseApplied}
	case e.Reason == "DependencyNotReady":
		r = report{revision: revision, state: fleetv1.ReleasePending, message: "waiting for a release in dependsOn to be applied"}
	default:
		return report{}, false
	}
	return r, e.InvolvedObject.Namespace == flux.Namespace && len(r.revision) <= maxRevision && message.Printable(r.revision) == r.revision
}
