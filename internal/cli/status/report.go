package status

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// stateFilter is the value of --state. An empty one lets every state through.
type stateFilter []view.State

func (f stateFilter) allows(state view.State) bool {
	return len(f) == 0 || slices.Contains(f, state)
}

// stateNames returns states as --state takes them.
func stateNames(states []view.State) []string {
	var names []string
	for _, state := range states {
		names = append(names, strings.ToLower(string(state)))
	}
	return names
}

// The reports are what -o json and -o yaml print. Their messages have no control characters.
// Only the outermost one fills in its freshness.Report.
type (
	fleetReport struct {
		freshness.Report
		Clusters      []clusterReport      `json:"clusters"`
		SyncedObjects []syncedObjectReport `json:"syncedObjects"`
	}

	clusterReport struct {
		freshness.Report
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		Type      string `json:"type"`
		// State is the worst of its releases', and Message explains it, or else why the Cluster is not ready.
		State    view.State            `json:"state"`
		Message  string                `json:"message,omitempty"`
		Digest   string                `json:"digest,omitempty"`
		LastSeen metav1.Time           `json:"lastSeen,omitzero"`
		Token    tokenReport           `json:"token"`
		LongPoll fleetv1.LongPollState `json:"longPoll,omitempty"`
		// PollInterval is the one that the cluster has last fetched.
		PollInterval metav1.Duration    `json:"pollInterval,omitzero"`
		Conditions   []metav1.Condition `json:"conditions"`
		Releases     []releaseReport    `json:"releases"`
		// History is oldest first. The report of the whole fleet leaves it out.
		History []fleetv1.ReleaseChange `json:"history,omitempty"`
	}

	tokenReport struct {
		Generation int64 `json:"generation"`
		InUse      int64 `json:"inUse"`
	}

	releaseReport struct {
		Cluster      string     `json:"cluster"`
		Release      string     `json:"release"`
		SyncedObject string     `json:"syncedObject"`
		State        view.State `json:"state"`
		Revision     string     `json:"revision,omitempty"`
		Message      string     `json:"message,omitempty"`
		// Offered and Running are the numbers of revisions. RunningFrom names another SyncedObject that Running belongs to.
		Offered     int32       `json:"offered,omitempty"`
		OfferedAt   metav1.Time `json:"offeredAt,omitzero"`
		Running     int32       `json:"running,omitempty"`
		RunningFrom string      `json:"runningFrom,omitempty"`
		AppliedAt   metav1.Time `json:"appliedAt,omitzero"`

		// ChangedInput names the input behind a change with no revision, while that waits, is pending or fails.
		ChangedInput fleetv1.ChangedInput `json:"changedInput,omitempty"`

		NotReportedSince *metav1.Time   `json:"notReportedSince,omitempty"`
		LastDrift        *fleetv1.Drift `json:"lastDrift,omitempty"`

		// waiting says that a change waits, which may also be so for a release that has failed.
		waiting bool
		// held says that the hub sends nothing new, which may also be so for a release that has failed.
		held bool
	}

	syncedObjectReport struct {
		freshness.Report
		Namespace  string                `json:"namespace"`
		Name       string                `json:"name"`
		Release    string                `json:"release"`
		Priority   int32                 `json:"priority"`
		Selects    string                `json:"selects"`
		Message    string                `json:"message,omitempty"`
		Counts     fleetv1.ClusterCounts `json:"counts"`
		Rollout    *describe.Rollout     `json:"rollout,omitempty"`
		Conditions []metav1.Condition    `json:"conditions"`
		Clusters   []releaseReport       `json:"clusters,omitempty"`
	}
)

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
		// There are as many of these as there are Clusters, whose rows already show their state.
		hidden := objects[i].Labels[fleetv1.ComponentLabel] != "" && q.output == "" && q.kind == ""
		selected := q.selector.Empty() || q.kind == fleetv1.SyncedObjectKind || supplying[[2]string{obj.Namespace, obj.Name}]
		inState := len(q.states) == 0 || slices.ContainsFunc(q.states, func(state view.State) bool { return view.SyncedObjectIs(&objects[i], state) })
		if !hidden && selected && inState {
			report.SyncedObjects = append(report.SyncedObjects, obj)
		}
	}
	return report
}

func reportCluster(cluster *fleetv1.Cluster) clusterReport {
	state, message := view.ClusterState(cluster)
	return clusterReport{
		Namespace: cluster.Namespace, Name: cluster.Name, Type: display.Printable(cluster.Spec.Type),
		State: state, Message: display.Printable(message), Digest: cluster.Status.Delivery.Digest, LastSeen: cluster.Status.Delivery.LastSeen,
		Token:    tokenReport{Generation: cluster.Spec.Token.Generation, InUse: cluster.Status.Delivery.TokenGeneration},
		LongPoll: cluster.Status.Delivery.LongPoll, PollInterval: cluster.Status.Delivery.PollInterval,
		Conditions: reportConditions(cluster, cluster.Status.Conditions),
		Releases:   reportReleases(cluster),
	}
}

