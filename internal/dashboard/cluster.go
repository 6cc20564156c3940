package dashboard

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type clusterView struct {
	Name      string            `json:"name"`
	Type      string            `json:"type"`
	TimeZone  string            `json:"timeZone,omitempty"`
	Deleting  bool              `json:"deleting"`
	Simulated bool              `json:"simulated"`
	Labels    map[string]string `json:"labels,omitempty"`
	Values    map[string]string `json:"values,omitempty"`

	State      view.State       `json:"state"`
	LastSeen   metav1.Time      `json:"lastSeen,omitzero"`
	Conditions []conditionRow   `json:"conditions"`
	Releases   []clusterRelease `json:"releases"`
	// Others are the SyncedObjects that do not supply it, and why.
	Others []view.Explanation `json:"others"`
	// History is newest first.
	History []fleetv1.ReleaseChange `json:"history"`
}

type conditionRow struct {
	metav1.Condition `json:",inline"`
	// Well says that the condition is as it should be, which for Paused is false. The message of any other has the cure.
	Well bool `json:"well"`
}

// clusterRelease has the State and the Message that take the whole cluster into account, in place of the status's own.
type clusterRelease struct {
	fleetv1.ReleaseStatus
	State   view.State `json:"state"`
	Message string     `json:"message,omitempty"`
	// Selection says why the cluster gets the release from this SyncedObject, or that it is about to lose it.
	Selection string `json:"selection,omitempty"`
	// Generated says that Tender keeps the SyncedObject for this cluster alone, so that it has no page.
	Generated bool `json:"generated"`
}

func (s *server) clusterPage(r request) (*clusterView, error) {
	if r.fleet.clusters.loading() || r.fleet.objects.loading() {
		return nil, errLoading
	}
	stored := r.fleet.clusters.Get(r.PathValue("name"))
	if stored == nil {
		return nil, r.notFound(fleetv1.ClusterKind, r.fleet.clusters.notice())
	}
	clusters, objects := []fleetv1.Cluster{*stored}, r.fleet.objects.List()
	view.AddPendingOffers(clusters, objects)
	cluster := r.fleet.secrets.of(objects).Masked(&clusters[0], nil, "")

	v := &clusterView{
		Name: cluster.Name, Type: cluster.Spec.Type, TimeZone: cluster.Spec.TimeZone, Simulated: cluster.Labels[fleetv1.SimulatedLabel] == "true",
		Labels: cluster.Labels, Values: cluster.Spec.Values, State: view.DetailedState(cluster), LastSeen: cluster.Status.Delivery.LastSeen,
		Conditions: []conditionRow{}, Releases: []clusterRelease{}, History: append([]fleetv1.ReleaseChange{}, cluster.Status.Delivery.History...),
	}
	v.Deleting = cluster.DeletionTimestamp != nil
	slices.Reverse(v.History)
	for _, condition := range view.Conditions(cluster, cluster.Status.Conditions) {
		well := metav1.ConditionTrue
		if condition.Type == fleetv1.PausedCondition {
			well = metav1.ConditionFalse
		}
		v.Conditions = append(v.Conditions, conditionRow{condition, condition.Status == well})
	}
	// A fleet may have a SyncedObject for each cluster, and there is nothing to say of the others'.
	objects = slices.DeleteFunc(objects, func(so fleetv1.SyncedObject) bool {
		return so.Spec.ClusterName != "" && so.Spec.ClusterName != cluster.Name
	})
	explanations := view.Explain(cluster, objects)
	for _, status := range cluster.Status.Delivery.Releases {
		release := clusterRelease{ReleaseStatus: status, Generated: r.fleet.objects.Get(status.SyncedObject) == nil}
		release.State, release.Message = view.DetailedReleaseState(cluster, status)
		if at := slices.IndexFunc(explanations, func(e view.Explanation) bool { return e.SyncedObject == status.SyncedObject }); at >= 0 {
			release.Selection, release.Message = explanations[at].Selection, explanations[at].Message
		}
		v.Releases = append(v.Releases, release)
	}
	v.Others = slices.DeleteFunc(explanations, func(e view.Explanation) bool { return e.State != "" })
	return v, nil
}
