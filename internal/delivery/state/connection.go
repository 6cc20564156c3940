package state

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
)

// refusalLifetime is how long a refused token explains a cluster's silence. Flux retries a refused poll
// within 15 minutes. This also bounds what wrong tokens can cost: two writes for a cluster in that time.
const refusalLifetime = time.Hour

// HubIdentity tells one identity of a hub from another. It is zero until the hub has loaded one.
type HubIdentity struct {
	Fingerprint string
	// AlwaysRecorded says that every cluster which has connected under this identity has Fingerprint in its status.
	// That does not hold for an identity from a release of Tender that recorded none.
	AlwaysRecorded bool
}

// contact is what decides a Record's Connection.
type contact struct {
	// joined says that the hub has heard from the cluster at some time.
	joined bool
	// unbrokenSince is when the hub began to hear from the cluster with no gap in which reports may have been lost.
	unbrokenSince time.Time
	// connectedUntil is when the cluster will have been silent for too long.
	connectedUntil time.Time
	// refusedUntil is when the last refusal expires. A request with a good token resets it.
	refusedUntil time.Time
}

// Connected reports whether the hub hears from the cluster.
func (r *Record) Connected() bool { return r.Connection == fleetv1.ConnectedReason }

// Joined reports whether the hub has ever heard from the cluster.
func (r *Record) Joined() bool { return r.contact.joined }

// TokenRevoked reports whether the last token that the cluster used has been revoked.
func (r *Record) TokenRevoked() bool {
	return r.TokenGeneration > 0 && r.TokenGeneration < r.oldestToken()
}

// oldestToken is the oldest generation that is still accepted.
func (r *Record) oldestToken() int64 {
	if r.tracked.token.RevokeOlder {
		return r.tracked.token.Generation
	}
	return min(max(r.TokenGeneration, r.tracked.oldestToken), r.tracked.token.Generation)
}

// The results of [Store.Accept], beside those of the ledger.
var (
	ErrUnknownCluster = errors.New("the hub is still starting, or has no such Cluster among those that cache.namespaces and cache.watchFilter give it")
	ErrTokenTooNew    = errors.New("the token's generation is higher than the Cluster's spec.token.generation")
)

// Accept returns why a token that the hub has derived for a cluster is refused, or nil.
func (s *Store) Accept(cluster types.NamespacedName, token tokens.ID) (refusal error) {
	switch oldest, newest, known := s.Tokens(cluster); {
	case !known:
		return ErrUnknownCluster
	case token.Generation < oldest:
		refusal = tokens.ErrRevoked
	case token.Generation > newest:
		refusal = ErrTokenTooNew
	default:
		refusal = s.Ledger.Accept(cluster, token)
	}
	if refusal != nil {
		s.Refused(cluster)
	}
	return refusal
}

// HasIndexFor reports whether the cluster's index was built for a token's incarnation. Any other might replace the token with a dead one.
func (s *Store) HasIndexFor(cluster types.NamespacedName, token tokens.ID) bool {
	record, _ := s.Get(cluster)
	return record.indexIncarnation == token.Incarnation
}

// Tokens returns the range of token generations that a cluster may use. known is false if the cluster has no record.
func (s *Store) Tokens(cluster types.NamespacedName) (oldest, newest int64, known bool) {
	record, known := s.Get(cluster)
	return record.oldestToken(), record.tracked.token.Generation, known
}

// Polled records that a cluster fetched its index with the token of that generation. pollInterval is the interval that the index
// sets.
func (s *Store) Polled(cluster types.NamespacedName, generation int64, pollInterval time.Duration) {
	s.update(cluster, func(record *Record) (bool, bool) {
		record.dropOvertakenReports()
		newInterval := record.PollInterval != pollInterval
		record.PollInterval = pollInterval
		changed, reindex := s.recordContact(record, generation)
		fetched := record.noteFetch(s.Now())
		return record.confirmSuccesses(s.Now(), true) || fetched || changed || newInterval, reindex
	})
}

