package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Verdict says whether a cluster gets a SyncedObject.
type Verdict string

// The verdicts. A cluster waits if the hub does not offer it the newest content yet, or holds that back.
const (
	Gets       Verdict = "Gets"
	Waits      Verdict = "Waits"
	DoesNotGet Verdict = "DoesNotGet"
)

// Explanation says why a cluster gets a SyncedObject, waits for it or does not get it.
type Explanation struct {
	SyncedObject string  `json:"syncedObject"`
	Release      string  `json:"release"`
	Verdict      Verdict `json:"verdict"`
	// Selection says why it is, or is not, the SyncedObject that supplies the release to this cluster.
	Selection string `json:"selection"`
	// State and Message are those of the release on the cluster, if this SyncedObject supplies it.
	State   State  `json:"state,omitempty"`
	Message string `json:"message,omitempty"`
	// ChangedInput names the input behind a change with no revision that the cluster has yet to apply.
	ChangedInput fleetv1.ChangedInput `json:"changedInput,omitempty"`
	// Ramp is the one that the cluster takes part in. Only all the Clusters tell of it, so Explain leaves it nil.
	Ramp *Ramp `json:"ramp,omitempty"`
}

// Explain has an Explanation for each SyncedObject, with those that the cluster does not get last.
func Explain(cluster *fleetv1.Cluster, objects []fleetv1.SyncedObject) []Explanation {
	sources, byName := make([]*render.Source, len(objects)), map[string]*fleetv1.SyncedObject{}
	for i := range objects {
		sources[i], byName[objects[i].Name] = selectionOf(&objects[i]), &objects[i]
	}
	releases, explanations := cluster.Status.Delivery.Releases, []Explanation{}
	for _, selection := range plan.Explain(plan.Input{Cluster: cluster, Sources: sources, Previous: releases}) {
		e := Explanation{SyncedObject: selection.SyncedObject, Release: selection.Release, Verdict: DoesNotGet, Selection: selection.Reason}
		so := byName[e.SyncedObject]
		if at := slices.IndexFunc(releases, func(release fleetv1.ReleaseStatus) bool { return release.SyncedObject == e.SyncedObject }); at >= 0 {
			e.describe(cluster, releases[at], so)
			if !selection.Selects && releases[at].State == fleetv1.ReleaseWaiting {
				e.Verdict, e.Selection = Gets, e.Selection+plan.KeptByRollout
			}
		} else if selection.Supplies {
			e.Verdict, e.Message = Waits, whyNotInStatus(so, cluster)
		}
		explanations = append(explanations, e)
	}
	order := []Verdict{Waits, Gets, DoesNotGet}
	slices.SortStableFunc(explanations, func(a, b Explanation) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	return explanations
}

// selectionOf returns what decides whether a SyncedObject supplies a cluster. It takes the hub's word for whether the objects are valid.
func selectionOf(so *fleetv1.SyncedObject) *render.Source {
	source := &render.Source{
		Name: so.Name, Release: so.ReleaseName(), Deleting: so.DeletionTimestamp != nil, Paused: so.Spec.Paused, Priority: so.Spec.Priority,
	}
	source.ClusterSelector, source.Err = render.ParseSelector(&so.Spec)
	if attention, _ := AttentionOf(so); source.Err == nil && isUnusable(attention.Reason) {
		source.Err = errors.New(attention.Message)
	}
	return source
}

func (e *Explanation) describe(cluster *fleetv1.Cluster, release fleetv1.ReleaseStatus, so *fleetv1.SyncedObject) {
	e.State, e.Message = DetailedReleaseState(cluster, release)
	e.ChangedInput = release.ChangedInput
	switch rollout := so.Status.Rollout; {
	case release.State == fleetv1.ReleaseRemoving:
		e.Message = cmp.Or(e.Message, "the cluster is told to remove its objects, and has not confirmed that yet")
	case IsHeld(release) || release.State == fleetv1.ReleaseWaiting || release.Waiting != "":
		e.Verdict = Waits
	case rollout != nil && rollout.Phase == fleetv1.RolloutRolledBack && release.Offered > 0:
		e.Verdict = Gets
		e.Message = cmp.Or(e.Message, fmt.Sprintf("it gets revision %d, because revision %d was rolled back", release.Offered, rollout.Revision))
	case e.State == Pending:
		e.Verdict, e.Message = Gets, cmp.Or(e.Message, "it is offered, and the cluster has not reported on it yet")
	case e.State == Applied && release.Running > 0:
		e.Verdict, e.Message = Gets, cmp.Or(e.Message, fmt.Sprint("it runs revision ", release.Running))
	default:
		e.Verdict = Gets
	}
}

// whyNotInStatus says why a Cluster's status lacks a SyncedObject that is to supply it.
func whyNotInStatus(so *fleetv1.SyncedObject, cluster *fleetv1.Cluster) string {
	for _, problem := range so.Status.Problems {
		if problem.Cluster == cluster.Name {
			return problem.Message
		}
	}
	if rollout, err := RolloutOf(so); err == nil && !rollout.Complete() {
		return rollout.Message
	}
	return cmp.Or(DeliveryOf(cluster).PublishFailure, "the hub has not offered it yet: if that lasts, check that the manager runs and watches this Cluster")
}
