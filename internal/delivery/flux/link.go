package flux

import "time"

// Role is a value of RoleLabel. That of a Kustomization decides which of its events an Alert sends to the hub.
type Role string

// The roles.
const (
	// RoleIndex and RoleRelease send every event, through the join's Alert. Every OCIRepository of an index has one of the two.
	RoleIndex   Role = "index"
	RoleRelease Role = "release"
	// RoleQuietIndex sends only errors.
	RoleQuietIndex Role = "quiet-index"
	// RolePending sends successes, errors and what was pruned.
	RolePending Role = "pending"
	// RoleSettled sends errors and lists of objects, which can then only be drift.
	RoleSettled Role = "settled"
	// RoleChart is that of a release's HelmRelease, and of the OCIRepository of its chart. They send errors and drift.
	RoleChart Role = "chart"
	// RoleRetired is that of a HelmRelease which is suspended, so that deleting it uninstalls nothing. It sends no events.
	RoleRetired Role = "retired"
)

// Reporting is what an index asks a cluster to say about one release.
type Reporting struct {
	Role Role
	// AskedAt is the Unix time at which the hub asked Flux to report again, because it had heard nothing. It is 0 if it has not.
	AskedAt uint32
	// Watched says that the heartbeat checks the release.
	Watched bool
}

// LinkSettings are the hub's settings for one cluster, after the Cluster's own have overridden them.
type LinkSettings struct {
	PollInterval time.Duration
	// Hold is how long the hub holds a long poll. It is zero if the cluster is to have none.
	Hold time.Duration
	// Registry says that the cluster polls a registry, so that the hub hears only its events.
	Registry bool
}

// Link is what an index says about how its cluster keeps in touch with the hub.
type Link struct {
	LinkSettings
	// LongPoll says that the index has a long poll, and Slow that it relies on that, and is polled less often.
	LongPoll, Slow bool
	// IndexRole is the role of the index's own Kustomization.
	IndexRole Role
	// Pins identifies the digests of the releases that the heartbeat checks. Flux copies it into the heartbeat's events.
	Pins string
}

// SlowFactor is how many times less often the index is polled while the long poll works.
const SlowFactor = 10

// IndexInterval is how often the cluster polls its index.
func (l Link) IndexInterval() time.Duration {
	if l.Slow {
		return SlowFactor * l.PollInterval
	}
	return l.PollInterval
}

// SettlesWithin is how long it takes until the cluster fetches an index that only settles a release.
func (l Link) SettlesWithin() time.Duration {
	if l.Slow {
		return min(l.Hold, l.IndexInterval())
	}
	return l.PollInterval
}

// Pause is how long the cluster waits between two long polls.
func (s LinkSettings) Pause() time.Duration { return min(s.PollInterval, 5*time.Second) }

// Heartbeat is how often the cluster says that its releases still run.
func (s LinkSettings) Heartbeat() time.Duration { return min(SlowFactor*s.PollInterval, time.Hour) }