// Refused records that a request in a cluster's name had a wrong token. Anyone can
// send one, so it only explains a silence: a cluster that the hub hears from stays connected.
func (s *Store) Refused(cluster types.NamespacedName) {
	s.update(cluster, func(record *Record) (bool, bool) {
		now := s.Now()
		record.contact.refusedUntil = now.Add(max(refusalLifetime, s.DisconnectAfter(record.PollInterval)))
		if record.TokenRevoked() {
			record.contact.connectedUntil = time.Time{}
		}
		return record.updateConnection(now, s.identity()), false
	})
}

// Sweep updates the clusters that have been silent for too long, and those that a change of the hub's identity affects.
func (s *Store) Sweep() {
	now, identity := s.Now(), s.identity()
	var outdated []types.NamespacedName
	var silence fleetSilence
	s.Each(func(cluster types.NamespacedName, record *Record) {
		silence.add(record)
		if trial := *record; trial.expireLongPoll(now) || trial.updateConnection(now, identity) {
			outdated = append(outdated, cluster)
		}
	})
	for _, cluster := range outdated {
		s.update(cluster, func(record *Record) (bool, bool) {
			wasConnected, window := record.Connected(), s.outageWindow(record)
			changed := record.expireLongPoll(now)
			changed = record.updateConnection(now, s.identity()) || changed
			if wasConnected && record.Connection == fleetv1.DisconnectedReason && !silence.isOutage(record.LastHeard, window) {
				record.blameSilence()
			}
			return changed, false
		})
	}
}

// recordContact records a request with a good token. The first use of a new token takes that token out of the index.
func (s *Store) recordContact(record *Record, generation int64) (changed, reindex bool) {
	now, identity := s.Now(), s.identity()
	rotated := generation > record.TokenGeneration
	changed = rotated || record.Identity != identity.Fingerprint
	unbrokenSince := record.contact.unbrokenSince
	longestGap := max(flux.ReportInterval, record.link.Hold, record.link.Heartbeat()) + maxEventDelay
	if !record.Connected() || now.Sub(record.LastHeard) > longestGap || unbrokenSince.IsZero() {
		unbrokenSince = now
	}
	record.TokenGeneration, record.Identity, record.LastHeard = max(generation, record.TokenGeneration), identity.Fingerprint, now
	record.contact = contact{joined: true, unbrokenSince: unbrokenSince, connectedUntil: now.Add(s.allowedSilence(record))}
	if record.LongPoll == fleetv1.LongPollWorking && record.longPoll.dueAt.After(record.contact.connectedUntil) {
		record.contact.connectedUntil = record.longPoll.dueAt
	}
	changed = record.pursueSilentReleases(now) || changed
	trusted := record.resumed.hear(now, record.Connected(), record.Releases) && record.waitsForReports()
	return record.updateConnection(now, identity) || changed || trusted, rotated || trusted
}

func (s *Store) identity() HubIdentity {
	if s.Identity == nil {
		return HubIdentity{}
	}
	return s.Identity()
}

// updateConnection works out Connection and IdentityLost, and reports whether either changed.
func (r *Record) updateConnection(now time.Time, identity HubIdentity) (changed bool) {
	connection, lost := r.Connection, r.IdentityLost
	// A cluster that does not trust the hub's new CA ends the TLS handshake before it says who it is.
	// The hub sees no token of it to refuse, and so must compare the identities.
	if identity.Fingerprint != "" {
		r.IdentityLost = r.contact.joined && r.Identity != identity.Fingerprint && (r.Identity != "" || identity.AlwaysRecorded)
	}
	switch {
	case r.IdentityLost:
		// What was heard or refused under the wrong identity says nothing once the right one is back.
		r.Connection, r.contact = fleetv1.TokenRefusedReason, contact{joined: true}
	case !now.After(r.contact.connectedUntil):
		r.Connection = fleetv1.ConnectedReason
	case !now.After(r.contact.refusedUntil):
		r.Connection = fleetv1.TokenRefusedReason
	case r.contact.joined:
		r.Connection = fleetv1.DisconnectedReason
	default:
		r.Connection = fleetv1.NeverConnectedReason
	}
	return r.Connection != connection || r.IdentityLost != lost
}
