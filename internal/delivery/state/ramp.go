package state

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// trialPeriod is how long after its success a change with no revision is still blamed for a failure.
const trialPeriod = flux.ReportInterval

// trial is the last change that a cluster was told to make, if that had no revision.
type trial struct {
	input fleetv1.ChangedInput
	// counts says that a failure would count against the ramp. wentSilent says that the cluster fetched the change, and went silent.
	counts, wentSilent bool
}

// clusterInputs are the inputs of a plan that are the Cluster's own.
type clusterInputs struct{ labels, values map[string]string }

// stopsRamp reports whether the cluster fails on a change with no revision, and has been offered nothing else since.
func (r *ReleaseRecord) stopsRamp() bool {
	fails := r.failing && r.withdrawn == nil && (r.Digest == "" || r.has.HasDigest(r.Digest))
	return r.trial.counts && (fails || r.trial.wentSilent)
}

// awaitsConfirmation reports whether the cluster has applied a change with no revision, and has yet to show that its link has survived.
func (r *ReleaseRecord) awaitsConfirmation() bool {
	return r.trial.counts && r.step == stepApplied && !r.Removing
}

// LastInput is the cause of the last change that the cluster was told to make, if that had no revision.
func (r *ReleaseRecord) LastInput() fleetv1.ChangedInput { return r.trial.input }

// ConcernsRamp reports whether the release waits for its turn, or has had a change that its ramp has to judge.
func (r *ReleaseRecord) ConcernsRamp() bool { return r.awaitsTurn() || r.trial.counts }

func (r *Record) inputsOf(release *ReleaseRecord) rollout.Inputs {
	inputs := rollout.Inputs{
		Pinned: release.Digest != "", Ran: [...]*rollout.Version{release.running, release.ranBefore}, StopsRamp: release.stopsRamp(),
	}
	if release.Offered == nil || !release.has.HasDigest(release.Offered.Digest) {
		inputs.Outstanding = release.Input
	}
	if inputs.StopsRamp {
		inputs.Outstanding = release.trial.input // Whatever it gets next must show whether the input works.
	}
	switch {
	case r.FromStatus():
		inputs.Changed = fleetv1.ChangedOther
	case !maps.Equal(r.plannedWith.values, r.tracked.values):
		inputs.Changed = fleetv1.ChangedValues
	case !maps.Equal(r.plannedWith.labels, r.tracked.labels):
		inputs.Changed = fleetv1.ChangedLabels
	}
	return inputs
}

// RampMember returns the cluster as a member of the ramp of one of its releases.
func (s *Store) RampMember(cluster string, record *Record, release *ReleaseRecord) ramp.Member {
	member := ramp.Member{
		Name: cluster, Connected: record.Connected(), Wants: release.Wants, Failing: release.failing,
		Tried: release.trial.counts, Failed: release.stopsRamp(), Removes: release.Removing, Held: release.Held() != "",
		// A change may cut the cluster's link. The next one must not follow before that silence is noticed.
		Timeout: release.Timeout + s.noticesSilenceWithin(record),
	}
	switch last := release.decisiveReport(); {
	case release.Digest != "" && (last.revision != release.Digest || last.state == fleetv1.ReleasePending || last.state == fleetv1.ReleaseRemoving):
		member.Trying = release.Digest
	case release.Digest != "" && release.awaitsConfirmation():
		member.Trying = release.Digest
	case last.state == fleetv1.ReleaseApplied:
		member.Applied = last.revision
	}
	member.Gradual = (release.Input != "" || release.awaitsConfirmation()) && (release.Digest == "" || member.Trying != "")
	if release.Obstacle.Reason == fleetv1.ReleaseRampStopped {
		member.Stop = release.Obstacle.Message
	}
	return member
}

// AcceptRampFailures has the failures so far no longer count against a release's ramp.
func (s *Store) AcceptRampFailures(release types.NamespacedName) {
	var failed []types.NamespacedName
	s.Each(func(cluster types.NamespacedName, record *Record) {
		if r := record.Release(release.Name); cluster.Namespace == release.Namespace && r != nil && r.stopsRamp() {
			failed = append(failed, cluster)
		}
	})
	for _, cluster := range failed {
		s.update(cluster, func(record *Record) (bool, bool) {
			return record.editReleases(func(r *ReleaseRecord, v *versions) { v.trial.counts = v.trial.counts && r.Name != release.Name }), false
		})
	}
}

// SteerRamp carries out a person's approval of a release's ramp. With promote, all that waits goes at once.
func (s *Store) SteerRamp(release types.NamespacedName, promote bool) {
	if s.AcceptRampFailures(release); promote {
		s.Ramps.Promote(release, s.Now())
	} else {
		s.Ramps.Approve(release)
	}
	s.Steered.Publish(release)
}
