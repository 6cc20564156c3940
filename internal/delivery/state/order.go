package state

import (
	"cmp"
	"hash/crc32"
	"strconv"
	"time"
)

// maxEventDelay is the longest that an event can be under way. Flux gives up on one much sooner.
const maxEventDelay = 5 * time.Minute

// position places an event among the others of its cluster. Events can overtake each
// other, and a cluster's clock can be set back, so neither arrival nor timestamp is enough.
type position struct {
	// sentBeforeReset is the timestamp of the last event from before the cluster's clock was set back, if it was.
	// It is this small to share a word with uid.
	sentBeforeReset uint32
	// uid is a checksum of the Flux object's UID, and resourceVersion is the object's when it sent the event, or 0.
	// They are numbers because the hub keeps them for each release of each cluster.
	uid             uint32
	resourceVersion uint64
	// sent is by the cluster's clock, and received by the hub's. Both are Unix times.
	sent, received int64
}

func positionOf(event *Event, now time.Time) position {
	resourceVersion, _ := strconv.ParseUint(event.InvolvedObject.ResourceVersion, 10, 64)
	return position{
		uid: crc32.ChecksumIEEE([]byte(event.InvolvedObject.UID)), resourceVersion: resourceVersion,
		// A clock that is far ahead must not make every later event look old.
		sent: min(event.Timestamp.Unix(), now.Unix()), received: now.Unix(),
	}
}

// compareVersions is positive if the Flux object was newer at p than at last, negative if it was older, and 0 if that is unknown.
func (p position) compareVersions(last position) int {
	if p.uid != last.uid || p.resourceVersion == 0 || last.resourceVersion == 0 {
		return 0
	}
	return cmp.Compare(p.resourceVersion, last.resourceVersion)
}

// follows reports whether the event at p happened no earlier than the one at last.
func (p position) follows(last position) bool {
	const maxDelay = int64(maxEventDelay / time.Second)
	sinceLast := p.received - last.received
	switch order := p.compareVersions(last); {
	case order > 0:
		return true
	case order < 0:
		// Versions start lower again on a cluster whose etcd was restored from a backup.
		return p.sent > last.sent && sinceLast > maxDelay
	case p.sent < last.sent:
		// No event is that late, so the clock was set back.
		return last.sent-p.sent+sinceLast > maxDelay
	}
	fromBeforeReset := p.sent <= int64(last.sentBeforeReset) && p.sent > last.sent+maxDelay && sinceLast <= maxDelay
	return !fromBeforeReset
}

// advance moves p to the position of an event that follows it.
func (p *position) advance(next position) {
	if next.sentBeforeReset = p.sentBeforeReset; next.sent < p.sent {
		next.sentBeforeReset = uint32(max(p.sent, 0))
	}
	*p = next
}
