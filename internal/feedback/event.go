package feedback

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
)

// Event is what Flux's notification-controller posts.
type Event struct {
	InvolvedObject struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"involvedObject"`
	Severity  string    `json:"severity"`
	Timestamp time.Time `json:"timestamp"`
	Message   string    `json:"message"`
	Reason    string    `json:"reason"`
	Metadata  struct {
		Revision     string `json:"revision"`
		CommitStatus string `json:"commit_status"`
	} `json:"metadata"`
}

// verdict is what an event says of its release. Most say nothing: they tell of progress.
func (e *Event) verdict() (state fleetv1.ReleaseState, message string, ok bool) {
	switch {
	case e.InvolvedObject.Kind != "Kustomization" || e.InvolvedObject.Namespace != bundle.FluxNamespace:
		return "", "", false
	case e.Severity == "error":
		return fleetv1.ReleaseFailed, Printable(e.Message), true
	case e.Severity == "info" && e.Reason == "ReconciliationSucceeded" && e.Metadata.CommitStatus == "update":
		return fleetv1.ReleaseApplied, "", true
	case e.Reason == "DependencyNotReady":
		return fleetv1.ReleasePending, "waiting for a release in dependsOn to be applied", true
	}
	return "", "", false
}

// Report takes in an event that was signed with a cluster's token of that
// generation. It returns whether the event counted.
func (l *Ledger) Report(cluster types.NamespacedName, generation int64, event *Event) (counted bool) {
	state, message, decisive := event.verdict()
	_, revision, byTag := strings.Cut(event.Metadata.Revision, "@")
	if !byTag {
		revision = event.Metadata.Revision
	}
	name, ofRelease := strings.CutPrefix(event.InvolvedObject.Name, bundle.ReleasePrefix)
	// A clock that is far ahead must not make every later event look old.
	next := report{state: state, message: message, at: min(event.Timestamp.Unix(), l.Now().Unix())}

	l.update(cluster, func(record *Record) (changed, reindex bool) {
		changed, reindex = l.hear(record, generation)
		switch at := record.find(name); {
		case !decisive || revision == "":
		case event.InvolvedObject.Name == bundle.RootName:
			if counted = revision == record.Index && next.at >= record.indexReport; counted {
				changed = record.takeIndexReport(next) || changed
			}
		case ofRelease && at >= 0:
			release := record.Releases[at]
			// A held release stays at the revision that the cluster last applied.
			if next.revision = release.Status().Revision; revision != next.revision || !next.follows(release.report) {
				break
			}
			counted = true
			release.take(next)
			changed = changed || release.Status() != record.Releases[at].Status() || release.Removed()
			reindex = reindex || release.Removed()
			record.Releases = slices.Clone(record.Releases)
			record.Releases[at] = release
		}
		return changed, reindex
	})
	return counted
}

// follows reports whether r may replace the last report.
func (r report) follows(last report) bool {
	// A release that waits while its dependency is updated is as applied, or failed, as it was.
	waitsAgain := r.state == fleetv1.ReleasePending && last.revision == r.revision && last.state != fleetv1.ReleasePending
	return r.at >= last.at && !waitsAgain
}

func (r *Release) take(next report) {
	if next.revision == r.report.revision && sameButForNumbers(next.message, r.report.message) {
		next.message = r.report.message
	}
	if r.report = next; next.state == fleetv1.ReleaseApplied {
		r.applied = next.revision
	}
}

func (r *Record) takeIndexReport(next report) (changed bool) {
	r.indexReport = next.at
	if next.state == fleetv1.ReleaseFailed {
		next.message = "the cluster cannot apply its index: " + next.message
	} else {
		next.message = ""
	}
	if changed = !sameButForNumbers(next.message, r.IndexFailure); changed {
		r.IndexFailure = next.message
	}
	return changed
}

// sameButForNumbers keeps a failure that recurs from being written each time it takes a little longer.
func sameButForNumbers(a, b string) bool {
	letters := func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}
	a, b = strings.Map(letters, a), strings.Map(letters, b)
	if strings.HasSuffix(a, ellipsis) && strings.HasSuffix(b, ellipsis) {
		shorter := min(len(a), len(b)) - len(ellipsis)
		return a[:shorter] == b[:shorter]
	}
	return a == b
}
