package state

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// This file turns a Record into a Cluster's status and back, so that a restart of the manager changes nothing. Decoding a status
// and encoding it again gives the same status. Messages pass through as they are, and nothing is read from them.

// DeliveryStatus is the part of a Cluster's status that the record has, with every message in full.
func (r *Record) DeliveryStatus() fleetv1.DeliveryStatus {
	status := fleetv1.DeliveryStatus{
		Digest: r.Index, IndexFailure: r.IndexFailure.Reason, TokenGeneration: r.TokenGeneration, HubIdentity: r.Identity,
		PollInterval: metav1.Duration{Duration: r.PollInterval}, LongPoll: r.LongPoll, HubRestoredAt: metav1.NewTime(r.HubRestoredAt),
		OrphanedCharts: r.OrphanedCharts,
	}
	status.Releases = slices.Grow(status.Releases, len(r.Releases))
	for _, release := range r.Releases {
		if !release.OverLimit() {
			status.Releases = append(status.Releases, release.Status())
		}
	}
	return status
}

// RecordOf returns the record that a Cluster's status describes. The cluster's silence is counted from now.
func (s *Store) RecordOf(cluster *fleetv1.Cluster) Record {
	status := &cluster.Status.Delivery
	r := Record{UID: cluster.UID, Index: status.Digest, TokenGeneration: status.TokenGeneration, Identity: status.HubIdentity}
	r.resumed, r.HubRestoredAt, r.OrphanedCharts = resumedFrom(cluster), status.HubRestoredAt.Time, status.OrphanedCharts
	r.resumed.mayBeRestored = status.Digest != "" && s.restoredAt().After(r.HubRestoredAt)
	applied := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.AppliedCondition)
	if applied != nil && applied.Reason == fleetv1.IndexFailedReason {
		r.IndexFailure = Failure{Reason: cmp.Or(status.IndexFailure, fleetv1.ReleaseApplyFailed), Message: applied.Message}
		r.IndexPullFailed = status.IndexFailure == fleetv1.ReleasePullFailed
	}
	for _, release := range status.Releases {
		r.Releases = append(r.Releases, releaseOf(release, r.resumed.connected))
	}
	s.resumeConnection(&r, cluster)
	return r
}

func (s *Store) resumeConnection(r *Record, cluster *fleetv1.Cluster) {
	r.Connection, r.contact.joined = fleetv1.NeverConnectedReason, r.TokenGeneration > 0
	r.PollInterval = cluster.Status.Delivery.PollInterval.Duration
	if r.PollInterval == 0 && r.contact.joined && s.PollInterval != nil {
		r.PollInterval = s.PollInterval()
	}
	if condition := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition); condition != nil {
		r.Connection = condition.Reason
	}
	silence := s.DisconnectAfter(r.PollInterval)
	if r.LongPoll = cluster.Status.Delivery.LongPoll; r.LongPoll == fleetv1.LongPollWorking {
		// No hold outlasts a manager. The cluster's Flux may have backed off, as it does after ordinary polls.
		silence = max(s.DisconnectAfter(r.PollInterval/flux.SlowFactor), min(silence, maxAbsence))
	}
	r.longPoll = longPoll{dueAt: s.Now().Add(silence), retryAt: s.Now().Add(firstRetry)}
	switch r.Connection {
	case fleetv1.ConnectedReason:
		r.contact = contact{joined: true, connectedUntil: s.Now().Add(silence)}
	case fleetv1.DisconnectedReason:
		r.contact.joined = true
	case fleetv1.TokenRefusedReason:
		r.contact.refusedUntil = s.Now().Add(max(refusalLifetime, silence))
	}
}

// Status is the release as a Cluster's status shows it.
func (r *ReleaseRecord) Status() fleetv1.ReleaseStatus {
	status := r.outcome()
	if r.Offered != nil && r.Offered.SyncedObject == r.SyncedObject {
		status.Offered = r.Offered.Number
	}
	if r.running != nil && !r.running.Empty {
		status.Running = r.running.Number
		if r.running.Number > 0 && r.running.SyncedObject != r.SyncedObject {
			status.RunningFrom = r.running.SyncedObject
		}
	}
	if status.BlockedBy != "" && r.has.HasDigest(status.Revision) && r.has.SyncedObject == r.SyncedObject {
		status.FailsOn = r.has.Number
	}
	if r.appliedAt != 0 {
		status.AppliedAt = metav1.Unix(int64(r.appliedAt), 0)
	}
	if status.State != fleetv1.ReleaseApplied {
		status.Promoted, status.FailedBefore = r.Promoted && !r.has.HasDigest(r.Digest), r.failedBefore && r.failing
		status.ChangedInput = r.Input
	}
	if status.KeptAt, status.StopsRamp = r.KeptAt, r.stopsRamp(); status.StopsRamp {
		status.ChangedInput = cmp.Or(r.Input, r.trial.input)
	}
	status.PruneFailed, status.WentSilentOn = r.pruneFailed(), r.wentSilentOn
	status.NotReportedSince, status.LastDrift = r.notReportedSince, r.drift
	return status
}

