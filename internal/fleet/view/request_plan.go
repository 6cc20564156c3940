package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// RequestPlan is the RolloutRequest that a command comes to, without its user and its reason.
type RequestPlan struct {
	Spec fleetv1.RolloutRequestSpec
	// Effect says what it would do, and to how many clusters.
	Effect string
}

// StrategyName returns the name of the strategy on which a person needs the right to steer a SyncedObject.
func StrategyName(so *fleetv1.SyncedObject) string {
	if so.IsGenerated() {
		return fleetv1.DefaultRolloutStrategy
	}
	named := so.Spec.RolloutStrategy
	if status := so.Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
		named = cmp.Or(named, status.Strategy)
	}
	return cmp.Or(named, fleetv1.DefaultRolloutStrategy)
}

// rampWaitsToo continues the effect of an approval that goes to a rollout, although the release's ramp has stopped.
const rampWaitsToo = "; the release's ramp has stopped too, and needs an approval of its own"

// Plan returns the request that steers a SyncedObject: its rollout if that waits, and else its release's ramp.
// It fails if the hub would do nothing. clusters are those of its namespace, and strategyOf is as for PlanRamp.
func (q Request) Plan(so *fleetv1.SyncedObject, clusters []fleetv1.Cluster, strategyOf func(string) string) (RequestPlan, error) {
	if so.IsGenerated() {
		return q.PlanRamp(so.ReleaseName(), clusters, strategyOf)
	}
	r, err := RolloutOf(so)
	if err != nil {
		return RequestPlan{}, err
	}
	effect, err := q.Effect(so, r)
	switch ramp := RampOf(so.ReleaseName(), clusters); {
	case ramp == nil || !ramp.Stopped || so.Spec.Paused:
	case r.Complete() && q.Action == fleetv1.ActionPromote, err != nil && q.Action == fleetv1.ActionApprove:
		return q.PlanRamp(so.ReleaseName(), clusters, strategyOf)
	case r.Complete() && q.Action == fleetv1.ActionAbort:
		err = errRampAbort
	case q.Action == fleetv1.ActionApprove:
		effect += rampWaitsToo
	case q.Action == fleetv1.ActionPromote:
		effect += "; that includes the change at which the release's ramp has stopped"
	}
	if q.Action == fleetv1.ActionPromote && (err == nil || errors.Is(err, ErrNothingWaits)) {
		effect, err = promotionOfClusters(so, r, clusters, effect, err)
	}
	if err != nil {
		return RequestPlan{}, err
	}
	spec := fleetv1.RolloutRequestSpec{SyncedObject: so.Name, Action: q.Action, Revision: r.Revision}
	// An abort must not fail because the rollout has moved on.
	if q.Action != fleetv1.ActionAbort {
		spec.Strategy, spec.Seen = StrategyName(so), rollout.SeenOf(q.Action, &r.RolloutStatus)
	}
	return RequestPlan{spec, effect}, nil
}

// promotionOfClusters completes the result of a promotion's Effect with what only the Clusters' statuses tell.
func promotionOfClusters(so *fleetv1.SyncedObject, r *Rollout, all []fleetv1.Cluster, effect string, nothingWaits error) (string, error) {
	selector, _ := render.ParseSelector(&so.Spec) // The spec is valid.
	var unexplained, leaving int32
	for i := range all {
		for _, release := range all[i].Status.Delivery.Releases {
			switch {
			case release.SyncedObject != so.Name:
			case isUnexplained(release):
				unexplained++
			case WaitReason(release) != "" && !selector.Selects(&all[i]):
				leaving++
			}
		}
	}
	if r.Complete() && leaving > 0 {
		effect = offeredNow(max(so.Status.Clusters.Waiting+so.Status.Clusters.Failed-leaving, 0)) + leavingText(so, leaving)
	}
	switch {
	case unexplained == 0:
		return effect, nothingWaits
	case nothingWaits != nil:
		return unexplainedText(unexplained), nil
	}
	return effect + "; " + unexplainedText(unexplained), nil
}

func isUnexplained(release fleetv1.ReleaseStatus) bool {
	return release.Obstacle() == fleetv1.ReleaseUnexplained
}

func unexplainedText(count int32) string {
	return fmt.Sprintf("the release, as the hub has it, replaces what the hub has no record of on %s", clusters(count))
}

// Steerable reports whether a request about a release's ramp could change the release on a cluster.
func Steerable(release fleetv1.ReleaseStatus) bool {
	return release.StopsRamp || InRamp(release) && WaitReason(release) != "" || isUnexplained(release)
}

var errRampAbort = errors.New("a ramp cannot be aborted, because its change has no revision to return to: change the input back")

// PlanRamp returns the request that steers a release's ramp. It fails if the hub would do nothing.
// strategyOf returns the [StrategyName] of a SyncedObject. If the clusters' SyncedObjects differ in that, the first by name governs.
func (q Request) PlanRamp(release string, all []fleetv1.Cluster, strategyOf func(syncedObject string) string) (RequestPlan, error) {
	var waiting, failed, unexplained int32
	strategies := sets.New[string]()
	for i := range all {
		for _, status := range all[i].Status.Delivery.Releases {
			switch {
			case status.Name != release || !Steerable(status):
				continue
			case status.StopsRamp:
				failed++
			case isUnexplained(status):
				unexplained++
			default:
				waiting++
			}
			strategies.Insert(strategyOf(status.SyncedObject))
		}
	}
	var effects []string
	switch ramp := RampOf(release, all); {
	case q.Action == fleetv1.ActionAbort:
		return RequestPlan{}, errRampAbort
	case q.Action == fleetv1.ActionApprove && (ramp == nil || !ramp.Stopped):
		return RequestPlan{}, fmt.Errorf("nothing awaits approval, because no ramp of the release %s has stopped", release)
	case q.Action == fleetv1.ActionApprove:
		effects, unexplained = append(effects, fmt.Sprintf("the ramp goes on to the remaining %s, starting with one", clusters(waiting))), 0
	case len(strategies) == 0:
		return RequestPlan{}, fmt.Errorf("%w, because no cluster waits for a ramp of the release %s", ErrNothingWaits, release)
	case waiting+failed > 0:
		effects = append(effects, fmt.Sprintf("the change is offered now to the remaining %s, regardless of turns and windows", clusters(waiting)))
	}
	if failed > 0 {
		effects = append(effects, fmt.Sprintf("the failure on %s is accepted", clusters(failed)))
	}
	if unexplained > 0 {
		effects = append(effects, unexplainedText(unexplained))
	}
	return RequestPlan{Effect: strings.Join(effects, ", and "), Spec: fleetv1.RolloutRequestSpec{
		Release: release, Action: q.Action, Strategy: slices.Min(strategies.UnsortedList()),
		Seen: fleetv1.Seen{Clusters: new(waiting + unexplained), Failed: &failed},
	}}, nil
}
