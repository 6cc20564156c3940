package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// A summary tells these apart from the states that `tenderctl status` has.
const (
	// NeverJoined is a cluster that the hub has never heard from. Offline is then only one that went silent.
	NeverJoined State = "NeverJoined"
	// NotReporting is a cluster that is connected, and has stopped reporting on a release.
	NotReporting State = "NotReporting"
	// NotReady is a fault on the hub's side of a Cluster. It is the state of a Cause, and never of a cluster.
	NotReady State = "NotReady"
)

// DetailedStates returns the states that [DetailedState] gives, worst first.
func DetailedStates() []State {
	return []State{Failed, Held, NotReporting, Offline, NeverJoined, Removing, Pending, Waiting, Applied}
}

// DetailedState is ClusterState with NeverJoined and NotReporting.
func DetailedState(cluster *fleetv1.Cluster) State {
	state, _ := ClusterState(cluster)
	return refine(state, cluster, slices.ContainsFunc(cluster.Status.Delivery.Releases, isNotReported))
}

// DetailedReleaseState is Delivery.ReleaseState with NeverJoined and NotReporting.
func DetailedReleaseState(cluster *fleetv1.Cluster, release fleetv1.ReleaseStatus) (State, string) {
	state, message := DeliveryOf(cluster).ReleaseState(release)
	return refine(state, cluster, isNotReported(release) && IsConnected(cluster)), message
}

func refine(state State, cluster *fleetv1.Cluster, notReported bool) State {
	switch {
	case state == Offline && connectionReason(cluster) == fleetv1.NeverConnectedReason:
		return NeverJoined
	case notReported && WorseFirst(Offline, state) < 0:
		return NotReporting
	}
	return state
}

func isNotReported(release fleetv1.ReleaseStatus) bool { return release.NotReportedSince != nil }

func connectionReason(cluster *fleetv1.Cluster) string {
	if connected := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition); connected != nil {
		return connected.Reason
	}
	return ""
}

func explainNotReported(release fleetv1.ReleaseStatus) string {
	return fmt.Sprintf("the cluster is connected, but has not reported on the release since %s, as after `flux suspend`: "+
		"run `flux get kustomization %s%s` there", release.NotReportedSince.UTC().Format(time.RFC3339), flux.ReleasePrefix, release.Name)
}

// StateCount is the number of clusters in a state.
type StateCount struct {
	State State `json:"state"`
	Count int   `json:"count"`
}

// DriftGroup is the clusters on which the same objects of a release were repaired.
type DriftGroup struct {
	Release  string      `json:"release"`
	Objects  []string    `json:"objects"`
	Last     metav1.Time `json:"last"`
	Clusters []string    `json:"clusters"`
}

// RecentDrift is how long a summary shows a repair.
const RecentDrift = 24 * time.Hour

// Summary is a fleet in a few lines, however many clusters it has.
type Summary struct {
	Clusters int `json:"clusters"`
	// States has every state, worst first. Causes are worst first, and then by their number of clusters.
	States []StateCount `json:"states"`
	Causes []Cause      `json:"causes"`
	Drift  []DriftGroup `json:"drift"`

	causeAt, driftAt map[string]int
}

// NewSummary returns the summary of no clusters.
func NewSummary() *Summary {
	s := &Summary{Causes: []Cause{}, Drift: []DriftGroup{}, causeAt: map[string]int{}, driftAt: map[string]int{}}
	for _, state := range DetailedStates() {
		s.States = append(s.States, StateCount{State: state})
	}
	return s
}

// Add takes in a cluster under a name, and returns its state. Call Sort after the last one.
func (s *Summary) Add(name string, cluster *fleetv1.Cluster, now time.Time) State {
	state := DetailedState(cluster)
	s.Clusters++
	s.States[slices.Index(DetailedStates(), state)].Count++
	s.addCauses(name, CausesOf(cluster))
	for _, release := range cluster.Status.Delivery.Releases {
		drift := release.LastDrift
		if drift == nil || now.Sub(drift.Time.Time) > RecentDrift {
			continue
		}
		objects := slices.Sorted(slices.Values(drift.Objects))
		key := release.Name + " " + strings.ReplaceAll(strings.Join(objects, " "), cluster.Name, "")
		if _, seen := s.driftAt[key]; !seen {
			s.driftAt[key], s.Drift = len(s.Drift), append(s.Drift, DriftGroup{Release: release.Name, Objects: objects})
		}
		group := &s.Drift[s.driftAt[key]]
		if group.Clusters = append(group.Clusters, name); group.Last.Before(&drift.Time) {
			group.Last = drift.Time
		}
	}
	return state
}

func (s *Summary) addCauses(cluster string, causes []Cause) {
	for _, cause := range causes {
		key := cause.Key
		if _, seen := s.causeAt[key]; !seen {
			s.causeAt[key], s.Causes = len(s.Causes), append(s.Causes, cause)
		}
		s.Causes[s.causeAt[key]].Clusters = append(s.Causes[s.causeAt[key]].Clusters, cluster)
	}
}

// Sort puts the causes and the drift in order. Nothing can be added afterwards.
func (s *Summary) Sort() {
	order := slices.Insert(DetailedStates(), 1, NotReady)
	slices.SortStableFunc(s.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State)), cmp.Compare(len(b.Clusters), len(a.Clusters)))
	})
	slices.SortStableFunc(s.Drift, func(a, b DriftGroup) int { return cmp.Compare(len(b.Clusters), len(a.Clusters)) })
	s.causeAt, s.driftAt = nil, nil
}

// Attention is a SyncedObject whose rollout is unfinished or has failed, or which is invalid.
type Attention struct {
	Namespace    string `json:"namespace"`
	SyncedObject string `json:"syncedObject"`
	Revision     int32  `json:"revision,omitempty"`
	Reason       string `json:"reason"`
	Message      string `json:"message"`
	// Stopped says that it does not go on by itself, other than by an approval that was planned.
	Stopped bool `json:"stopped"`
}

// isUnusable reports whether a reason of the Ready condition says that the hub has no content for a SyncedObject.
func isUnusable(reason string) bool {
	return reason == fleetv1.InvalidReason || reason == fleetv1.SourceNotReadyReason
}

// AttentionOf reports whether a summary should show a SyncedObject.
func AttentionOf(so *fleetv1.SyncedObject) (Attention, bool) {
	attention := Attention{Namespace: so.Namespace, SyncedObject: so.Name}
	if ready := CurrentCondition(so, so.Status.Conditions, fleetv1.ReadyCondition); ready != nil && isUnusable(ready.Reason) {
		attention.Reason, attention.Message, attention.Stopped = ready.Reason, ready.Message, true
		return attention, true
	}
	rollout, err := RolloutOf(so)
	if err != nil || rollout.Complete() && !rollout.LacksStrategy() && !rollout.Failed() {
		return attention, false
	}
	attention.Revision, attention.Reason, attention.Message = rollout.Revision, rollout.Reason, rollout.Message
	attention.Stopped = rollout.Stopped() || rollout.Failed() || rollout.Reason == fleetv1.StalledReason
	return attention, true
}
