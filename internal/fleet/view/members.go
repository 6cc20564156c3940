package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// BareMember returns a cluster as a rollout would count it, if nothing holds the release there.
func BareMember(cluster *fleetv1.Cluster) rollout.Member {
	connected := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	return rollout.Member{
		Name: cluster.Name, Labels: cluster.Labels, Connected: IsConnected(cluster),
		Uncounted: cluster.Spec.Paused || connected == nil || connected.Reason == fleetv1.NeverConnectedReason,
	}
}

// MemberOf returns a cluster as the rollout of an edit would count it, and false if the edit does not concern it.
// before and after are the cluster's plans without and with the edit.
func MemberOf(cluster *fleetv1.Cluster, edited *render.Source, before, after []plan.Goal) (rollout.Member, bool) {
	supplied := func(release plan.Goal) bool { return release.SyncedObject == edited.Name && !release.Empty }
	member := BareMember(cluster)
	if !edited.Selects(cluster) {
		return member, slices.ContainsFunc(before, supplied) // Losing a release is staged too.
	}
	at := slices.IndexFunc(after, supplied)
	// Pausing holds every cluster, and the stages are of interest for when that ends.
	member.Uncounted = member.Uncounted || at < 0 || after[at].Hold.Holds() && !edited.Paused
	return member, true
}