// outcome is the part of Status with the state, the digest, the reasons and the messages.
func (r *ReleaseRecord) outcome() fleetv1.ReleaseStatus {
	status := fleetv1.ReleaseStatus{Name: r.Name, SyncedObject: r.SyncedObject, Revision: r.Digest, State: fleetv1.ReleasePending, Helm: r.Helm}
	if r.Digest == "" && r.Offered != nil {
		status.Revision = r.Offered.Digest
	}
	switch last, obstacle := r.decisiveReport(), r.Obstacle; {
	case obstacle.State != "" && last.state == fleetv1.ReleaseFailed:
		// The cluster stays on the revision that fails, so the obstacle does not end the failure.
		status.State, status.Revision, status.Reason, status.Message = last.state, last.revision, last.reason, last.message
		status.BlockedBy, status.Held, status.Waiting = obstacle.Reason, r.Held(), r.Waiting()
	case obstacle.State != "":
		status.State, status.Revision, status.Reason, status.Message = obstacle.State, r.applied, obstacle.Reason, obstacle.Message
	case last.revision == status.Revision && (last.state != fleetv1.ReleaseApplied || !r.Helm.InHandover() || r.Digest == ""):
		status.State, status.Reason, status.Message = last.state, last.reason, last.message
	}
	if r.Removing {
		status.State = fleetv1.ReleaseRemoving
	}
	for _, version := range r.Uses() {
		if version.HasDigest(status.Revision) {
			status.ContentHash = cmp.Or(status.ContentHash, version.ContentHash)
		}
	}
	return status
}

// releaseOf is the reverse of Status. connected is what the status says of the cluster.
func releaseOf(status fleetv1.ReleaseStatus, connected bool) *ReleaseRecord {
	r := ReleaseRecord{standing: &standing{Entry: Entry{
		Name: status.Name, SyncedObject: status.SyncedObject, Digest: status.Revision,
		Removing: status.State == fleetv1.ReleaseRemoving, Promoted: status.Promoted, KeptAt: status.KeptAt, Input: status.ChangedInput,
		Helm: status.Helm,
	}}}
	last := report{revision: status.Revision, state: status.State, reason: status.Reason, message: status.Message}
	switch {
	case status.Held != "":
		r.Obstacle, last.state = Obstacle{fleetv1.ReleaseHeld, status.BlockedBy, status.Held}, fleetv1.ReleaseFailed
	case status.Waiting != "":
		r.Obstacle = Obstacle{fleetv1.ReleaseWaiting, status.BlockedBy, status.Waiting}
	case status.State == fleetv1.ReleaseHeld, status.State == fleetv1.ReleaseWaiting:
		r.Obstacle, r.applied = Obstacle{status.State, status.Reason, status.Message}, status.Revision
		last = report{revision: status.Revision, state: fleetv1.ReleaseApplied}
	case status.State == fleetv1.ReleaseApplied:
		r.applied = status.Revision
	}
	if r.Obstacle.State != "" {
		r.Digest = ""
	}

	failure := last
	failure.state = fleetv1.ReleaseFailed
	if status.Reason == fleetv1.ReleasePullFailed {
		r.failedPull = &failure
	} else {
		r.lastApply = last
	}
	if status.Reason == fleetv1.ReleaseHelmFailed {
		r.helmFailure = &failure
	}
	if status.PruneFailed {
		r.failedPrune = &failure
	}
	r.notReportedSince, r.drift = status.NotReportedSince, status.LastDrift
	if !status.AppliedAt.IsZero() {
		r.appliedAt = uint32(status.AppliedAt.Unix())
	}
	r.resumeVersions(status, connected)
	r.keptBefore = status.KeptAt != ""
	r.trial = trial{input: status.ChangedInput, counts: status.StopsRamp || status.ChangedInput != "" && status.State == fleetv1.ReleasePending}
	r.trial.wentSilent = status.StopsRamp && !r.stopsRamp()
	return r.finish()
}

// resumeVersions reads which revisions the cluster has. The status may be older than the last offers, so all that it says is in doubt.
func (r *ReleaseRecord) resumeVersions(status fleetv1.ReleaseStatus, connected bool) {
	version := func(syncedObject string, number int32, digest string, empty bool) *rollout.Version {
		v := rollout.Version{SyncedObject: syncedObject, Number: number, Digest: digest, Empty: empty}
		if v.HasDigest(status.Revision) {
			v.ContentHash = status.ContentHash
		}
		return sharedVersions.Pointer(v)
	}
	r.inDoubt, r.failedBefore, r.wentSilentOn = true, status.FailedBefore, status.WentSilentOn
	if r.Digest != "" || status.Offered > 0 {
		r.Offered = version(r.SyncedObject, status.Offered, r.Digest, r.Removing)
	}
	switch {
	case status.State == fleetv1.ReleaseApplied && status.Running == status.Offered && status.RunningFrom == "":
		r.running = r.Offered
	case r.applied != "" || status.Running > 0:
		r.running = version(cmp.Or(status.RunningFrom, r.SyncedObject), status.Running, r.applied, false)
	}

	r.has, r.failing = r.running, status.FailedBefore
	switch failed := r.lastApply.state == fleetv1.ReleaseFailed; {
	case failed && r.Digest != "":
		r.has, r.failing = r.Offered, true
	case failed && status.BlockedBy == "":
		// The status was stored before it had FailsOn. The index then named the revision that the cluster had, if it could.
		r.has, r.failing = version(r.SyncedObject, status.Offered, status.Revision, false), true
	case failed:
		r.has, r.failing = version(r.SyncedObject, status.FailsOn, status.Revision, false), true
	case r.applied != "" && (connected || status.WentSilentOn > 0):
		r.step = stepApplied
	case r.applied != "":
		r.step = stepConfirmed
	}
	if r.Digest != "" {
		r.resumedAt = status.Offered
		if !r.has.HasDigest(r.Digest) {
			r.withdrawn = r.Offered
		}
	}
}
