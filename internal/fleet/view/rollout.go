package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// ErrNotObserved says that a SyncedObject's status is about an earlier spec.
var ErrNotObserved = errors.New("the hub has not acted on the latest edit yet")

// Rollout is the rollout of a SyncedObject's live spec.
type Rollout struct {
	fleetv1.RolloutStatus
	// Reason and Message are those of the RolledOut condition.
	Reason, Message string
	// SecretChanges take the revisions to know, so RolloutOf leaves them out.
	SecretChanges SecretChanges
}

// RolloutOf returns the rollout of a SyncedObject's live spec. The error is ErrNotObserved, or says why there is no such rollout.
func RolloutOf(so *fleetv1.SyncedObject) (*Rollout, error) {
	status, rolledOut := so.Status.Rollout, CurrentCondition(so, so.Status.Conditions, fleetv1.RolledOutCondition)
	counted := so.Status.ObservedGeneration == so.Generation
	switch {
	case so.IsGenerated():
		return nil, errors.New("the hub generates it for one cluster, so it has no revisions and no rollout")
	case so.DeletionTimestamp != nil:
		return nil, errors.New("it is being deleted")
	case rolledOut == nil:
		return nil, ErrNotObserved
	case rolledOut.Reason == fleetv1.InvalidReason:
		return nil, fmt.Errorf("its spec is invalid, so edit it or run `tenderctl rollout undo`: %s", SyncedObjectMessage(so))
	case rolledOut.Reason == fleetv1.SourceNotReadyReason:
		return nil, errors.New(SyncedObjectMessage(so))
	case rolledOut.Reason == fleetv1.DeliveryDisabledReason, rolledOut.Reason == fleetv1.RevisionNotRecordedReason:
		return nil, errors.New(rolledOut.Message)
	// The counts are all that there is to say about a complete rollout, so they must be current too.
	case status == nil, status.Hash != revision.Hash(so.Resolved()), status.Phase == fleetv1.RolloutComplete && !counted:
		return nil, ErrNotObserved
	}
	return &Rollout{RolloutStatus: *status, Reason: rolledOut.Reason, Message: rolledOut.Message}, nil
}

// Complete reports whether the revision has passed every stage, or had none to pass.
func (r *Rollout) Complete() bool { return r.Phase == fleetv1.RolloutComplete }

// Failed reports whether the revision went to every cluster, and fails on all that have reported.
func (r *Rollout) Failed() bool { return r.Reason == string(fleetv1.RolloutFailed) }

// Paused reports whether the rollout stands still because its SyncedObject is paused.
func (r *Rollout) Paused() bool { return r.Reason == fleetv1.SyncPausedReason }

// LacksStrategy reports whether the release is held because its strategy is missing or invalid.
func (r *Rollout) LacksStrategy() bool {
	return r.Reason == fleetv1.StrategyMissingReason || r.Reason == fleetv1.StrategyInvalidReason
}

// Stopped reports whether the rollout has gone wrong: it is halted, it or the spec is rolled back, or it lacks its strategy.
func (r *Rollout) Stopped() bool {
	return r.Phase == fleetv1.RolloutHalted || r.Phase == fleetv1.RolloutRolledBack || r.LacksStrategy() || r.Complete() && r.ContentOf > 0
}

// Total sums the counts of the stages.
func (r *Rollout) Total() fleetv1.StageStatus {
	return r.sum(func(fleetv1.StageStatus) bool { return true })
}

func (r *Rollout) sum(include func(fleetv1.StageStatus) bool) (total fleetv1.StageStatus) {
	for _, stage := range r.Stages {
		if include(stage) {
			total.Clusters, total.Applied = total.Clusters+stage.Clusters, total.Applied+stage.Applied
			total.Failed, total.Offline = total.Failed+stage.Failed, total.Offline+stage.Offline
		}
	}
	return total
}

