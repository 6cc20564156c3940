package state

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

const (
	// maxAbsence is how long after the end of a hold a cluster whose long poll works has to be back.
	maxAbsence = 50 * time.Second
	// A long poll that was taken out of the index is offered again after firstRetry. That doubles each time, up to five days.
	firstRetry, maxDoublings = time.Hour, 7
	// forgivenAfter is how long it then has to last for the doubling to start again.
	forgivenAfter = 24 * time.Hour
)

// longPoll has the times behind a Record's LongPoll.
type longPoll struct {
	// dueAt is when the next long poll is overdue.
	dueAt time.Time
	// retryAt is when one that is suspended is offered again, and suspensions counts how often it has been in a row.
	retryAt     time.Time
	suspensions uint8
}

// LongPolled records a long poll with the token of that generation, which the hub holds for at most the given time.
// afterHold says that the cluster has come back from an earlier hold, which shows that such an answer reaches it.
func (s *Store) LongPolled(cluster types.NamespacedName, generation int64, hold time.Duration, afterHold bool) {
	s.update(cluster, func(record *Record) (bool, bool) {
		proven := afterHold && record.LongPoll == fleetv1.LongPollOffered
		if proven {
			record.LongPoll = fleetv1.LongPollWorking
		}
		record.longPoll.dueAt = s.Now().Add(max(hold+s.absence(record), s.allowedSilence(record)))
		changed, reindex := s.recordContact(record, generation)
		return record.confirmSuccesses(s.Now(), true) || changed || proven, reindex
	})
}

// HoldEnded records that a cluster's long poll was answered or broke off, so that the next is due.
func (s *Store) HoldEnded(cluster types.NamespacedName, brokeOff bool) {
	s.update(cluster, func(record *Record) (bool, bool) {
		now := s.Now()
		if dueAt := now.Add(s.allowedSilence(record)); dueAt.Before(record.longPoll.dueAt) {
			record.longPoll.dueAt = dueAt
		}
		if record.LongPoll != fleetv1.LongPollWorking || !record.Connected() {
			return false, false
		}
		if record.contact.connectedUntil.After(now.Add(s.allowedSilence(record))) {
			record.contact.connectedUntil = record.longPoll.dueAt
		}
		if brokeOff {
			record.LastHeard = now // An outage of the hub's own breaks all holds at once, which tells it from a harmful change.
		}
		return false, false
	})
}

// SuspendLongPoll takes the long poll out of a cluster's index for a while. A cluster that the hub does not hold would poll every few seconds.
func (s *Store) SuspendLongPoll(cluster types.NamespacedName, why fleetv1.LongPollState) {
	s.update(cluster, func(record *Record) (bool, bool) {
		if record.LongPoll != fleetv1.LongPollOffered && record.LongPoll != fleetv1.LongPollWorking {
			return false, false
		}
		now, last := s.Now(), record.longPoll
		if now.Sub(last.retryAt) > forgivenAfter {
			last.suspensions = 0
		}
		record.LongPoll = why
		record.longPoll = longPoll{retryAt: now.Add(firstRetry << last.suspensions), suspensions: min(last.suspensions+1, maxDoublings)}
		return true, false
	})
}

// longPollUnder returns the state that the long poll has under some settings. New settings give a suspended one another try.
func (r *Record) longPollUnder(settings flux.LinkSettings) fleetv1.LongPollState {
	switch {
	case settings.Hold == 0:
		return ""
	case r.longPollSuspended() && !r.FromStatus() && settings != r.link.LinkSettings:
		return fleetv1.LongPollOffered
	}
	return cmp.Or(r.LongPoll, fleetv1.LongPollOffered)
}

func (r *Record) longPollSuspended() bool {
	return r.LongPoll == fleetv1.LongPollInterrupted || r.LongPoll == fleetv1.LongPollNoCapacity
}

// expireLongPoll stops relying on a long poll that is overdue, offers a suspended one again, and reports whether it did either.
func (r *Record) expireLongPoll(now time.Time) bool {
	expired := r.LongPoll == fleetv1.LongPollWorking && now.After(r.longPoll.dueAt) || r.longPollSuspended() && now.After(r.longPoll.retryAt)
	if expired {
		r.LongPoll = fleetv1.LongPollOffered
	}
	return expired
}

// ordinarySilence is how long a cluster whose long poll works could be silent without one. It may not have fetched a new interval yet.
func (s *Store) ordinarySilence(record *Record) time.Duration {
	return s.DisconnectAfter(max(record.link.PollInterval, record.PollInterval/flux.SlowFactor))
}

// absence is how long a cluster may take to come back from a hold that has run its full time.
func (s *Store) absence(record *Record) time.Duration {
	return min(s.ordinarySilence(record), maxAbsence)
}

// allowedSilence is how long the cluster may be silent while the hub holds no request of it.
func (s *Store) allowedSilence(record *Record) time.Duration {
	if record.LongPoll == fleetv1.LongPollWorking {
		return min(s.ordinarySilence(record), record.link.Hold+maxAbsence)
	}
	return s.DisconnectAfter(record.PollInterval)
}

// outageWindow is the span of time in which an outage of the hub's own would leave every cluster's last contact.
// Clusters that are held call rarely, so with a wider one a small fleet would often seem to have gone silent together.
func (s *Store) outageWindow(record *Record) time.Duration {
	if record.LongPoll == fleetv1.LongPollWorking {
		return s.absence(record)
	}
	return s.allowedSilence(record)
}

// noticesSilenceWithin is how long it may take until the cluster has fetched an offer, and the hub has noticed that it went silent.
func (s *Store) noticesSilenceWithin(record *Record) time.Duration {
	if record.LongPoll == fleetv1.LongPollWorking {
		return record.link.Hold + 2*maxAbsence
	}
	return record.PollInterval + s.allowedSilence(record)
}

// AwaitsContact reports whether a stage or a ramp waits to hear from the cluster again, after a success.
func (r *Record) AwaitsContact() bool {
	for _, release := range r.Releases {
		if release.step == stepApplied && (release.Staged || release.trial.counts) {
			return true
		}
	}
	return false
}
