package cli

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// fleetState is a release's state on a cluster, or Offline.
type fleetState string

const (
	stateFailed   = fleetState(fleetv1.ReleaseFailed)
	stateHeld     = fleetState(fleetv1.ReleaseHeld)
	stateOffline  = fleetState(fleetv1.ProblemOffline)
	stateRemoving = fleetState(fleetv1.ReleaseRemoving)
	statePending  = fleetState(fleetv1.ReleasePending)
	stateApplied  = fleetState(fleetv1.ReleaseApplied)
)

// fleetStates are all the states, worst first.
func fleetStates() []fleetState {
	return []fleetState{stateFailed, stateHeld, stateOffline, stateRemoving, statePending, stateApplied}
}

func fleetStateNames() []string {
	var names []string
	for _, state := range fleetStates() {
		names = append(names, strings.ToLower(string(state)))
	}
	return names
}

func worseFirst(a, b fleetState) int {
	return cmp.Compare(slices.Index(fleetStates(), a), slices.Index(fleetStates(), b))
}

// in reports whether a filter lets the state through, as an empty one does.
func (s fleetState) in(filter []fleetState) bool {
	return len(filter) == 0 || slices.Contains(filter, s)
}

// The reports are what -o json and -o yaml print. Their messages are printable.
type (
	fleetReport struct {
		Clusters      []clusterReport      `json:"clusters"`
		SyncedObjects []syncedObjectReport `json:"syncedObjects"`
	}

	clusterReport struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		Type      string `json:"type"`
		// State is the worst of its releases', and Message explains it, or else why the Cluster is not ready.
		State      fleetState         `json:"state"`
		Message    string             `json:"message,omitempty"`
		Digest     string             `json:"digest,omitempty"`
		Token      tokenReport        `json:"token"`
		Conditions []metav1.Condition `json:"conditions"`
		Releases   []releaseReport    `json:"releases"`
	}

	tokenReport struct {
		Generation int64 `json:"generation"`
		InUse      int64 `json:"inUse"`
	}

	releaseReport struct {
		Cluster      string     `json:"cluster"`
		Release      string     `json:"release"`
		SyncedObject string     `json:"syncedObject"`
		State        fleetState `json:"state"`
		Revision     string     `json:"revision,omitempty"`
		Message      string     `json:"message,omitempty"`
	}

	syncedObjectReport struct {
		Namespace  string                `json:"namespace"`
		Name       string                `json:"name"`
		Release    string                `json:"release"`
		Priority   int32                 `json:"priority"`
		Selects    string                `json:"selects"`
		Message    string                `json:"message,omitempty"`
		Counts     fleetv1.ClusterCounts `json:"counts"`
		Conditions []metav1.Condition    `json:"conditions"`
		Clusters   []releaseReport       `json:"clusters,omitempty"`
	}
)

const notSeenYet = "The hub has not acted on the latest edit yet."