// StageState says where a stage stands. strategy is nil if it cannot be read, and the result then lacks what only it can tell.
func (r *Rollout) StageState(stage fleetv1.StageStatus, strategy *rollout.Strategy) string {
	var spec rollout.Stage
	if strategy != nil {
		if at := slices.IndexFunc(strategy.Stages, func(s rollout.Stage) bool { return s.Name == stage.Name }); at >= 0 {
			spec = strategy.Stages[at]
		}
	}
	timeOf := func(moment *metav1.Time, later time.Duration) string {
		return moment.Add(later).UTC().Format(time.RFC3339)
	}
	switch current := stage.Name == r.Stage; {
	case stage.StartedAt != nil && r.Phase == fleetv1.RolloutRolledBack:
		return "rolled back"
	case r.Phase == fleetv1.RolloutHalted && stage.StartedAt != nil && (current || stage.Failed > 0):
		return "halted"
	case stage.PassedAt != nil && r.PromotedAt != nil && !stage.PassedAt.Time.Before(r.PromotedAt.Time) && !r.Complete():
		return "promoted at " + timeOf(stage.PassedAt, 0)
	case stage.PassedAt != nil:
		return "passed at " + timeOf(stage.PassedAt, 0)
	case current && r.Phase == fleetv1.RolloutAwaitingApproval:
		return "awaits approval"
	case stage.StartedAt == nil && spec.Approval:
		return "not started, and needs approval"
	case stage.StartedAt == nil:
		return "not started"
	case r.Paused():
		return "paused"
	case current && r.Reason == fleetv1.StalledReason:
		return "stalled"
	case current && r.Reason == fleetv1.AwaitingWindowReason:
		return "waits for a window"
	case stage.AskedAt != nil:
		return "checks again since " + timeOf(stage.AskedAt, 0)
	case stage.SoakStartedAt != nil && spec.Soak > 0:
		return "soaks until " + timeOf(stage.SoakStartedAt, spec.Soak)
	case stage.SoakStartedAt != nil:
		return "soaks since " + timeOf(stage.SoakStartedAt, 0)
	}
	return "started at " + timeOf(stage.StartedAt, 0)
}

// Wait is something that clusters wait for before they are offered a change.
type Wait struct {
	Clusters int    `json:"clusters"`
	Message  string `json:"message"`
}

// Holdups are the clusters that do not run a SyncedObject's newest revision, and are not merely offline or about to report.
type Holdups struct {
	// Problems are the clusters on which it has failed or is held, worst first.
	Problems []fleetv1.Problem `json:"problems"`
	// Waits have the most clusters first.
	Waits []Wait `json:"waits"`
	// Unexplained counts the clusters that are held because they run something that the hub has no record of.
	Unexplained int `json:"unexplained,omitempty"`
}

// HoldupsOf reads the statuses of the Clusters of a SyncedObject's namespace.
func HoldupsOf(syncedObject string, number int32, clusters []fleetv1.Cluster) Holdups {
	return holdupsOf(func(release fleetv1.ReleaseStatus) bool { return release.SyncedObject == syncedObject }, number, clusters)
}

func holdupsOf(include func(fleetv1.ReleaseStatus) bool, number int32, clusters []fleetv1.Cluster) Holdups {
	holdups, waiting := Holdups{Problems: []fleetv1.Problem{}, Waits: []Wait{}}, map[string]int{}
	for i := range clusters {
		cluster := &clusters[i]
		for _, release := range cluster.Status.Delivery.Releases {
			if !include(release) {
				continue
			}
			if release.Obstacle() == fleetv1.ReleaseUnexplained {
				holdups.Unexplained++
			}
			state, message := DeliveryOf(cluster).ReleaseState(release)
			switch {
			case number > 0 && release.WentSilentOn == number:
				state, message = Failed, "it fetched the revision and then went silent"
			case release.StopsRamp && release.State != fleetv1.ReleaseFailed:
				state, message = Failed, wentSilentOnChange
			case release.State == fleetv1.ReleaseFailed && state == Offline:
				state = Failed // Going offline does not take a failure out of the rollout's count.
			}
			switch state {
			case Failed, Held:
				holdups.Problems = append(holdups.Problems, fleetv1.Problem{Cluster: cluster.Name, State: fleetv1.ProblemState(state), Message: message})
			case Waiting:
				waiting[message]++
			}
		}
	}
	for message, count := range waiting {
		holdups.Waits = append(holdups.Waits, Wait{Clusters: count, Message: message})
	}
	slices.SortFunc(holdups.Problems, worseProblemFirst)
	slices.SortFunc(holdups.Waits, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(b.Clusters, a.Clusters), cmp.Compare(a.Message, b.Message))
	})
	return holdups
}
