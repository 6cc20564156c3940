package state

import (
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/message"
)

const (
	// driftWriteInterval is how long an object that has drifted can drift again without a change of the status.
	driftWriteInterval = time.Hour
	maxDriftedObjects  = 10
)

// appliedObject matches a line in which Flux names an object that it had to write.
var appliedObject = regexp.MustCompile(`^(\w+/\S{1,320}) (created|configured)$`)

// noteDrift records an event that tells of a repair, and reports whether it is one. Flux lists the objects that each apply has
// changed. At a revision that was already applied, something else must have changed them first.
func (r *ReleaseRecord) noteDrift(event *Event, at position) bool {
	revision := event.revision()
	if !event.listsObjects() || revision != r.applied || revision != r.lastApply.revision || !at.isOfLaterReconcile(r.applyAt) {
		return false
	}
	return r.noteRepairs(event.Message, at)
}

// noteRepairs records the objects that a message of Flux lists, and reports whether there are any.
func (r *ReleaseRecord) noteRepairs(list string, at position) bool {
	var objects []string
	for line := range strings.SplitSeq(list, "\n") {
		match := appliedObject.FindStringSubmatch(line)
		// Each release writes its own name in a label of its objects, so one that is in two is configured at every repair.
		if match != nil && !checksHealth.MatchString(match[1]) && len(objects) < maxDriftedObjects && (match[2] == "created" || !r.shares(match[1])) {
			objects = append(objects, strings.Clone(message.Printable(match[1]))) // A part of the message would keep all of it in memory.
		}
	}
	if len(objects) == 0 {
		return false
	}
	now := metav1.Unix(at.received, 0)
	if r.drift != nil && now.Sub(r.drift.Time.Time) < driftWriteInterval {
		news := slices.DeleteFunc(objects, func(object string) bool { return slices.Contains(r.drift.Objects, object) })
		objects = slices.Concat(r.drift.Objects, news[:min(len(news), max(maxDriftedObjects-len(r.drift.Objects), 0))])
		if len(objects) == len(r.drift.Objects) {
			return true
		}
	}
	r.drift = &fleetv1.Drift{Time: now, Objects: objects}
	return true
}

func (r *ReleaseRecord) shares(object string) bool {
	return strings.HasPrefix(r.Shared, object+"\n") || strings.Contains(r.Shared, "\n"+object+"\n")
}

// isOfLaterReconcile reports whether the event at p is from a later reconcile of the same Flux object than the report at last.
// The list of a first apply can arrive after its success, and a replaced machine creates every object again.
func (p position) isOfLaterReconcile(last position) bool {
	if last == (position{}) {
		return true // The report was read from a status, so it is older than any event.
	}
	order := p.compareVersions(last)
	return p.uid == last.uid && (order > 0 || order == 0 && p.sent > last.sent)
}