func reportFleet(clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject, q statusQuery) fleetReport {
	report := fleetReport{Clusters: []clusterReport{}, SyncedObjects: []syncedObjectReport{}}
	supplying := map[[2]string]bool{}
	for i := range clusters {
		cluster := reportCluster(&clusters[i])
		if cluster.matches(q.states) {
			report.Clusters = append(report.Clusters, cluster)
		}
		for _, release := range cluster.Releases {
			supplying[[2]string{cluster.Namespace, release.SyncedObject}] = true
		}
	}
	for i := range objects {
		obj := reportSyncedObject(&objects[i])
		// There are as many of these as there are Clusters, whose rows already say how they fare.
		hidden := objects[i].Labels[fleetv1.ComponentLabel] != "" && q.output == "" && q.kind == ""
		selected := q.selector.Empty() || q.kind == fleetv1.SyncedObjectKind || supplying[[2]string{obj.Namespace, obj.Name}]
		if !hidden && selected && obj.matches(q.states) {
			report.SyncedObjects = append(report.SyncedObjects, obj)
		}
	}
	slices.SortFunc(report.Clusters, func(a, b clusterReport) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(report.SyncedObjects, func(a, b syncedObjectReport) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return report
}

func reportCluster(cluster *fleetv1.Cluster) clusterReport {
	delivery := cluster.Status.Delivery
	report := clusterReport{
		Namespace: cluster.Namespace, Name: cluster.Name, Type: printable(cluster.Spec.Type),
		State: stateApplied, Digest: delivery.Digest,
		Token:      tokenReport{Generation: cluster.Spec.Token.Generation, InUse: delivery.TokenGeneration},
		Conditions: reportConditions(cluster, cluster.Status.Conditions),
		Releases:   []releaseReport{},
	}
	// A cluster is as connected after an edit as it was before, so the generation does not matter here.
	connection := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	offline := connection != nil && connection.Status != metav1.ConditionTrue
	switch {
	case offline:
		report.State, report.Message = stateOffline, printable(connection.Message)
	case currentCondition(cluster, cluster.Status.Conditions, fleetv1.PublishedCondition) == nil:
		report.State, report.Message = statePending, notSeenYet
	}
	for _, status := range delivery.Releases {
		release := releaseReport{
			Cluster: cluster.Name, Release: status.Name, SyncedObject: status.SyncedObject,
			State: fleetState(status.State), Revision: status.Revision, Message: printable(status.Message),
		}
		// This is how a SyncedObject's status counts them.
		if offline && (release.State == statePending || release.State == stateFailed) {
			release.State, release.Message = stateOffline, cmp.Or(release.Message, printable(connection.Message))
		}
		if worseFirst(release.State, report.State) < 0 {
			report.State, report.Message = release.State, release.Release+": "+cmp.Or(release.Message, "waiting for the cluster to report")
		}
		report.Releases = append(report.Releases, release)
	}
	// What the hub has not done comes before what the cluster has not done about it.
	if report.State != stateFailed && report.State != stateHeld {
		report.Message = cmp.Or(firstFault(report.Conditions, metav1.ConditionFalse, fleetv1.ReadyCondition, fleetv1.PublishedCondition), report.Message)
	}
	return report
}

func (r clusterReport) matches(states []fleetState) bool {
	// Nearly every cluster has some release applied, so that state is asked of the whole.
	return r.State.in(states) || slices.ContainsFunc(r.Releases, func(release releaseReport) bool {
		return release.State != stateApplied && release.State.in(states)
	})
}

func (r clusterReport) only(states []fleetState) clusterReport {
	r.Releases = slices.DeleteFunc(r.Releases, func(release releaseReport) bool { return !release.State.in(states) })
	return r
}

func reportSyncedObject(obj *fleetv1.SyncedObject) syncedObjectReport {
	report := syncedObjectReport{
		Namespace: obj.Namespace, Name: obj.Name, Release: obj.ReleaseName(), Priority: obj.Spec.Priority,
		Selects: printable(describeTarget(obj.Spec)), Counts: obj.Status.Clusters, Conditions: reportConditions(obj, obj.Status.Conditions),
	}
	report.Message = cmp.Or(
		firstFault(report.Conditions, metav1.ConditionFalse, fleetv1.ReadyCondition, fleetv1.AppliedCondition),
		firstFault(report.Conditions, metav1.ConditionUnknown, fleetv1.ReadyCondition, fleetv1.AppliedCondition))
	if len(report.Conditions) == 0 {
		report.Message = notSeenYet
	}
	return report
}

func (r syncedObjectReport) matches(states []fleetState) bool {
	c := r.Counts
	has := map[fleetState]bool{
		stateFailed: c.Failed > 0, stateOffline: c.Offline > 0, statePending: c.Pending > 0,
		stateHeld:    c.Held > 0 || meta.IsStatusConditionFalse(r.Conditions, fleetv1.ReadyCondition),
		stateApplied: meta.IsStatusConditionTrue(r.Conditions, fleetv1.AppliedCondition),
	}
	return len(states) == 0 || slices.ContainsFunc(states, func(state fleetState) bool { return has[state] })
}

// on adds a row for each cluster that the object supplies. Its own status names only ten.
func (r syncedObjectReport) on(clusters []fleetv1.Cluster, states []fleetState) syncedObjectReport {
	for i := range clusters {
		for _, release := range reportCluster(&clusters[i]).only(states).Releases {
			if release.SyncedObject == r.Name {
				r.Clusters = append(r.Clusters, release)
			}
		}
	}
	slices.SortFunc(r.Clusters, func(a, b releaseReport) int {
		return cmp.Or(worseFirst(a.State, b.State), cmp.Compare(a.Cluster, b.Cluster))
	})
	return r
}

// reportConditions turns those about an older generation into Unknown, so that none passes for current.
func reportConditions(obj metav1.Object, conditions []metav1.Condition) []metav1.Condition {
	reported := []metav1.Condition{}
	for _, c := range conditions {
		if c.Message = printable(c.Message); c.ObservedGeneration != obj.GetGeneration() {
			c.Status, c.Reason, c.Message = metav1.ConditionUnknown, "Outdated", notSeenYet
		}
		reported = append(reported, c)
	}
	return reported
}

// firstFault is the message of the first of the named conditions that has the status.
func firstFault(conditions []metav1.Condition, status metav1.ConditionStatus, types ...string) string {
	for _, conditionType := range types {
		if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status == status {
			return c.Message
		}
	}
	return ""
}

func describeTarget(spec fleetv1.SyncedObjectSpec) string {
	switch {
	case spec.AllClusters:
		return "all clusters"
	case spec.ClusterName != "":
		return "cluster " + spec.ClusterName
	default:
		return metav1.FormatLabelSelector(spec.ClusterSelector)
	}
}