func reportReleases(cluster *fleetv1.Cluster) []releaseReport {
	delivery, reports := view.DeliveryOf(cluster), []releaseReport{}
	for _, status := range cluster.Status.Delivery.Releases {
		state, message := delivery.ReleaseState(status)
		reports = append(reports, releaseReport{
			Cluster: cluster.Name, Release: status.Name, SyncedObject: status.SyncedObject,
			State: state, Revision: status.Revision, Message: display.Printable(message), held: view.IsHeld(status), waiting: status.Waiting != "",
			Offered: status.Offered, OfferedAt: metav1.NewTime(view.OfferedAt(cluster, status)),
			Running: status.Running, RunningFrom: status.RunningFrom, AppliedAt: status.AppliedAt,
			NotReportedSince: status.NotReportedSince, LastDrift: status.LastDrift, ChangedInput: status.ChangedInput,
		})
	}
	return reports
}

func (r releaseReport) matches(states stateFilter) bool {
	return states.allows(r.State) || r.held && states.allows(view.Held) || r.waiting && states.allows(view.Waiting)
}

func (r clusterReport) matches(states stateFilter) bool {
	// Nearly every cluster has some release that is applied, so Applied matches only the cluster as a whole.
	return states.allows(r.State) || slices.ContainsFunc(r.Releases, func(release releaseReport) bool {
		return release.State != view.Applied && release.matches(states)
	})
}

// withReleasesIn leaves out the releases that are in other states.
func (r clusterReport) withReleasesIn(states stateFilter) clusterReport {
	r.Releases = slices.DeleteFunc(r.Releases, func(release releaseReport) bool { return !release.matches(states) })
	return r
}

func reportSyncedObject(obj *fleetv1.SyncedObject) syncedObjectReport {
	report := syncedObjectReport{
		Namespace: obj.Namespace, Name: obj.Name, Release: obj.ReleaseName(), Priority: obj.Spec.Priority,
		Selects: display.Printable(view.DescribeTarget(&obj.Spec)), Message: display.Printable(view.SyncedObjectMessage(obj)),
		Counts: obj.Status.Clusters, Conditions: reportConditions(obj, obj.Status.Conditions),
	}
	if current, err := view.RolloutOf(obj); err == nil {
		report.Rollout = describe.RolloutOf(current, nil)
		if current.Strategy != "" && !current.Complete() && !obj.Spec.Paused {
			report.Message = report.Rollout.Message
		}
	}
	return report
}

// staged reports whether the newest revision follows a strategy.
func (r syncedObjectReport) staged() bool { return r.Rollout != nil && r.Rollout.Strategy != "" }

// reportSyncedObjectOn adds a row for each of the clusters that the object supplies. Its own status names only ten.
func reportSyncedObjectOn(obj *fleetv1.SyncedObject, clusters []fleetv1.Cluster, states stateFilter) syncedObjectReport {
	report := reportSyncedObject(obj)
	for i := range clusters {
		rows := slices.DeleteFunc(reportReleases(&clusters[i]), func(row releaseReport) bool { return row.SyncedObject != obj.Name })
		// A Cluster's status lacks a release that is new in an unpublished index, or that does not fit the index.
		at := slices.IndexFunc(obj.Status.Problems, func(problem fleetv1.Problem) bool { return problem.Cluster == clusters[i].Name })
		if len(rows) == 0 && at >= 0 {
			problem := obj.Status.Problems[at]
			rows = append(rows, releaseReport{
				Cluster: problem.Cluster, Release: report.Release, SyncedObject: obj.Name,
				State: view.State(problem.State), Message: display.Printable(problem.Message),
			})
		}
		report.Clusters = append(report.Clusters, slices.DeleteFunc(rows, func(row releaseReport) bool { return !row.matches(states) })...)
	}
	slices.SortFunc(report.Clusters, func(a, b releaseReport) int {
		return cmp.Or(view.WorseFirst(a.State, b.State), cmp.Compare(a.Cluster, b.Cluster))
	})
	return report
}

// reportConditions is view.Conditions with printable messages.
func reportConditions(obj metav1.Object, conditions []metav1.Condition) []metav1.Condition {
	reported := view.Conditions(obj, conditions)
	for i := range reported {
		reported[i].Message = display.Printable(reported[i].Message)
	}
	return reported
}
