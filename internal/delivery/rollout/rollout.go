package rollout

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// Rollout is what planning needs to know about a SyncedObject's rollout: which revision each cluster may be offered. It is immutable.
type Rollout struct {
	// Revision is the number of the live content. It is 0 until that is recorded, and for a SyncedObject that Tender generates.
	Revision int32
	// Stable is the revision for a cluster that may not have the live content. After a rollback with no stable revision, it is
	// the fallback. OnlyUndoes then says that it is only for the clusters that took the live content.
	Stable     int32
	OnlyUndoes bool
	// Strategy is nil if the SyncedObject follows none.
	Strategy *Strategy
	Phase    fleetv1.RolloutPhase
	// PromotedAt is when the last promotion took effect. It covers each cluster that was last planned before then.
	PromotedAt time.Time
	// Selectors are those of the recorded revisions, by number.
	Selectors map[int32]render.ClusterSelector

	// live is the revision of the live content, and hashes are those of the recorded revisions.
	live       Revision
	hashes     map[int32]string
	assignment Assignment
	// whyNotAdmitted has a message for each stage that is not offered the revision, and one under "" for a cluster with no stage.
	whyNotAdmitted map[string]string
	// questions has the question to each stage that has been asked one.
	questions map[string]string
}

// OfGenerated returns the Rollout of a SyncedObject that Tender generates. It has no revisions and no stages, and obeys the strategy's windows.
func OfGenerated(strategy *Strategy) *Rollout {
	return &Rollout{Strategy: strategy, Phase: fleetv1.RolloutComplete}
}

// New returns the Rollout for a result of [Current]. assignment is that of the last Decision about this revision, or nil.
func New(status fleetv1.RolloutStatus, recorded bool, strategy *Strategy, history revision.History, assignment Assignment) *Rollout {
	r := &Rollout{Stable: status.Stable, Strategy: strategy, Phase: status.Phase, Selectors: map[int32]render.ClusterSelector{}}
	r.live, r.hashes = Revision{Number: status.Revision, Hash: status.Hash, Recorded: recorded}, map[int32]string{}
	if recorded {
		r.Revision = status.Revision
	}
	if status.PromotedAt != nil {
		r.PromotedAt = status.PromotedAt.Time
	}
	for _, past := range history {
		spec := fleetv1.SyncedObjectSpec{ClusterSelector: past.Spec.ClusterSelector, ClusterName: past.Spec.ClusterName, AllClusters: past.Spec.AllClusters}
		r.Selectors[past.Spec.Number], _ = render.ParseSelector(&spec) // Only valid selectors are recorded.
		r.hashes[past.Spec.Number] = past.Spec.Hash
	}
	if !r.Unfinished() {
		return r
	}

	if r.RolledBack() {
		r.Stable, r.OnlyUndoes = RollbackTarget(&status), status.Stable == 0
	}
	r.questions = questionsOf(&status)
	r.whyNotAdmitted = map[string]string{"": fmt.Sprintf("waiting for the rollout of revision %d to reach the cluster", status.Revision)}
	for _, stage := range status.Stages {
		switch {
		case stage.StartedAt == nil:
			r.whyNotAdmitted[stage.Name] = fmt.Sprintf("waiting for revision %d to reach the cluster's stage, %s", status.Revision, stage.Name)
		case r.Phase == fleetv1.RolloutHalted:
			r.whyNotAdmitted[stage.Name] = fmt.Sprintf("waiting, because the rollout of revision %d is halted", status.Revision)
		default:
			r.whyNotAdmitted[stage.Name] = ""
		}
	}
	// Without an assignment, no controller has looked at the rollout since the manager started, so nothing would halt it.
	if len(status.Stages) == 0 || assignment == nil {
		return r
	}
	r.assignment = assignment
	// Once every stage is open, a new cluster need not wait to be given one.
	if !slices.ContainsFunc(status.Stages, func(stage fleetv1.StageStatus) bool { return r.whyNotAdmitted[stage.Name] != "" }) {
		r.whyNotAdmitted[""] = ""
	}
	return r
}

func questionsOf(status *fleetv1.RolloutStatus) map[string]string {
	questions := map[string]string{}
	for _, asked := range status.Stages {
		if asked.AskedAt == nil || asked.PassedAt != nil || status.Phase == fleetv1.RolloutRolledBack {
			continue
		}
		for _, stage := range status.Stages {
			// A promotion makes one stage of them all.
			if stage.Name == asked.Name || status.PromotedAt != nil {
				questions[stage.Name] = questionOf(asked.AskedAt)
			}
		}
	}
	return questions
}

// Question returns a text if the hub asks a cluster to check the release again. Flux repeats it in its answer.
func (r *Rollout) Question(cluster *fleetv1.Cluster) string {
	if len(r.questions) == 0 {
		return ""
	}
	return r.questions[r.assignment[cluster.Name]]
}

