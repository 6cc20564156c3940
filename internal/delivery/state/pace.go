package state

import (
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Each change of a status stores the whole SyncedObject again, which may be a megabyte. So that no cluster can fill etcd, the
// changes that its reports make to one offer back off. A new failure never waits, and Flux repeats a report that was ignored.
const (
	// freeChanges is how many changes of each kind count at once.
	freeChanges = 4
	// The wait before each further one doubles from firstBackoff up to maxBackoff.
	firstBackoff, maxBackoff = 15 * time.Second, 8 * time.Minute
	// calmAfter is how long it takes without a change until the next ones are free again.
	calmAfter = time.Hour
)

// pace counts the changes of what a cluster has said about a release, or about its index.
type pace struct {
	// rewordings are changes from one failure to another, and recoveries are those to anything but a failure.
	rewordings, recoveries backoff
}

// allows reports whether a change may be recorded now, and counts it if so.
func (p *pace) allows(failedBefore, failedAfter bool, now time.Time) bool {
	switch {
	case !failedAfter:
		return p.recoveries.allows(now)
	case failedBefore:
		return p.rewordings.allows(now)
	}
	return true
}

type backoff struct {
	// last is the Unix time of the last change.
	changes, last uint32
}

func (b *backoff) allows(now time.Time) bool {
	since := now.Sub(time.Unix(int64(b.last), 0))
	if since >= calmAfter {
		b.changes = 0
	}
	if b.changes >= freeChanges && since < min(firstBackoff<<min(b.changes-freeChanges, 16), maxBackoff) {
		return false
	}
	b.changes, b.last = b.changes+1, uint32(now.Unix())
	return true
}

// keepsPace reports whether a draft that has accepted a report may replace the record before it.
func (r *ReleaseRecord) keepsPace(last *ReleaseRecord, now time.Time) bool {
	return r.outcome() == last.outcome() && r.lastApply == last.lastApply || r.pace.allows(last.failed(), r.failed(), now)
}

func (r *ReleaseRecord) failed() bool {
	return r.PullFailed() || r.lastApply.state == fleetv1.ReleaseFailed && r.isCurrent(r.lastApply.revision)
}
