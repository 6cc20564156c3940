package view

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/conditions"
)

// maxProblems is how many clusters a SyncedObject's status names.
const maxProblems = 10

// Tally counts the clusters of one SyncedObject. The order in which they are added does not matter.
type Tally struct {
	Counts fleetv1.ClusterCounts
	// Problems are the worst few clusters, worst first.
	Problems []fleetv1.Problem
	// Outranked counts the clusters that it selects, and that get the release from another SyncedObject.
	Outranked int
	// Rollout is the phase of the SyncedObject's rollout, or empty. Set it before the first call of Add.
	Rollout fleetv1.RolloutPhase

	// connected and held count targeted clusters, whatever their state.
	connected, held int32
	// waitingOffline counts the waiting clusters that are not connected.
	waitingOffline int32
	// awaitingTurn counts the connected clusters that let others change first. ramp has the clusters that take part in one.
	awaitingTurn int32
	ramp         Ramp
}

// Add counts a cluster that gets the release from this SyncedObject.
func (t *Tally) Add(cluster string, delivery Delivery, release fleetv1.ReleaseStatus) {
	t.Counts.Targeted++
	if !delivery.Offline {
		t.connected++
	}
	if IsHeld(release) {
		t.held++
	}
	if InRamp(release) {
		t.ramp.add(cluster, !delivery.Offline, release)
	}
	if WaitReason(release) == fleetv1.ReleaseAwaitingTurn && !delivery.Offline {
		t.awaitingTurn++
	}
	state, message := delivery.ReleaseState(release)
	if t.Rollout == fleetv1.RolloutRolledBack && state == Applied {
		state = Waiting // What the cluster has applied is the stable revision, and not this content.
	}
	switch state {
	case Waiting:
		if t.Counts.Waiting++; delivery.Offline {
			t.waitingOffline++
		}
		return
	case Applied:
		t.Counts.Applied++
		return
	case Held:
		t.Counts.Held++
	case Offline:
		t.Counts.Offline++
	case Failed:
		t.Counts.Failed++
	default:
		if t.Counts.Pending++; message == "" {
			return // A cluster that is only about to report is no problem.
		}
	}
	problem := fleetv1.Problem{Cluster: cluster, State: fleetv1.ProblemState(state), Message: message}
	if at, _ := slices.BinarySearchFunc(t.Problems, problem, worseProblemFirst); at < maxProblems {
		t.Problems = slices.Insert(t.Problems[:min(len(t.Problems), maxProblems-1)], at, problem)
	}
}

// worseProblemFirst puts offline clusters last: there may be many, and they would crowd out a pending one that has a message.
func worseProblemFirst(a, b fleetv1.Problem) int {
	order := []State{Failed, Held, Pending, Offline}
	if a.State != b.State {
		return cmp.Compare(slices.Index(order, State(a.State)), slices.Index(order, State(b.State)))
	}
	return cmp.Compare(a.Cluster, b.Cluster)
}

// Obstacle is a reason why a SyncedObject is not ready, with its message. The zero Obstacle is none.
type Obstacle struct{ Reason, Message string }

// Conditions returns the SyncedObject's Ready and Applied conditions. obstacle is what keeps it from being published, if anything does.
func (t *Tally) Conditions(obstacle Obstacle) []metav1.Condition {
	if obstacle == (Obstacle{}) && t.held > 0 && t.held == t.Counts.Targeted {
		obstacle = Obstacle{Reason: fleetv1.HeldReason, Message: "held on every cluster; " + t.firstProblem()}
	}
	if obstacle == (Obstacle{}) {
		return []metav1.Condition{conditions.New(fleetv1.ReadyCondition, true, fleetv1.PublishedReason, "valid and published"), t.appliedCondition()}
	}
	// What is not published is not applied, whichever clusters are connected. That must not hide a failure.
	notApplied := obstacle.Message
	if t.Counts.Failed > 0 && obstacle.Reason != fleetv1.HeldReason {
		notApplied += "; it has failed on " + t.share(t.Counts.Failed) + "; " + t.firstProblem()
	}
	return []metav1.Condition{
		conditions.New(fleetv1.ReadyCondition, false, obstacle.Reason, obstacle.Message),
		conditions.New(fleetv1.AppliedCondition, false, obstacle.Reason, notApplied),
	}
}

func (t *Tally) appliedCondition() metav1.Condition {
	notApplied := func(reason, message string) metav1.Condition {
		return conditions.New(fleetv1.AppliedCondition, false, reason, message)
	}
	ramp, rampNote := t.ramp.finished(), ""
	if ramp.Waiting > 0 {
		rampNote = "; " + ramp.Message
	}
	switch counts := t.Counts; {
	case counts.Targeted == 0 && t.Outranked > 0:
		return notApplied(fleetv1.NoClusterReason,
			"another SyncedObject of the release wins on every cluster that this one selects: raise spec.priority, or delete the other")
	case counts.Targeted == 0:
		return notApplied(fleetv1.NoClusterReason, "it selects no Cluster of its namespace: check the selector against the Clusters' labels")
	case t.Rollout == fleetv1.RolloutRolledBack:
		return notApplied(string(t.Rollout), "the newest revision was rolled back: see the RolledOut condition")
	case ramp.stop != "":
		return notApplied(fleetv1.RampStoppedReason, ramp.Message)
	case t.connected == 0:
		return notApplied(fleetv1.NoConnectedClusterReason, "no targeted cluster is connected: see their Connected conditions")
	case t.awaitingTurn > 0 && counts.Pending == 0:
		return notApplied(fleetv1.AwaitingTurnReason, "not yet offered to "+t.share(t.awaitingTurn)+", which wait for their turn"+rampNote)
	case counts.Failed > 0:
		return notApplied(fleetv1.ApplyFailedReason, "failed on "+t.share(counts.Failed)+rampNote+"; "+t.firstProblem())
	case counts.Pending > 0:
		return notApplied(fleetv1.ApplyPendingReason, "waiting for "+t.share(counts.Pending)+" to report"+rampNote)
	case counts.Held > 0:
		// A held cluster counts even while it is offline, because it would not get the release if it returned.
		return notApplied(fleetv1.HeldReason, "held on "+t.share(counts.Held)+"; "+t.firstProblem())
	case counts.Waiting > t.waitingOffline || counts.Waiting > 0 && t.Rollout != "" && t.Rollout != fleetv1.RolloutComplete:
		return notApplied(fleetv1.WaitingReason, "not yet offered to "+t.share(counts.Waiting)+", which wait for their stage, their window or a dependency")
	default:
		return conditions.New(fleetv1.AppliedCondition, true, fleetv1.AppliedReason, "applied on "+t.share(counts.Applied))
	}
}

func (t *Tally) share(count int32) string {
	return fmt.Sprintf("%d of %s", count, clusters(t.Counts.Targeted))
}

func (t *Tally) firstProblem() string { return t.Problems[0].Cluster + ": " + t.Problems[0].Message }