// Generated reports whether the SyncedObject is one that Tender generates.
func (r *Rollout) Generated() bool { return r.Selectors == nil }

// Unfinished reports whether the live content may reach only some clusters, or none.
func (r *Rollout) Unfinished() bool { return r.Strategy != nil && r.Phase != fleetv1.RolloutComplete }

// RolledBack reports whether clusters are to run the stable revision in place of the live content.
func (r *Rollout) RolledBack() bool { return r.Strategy != nil && r.Phase == fleetv1.RolloutRolledBack }

// Started reports whether the syncedObject controller has acted on the live content. Until then, planning again is worth a short wait.
func (r *Rollout) Started() bool {
	if r.Unfinished() && r.Strategy.Err == nil {
		return r.assignment != nil
	}
	return r.Revision > 0 || r.Generated()
}

// WhyNotAdmitted says why a cluster may not be offered the live content for the first time. It is empty if the cluster may.
func (r *Rollout) WhyNotAdmitted(cluster *fleetv1.Cluster) string {
	switch {
	case !r.Unfinished():
		return ""
	case r.RolledBack():
		return fmt.Sprintf("keeping what it has, because revision %d was rolled back", r.Revision)
	}
	// The cluster's labels may have changed since it was given its stage.
	name := r.assignment[cluster.Name]
	takes := func(stage Stage) bool {
		return stage.Name == name && stage.selector.Matches(labels.Set(cluster.Labels))
	}
	if why, known := r.whyNotAdmitted[name]; known && slices.ContainsFunc(r.Strategy.Stages, takes) {
		return why
	}
	return r.whyNotAdmitted[""]
}

// Live returns the revision of a SyncedObject's live content.
func (r *Rollout) Live(syncedObject string) Revision {
	live := r.live
	live.SyncedObject = syncedObject
	return live
}

// Earlier returns one of a SyncedObject's recorded revisions.
func (r *Rollout) Earlier(syncedObject string, number int32) Revision {
	if number == r.Revision {
		return r.Live(syncedObject)
	}
	return Revision{SyncedObject: syncedObject, Number: number, Hash: r.hashes[number], Recorded: true}
}

// Identify returns the number of a revision that a cluster has reported, or 0 if it is not one of the SyncedObject's.
// The hash decides, because a hub that was restored uses numbers again.
func (r *Rollout) Identify(reported Revision) (number int32) {
	for recorded, hash := range r.hashes {
		switch {
		case hash != reported.Hash:
		case recorded == reported.Number:
			return recorded
		default:
			number = max(number, recorded)
		}
	}
	return number
}

// StableSelects says whether the stable revision selects a cluster. That is unknown if the revision is missing.
func (r *Rollout) StableSelects(cluster *fleetv1.Cluster) render.Answer {
	if r.Stable == 0 {
		return render.No
	}
	return r.Selectors[r.Stable].Match(cluster)
}

// SelectedEarlier reports whether the stable revision, or one since, selects a cluster. The rollout concerns it even if the live selector does not.
func (r *Rollout) SelectedEarlier(cluster *fleetv1.Cluster) bool {
	for number, selector := range r.Selectors {
		if number >= r.Stable && selector.Selects(cluster) {
			return true
		}
	}
	return false
}

// SameButForStages reports whether two Rollouts differ at most in the results of WhyNotAdmitted and Question.
func (r *Rollout) SameButForStages(other *Rollout) bool {
	halted := func(r *Rollout) bool { return r.Phase == fleetv1.RolloutHalted }
	return r.Revision == other.Revision && r.Stable == other.Stable && r.PromotedAt.Equal(other.PromotedAt) && r.Strategy.Same(other.Strategy) &&
		r.Unfinished() == other.Unfinished() && r.RolledBack() == other.RolledBack() && halted(r) == halted(other) && r.Started() == other.Started() &&
		r.Selectors[r.Stable].HasInvalidSelector() == other.Selectors[r.Stable].HasInvalidSelector() &&
		(!r.Unfinished() || len(r.Selectors) == len(other.Selectors))
}

// Same reports whether two Rollouts lead to the same plans.
func (r *Rollout) Same(other *Rollout) bool {
	return r.SameButForStages(other) && maps.Equal(r.whyNotAdmitted, other.whyNotAdmitted) && maps.Equal(r.questions, other.questions) &&
		maps.Equal(r.assignment, other.assignment)
}

// Same reports whether two strategies, of which either may be nil, are the same version or are unusable for the same reason.
func (s *Strategy) Same(other *Strategy) bool {
	return s == other || s != nil && other != nil && s.Err != nil && other.Err != nil && s.Err.Error() == other.Err.Error()
}
