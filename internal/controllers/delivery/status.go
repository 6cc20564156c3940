package delivery

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// A status stays small when every release fails or drifts: only the first few have their messages and their objects in full.
const (
	maxFullMessages    = 5
	maxFullDriftSize   = 8 << 10
	shortMessageLength = 100
)

// statusOf returns delivery's part of a Cluster's status.
func statusOf(cluster *fleetv1.Cluster, record *state.Record, name tokens.Name, credentialsErr error) fleetv1.ClusterStatus {
	delivery := record.DeliveryStatus()
	delivery.Incarnation, delivery.EarlierToken = name.Current.Incarnation, name.EarlierToken()
	if !record.Connected() {
		if delivery.LastSeen = cluster.Status.Delivery.LastSeen; record.LastHeard.After(delivery.LastSeen.Time) {
			delivery.LastSeen = metav1.Unix(record.LastHeard.Unix(), 0)
		}
	}
	var size statusSize
	for i, release := range delivery.Releases {
		delivery.Releases[i] = size.fit(release)
	}
	return fleetv1.ClusterStatus{
		Delivery:   delivery,
		Conditions: []metav1.Condition{publishedCondition(record, credentialsErr), connectedCondition(cluster, record, name), appliedCondition(record)},
	}
}

// statusSize counts what the releases of one status have used.
type statusSize struct{ messages, driftSize int }

// fit returns the release as the status has room for it.
func (s *statusSize) fit(release fleetv1.ReleaseStatus) fleetv1.ReleaseStatus {
	shorten := func(text string) string { return message.Shorten(text, shortMessageLength) }
	if release.Message != "" {
		s.messages++
	}
	if s.messages > maxFullMessages {
		release.Message, release.Held, release.Waiting = shorten(release.Message), shorten(release.Held), shorten(release.Waiting)
	}
	if drift := release.LastDrift; drift != nil && len(drift.Objects) > 0 {
		for _, object := range drift.Objects {
			s.driftSize += len(object)
		}
		if s.driftSize > maxFullDriftSize {
			release.LastDrift = &fleetv1.Drift{Time: drift.Time, Objects: []string{shorten(drift.Objects[0])}}
		}
	}
	return release
}

func publishedCondition(record *state.Record, credentialsErr error) metav1.Condition {
	switch {
	case record.Fault != state.Fault{}:
		return conditions.New(fleetv1.PublishedCondition, false, record.Fault.Reason, record.Fault.Message)
	case credentialsErr != nil:
		return conditions.New(fleetv1.PublishedCondition, false, fleetv1.CredentialsNotWrittenReason, message.Printable(credentialsErr.Error()))
	}
	return conditions.New(fleetv1.PublishedCondition, true, fleetv1.PublishedReason, "the cluster's index can be pulled")
}

func connectedCondition(cluster *fleetv1.Cluster, record *state.Record, name tokens.Name) metav1.Condition {
	switch last := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition); {
	case record.Connected():
		return conditions.New(fleetv1.ConnectedCondition, true, fleetv1.ConnectedReason, "the hub hears from the cluster")
	case record.Connection == fleetv1.TokenRefusedReason:
		return conditions.New(fleetv1.ConnectedCondition, false, fleetv1.TokenRefusedReason, explainRefusal(cluster, record, name.EarlierToken()))
	case record.Connection != fleetv1.DisconnectedReason:
		return conditions.New(fleetv1.ConnectedCondition, false, fleetv1.NeverConnectedReason, fmt.Sprintf(
			"the cluster has not joined: install Flux there, and apply the output of `tenderctl cluster join %s -n %s`", cluster.Name, cluster.Namespace))
	case last != nil && last.Reason == fleetv1.DisconnectedReason:
		return conditions.New(fleetv1.ConnectedCondition, false, last.Reason, last.Message)
	}
	since := "the hub started"
	if !record.LastHeard.IsZero() {
		since = record.LastHeard.UTC().Format(time.RFC3339)
	}
	return conditions.New(fleetv1.ConnectedCondition, false, fleetv1.DisconnectedReason, "the cluster has been silent since "+since+
		", and keeps what it has: check its link, and run `flux get source oci tender` there")
}

// explainRefusal returns the message for the reason TokenRefused. It quotes nothing from the refused request, which anyone could
// have sent.
func explainRefusal(cluster *fleetv1.Cluster, record *state.Record, earlier fleetv1.EarlierToken) string {
	join := fmt.Sprintf("apply the output of `tenderctl cluster join %s -n %s` there", cluster.Name, cluster.Namespace)
	switch {
	case record.IdentityLost:
		return "the hub no longer has the identity that the cluster joined with, and the cluster keeps what it has: " +
			"restore the Secret " + identity.SecretName + " from a backup, or " + join
	case record.TokenRevoked():
		return "the cluster's token is revoked, and the cluster keeps what it has: " + join
	case earlier.Revoked && !record.Joined():
		return "the tokens of an earlier Cluster of this name are refused: to join the new cluster, " + join
	case earlier.Generation > 0 && !record.Joined():
		return fmt.Sprintf("the tokens of an earlier Cluster of this name are refused: if that was deleted by mistake, run "+
			"`tenderctl cluster readmit %s -n %s`; to join a new cluster, %s", cluster.Name, cluster.Namespace, join)
	}
	return "requests in the cluster's name have a token that the hub does not accept: " + join +
		"; if the hub was rebuilt, restore the Secret " + identity.SecretName + " and the Cluster's spec.token.generation instead"
}

// appliedCondition reports the worst state that any release is in, and names the first release in that state.
func appliedCondition(record *state.Record) metav1.Condition {
	notApplied := func(reason, message string) metav1.Condition {
		return conditions.New(fleetv1.AppliedCondition, false, reason, message)
	}
	if record.IndexFailure.Reason != "" {
		return notApplied(fleetv1.IndexFailedReason, record.IndexFailure.Message)
	}
	for _, worst := range []struct {
		state                  fleetv1.ReleaseState
		reason, defaultMessage string
	}{
		{fleetv1.ReleaseFailed, fleetv1.ApplyFailedReason, "Flux gave no message"},
		{fleetv1.ReleaseHeld, fleetv1.HeldReason, ""},
		{fleetv1.ReleasePending, fleetv1.ApplyPendingReason, "waiting for the cluster to pull it and report"},
		{fleetv1.ReleaseRemoving, fleetv1.RemovingReason, "waiting for the cluster to prune it and report"},
		{fleetv1.ReleaseWaiting, fleetv1.WaitingReason, ""},
	} {
		count, first := 0, ""
		for i := range record.Releases {
			release := record.Releases[i].Status()
			if release.State != worst.state || record.Releases[i].Removed() {
				continue
			}
			if count++; count == 1 {
				first = release.Name + ": " + cmp.Or(release.Message, worst.defaultMessage)
				if release.Held != "" {
					first += " (the release is also held): " + release.Held
				}
			}
		}
		if count > 0 {
			return notApplied(worst.reason, fmt.Sprintf("%d of %d releases %s; %s", count, len(record.Releases), worst.state, first))
		}
	}
	switch {
	case record.Fault != state.Fault{}:
		return notApplied(fleetv1.ApplyPendingReason, "the current index is not published: "+record.Fault.Message)
	case !record.Joined():
		return notApplied(fleetv1.ApplyPendingReason, "waiting for the cluster to join")
	}
	return conditions.New(fleetv1.AppliedCondition, true, fleetv1.AppliedReason, "every release is applied")
}
