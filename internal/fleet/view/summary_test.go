package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// shopWith returns a published Cluster whose Connected condition has a reason.
func shopWith(name, city, connection string, release fleetv1.ReleaseStatus) *fleetv1.Cluster {
	cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fleetv1.ClusterSpec{Values: map[string]string{"city": city}}}
	connected := metav1.Condition{Type: fleetv1.ConnectedCondition, Status: metav1.ConditionFalse, Reason: connection, Message: "about " + name}
	if connection == fleetv1.ConnectedReason {
		connected.Status = metav1.ConditionTrue
	}
	cluster.Status.Conditions = []metav1.Condition{{Type: fleetv1.PublishedCondition, Status: metav1.ConditionTrue}, connected}
	release.Name = "pos"
	cluster.Status.Delivery.Releases = []fleetv1.ReleaseStatus{release}
	return cluster
}

func TestASummaryHasOneRowForEachCause(t *testing.T) {
	failed := func(message string) fleetv1.ReleaseStatus {
		return fleetv1.ReleaseStatus{State: fleetv1.ReleaseFailed, Message: message}
	}
	now, applied := time.Unix(1e9, 0), fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied}
	drifted := func(age time.Duration) fleetv1.ReleaseStatus {
		drift := &fleetv1.Drift{Time: metav1.NewTime(now.Add(-age)), Objects: []string{"Secret/a"}}
		return fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied, LastDrift: drift}
	}
	summary := NewSummary()
	for _, cluster := range []*fleetv1.Cluster{
		shopWith("quota", "ulm", fleetv1.ConnectedReason, failed("exceeded quota")),
		shopWith("north", "kiel", fleetv1.ConnectedReason, failed("after 2m0.01s, Deployment/pos-kiel on north is not ready")),
		shopWith("south", "passau", fleetv1.ConnectedReason, failed("after 5m3s, Deployment/pos-passau on south is not ready")),
		shopWith("new", "", fleetv1.NeverConnectedReason, fleetv1.ReleaseStatus{State: fleetv1.ReleasePending}),
		shopWith("silent", "", fleetv1.DisconnectedReason, applied),
		shopWith("dark", "", fleetv1.DisconnectedReason, applied),
		shopWith("suspended", "", fleetv1.ConnectedReason, fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied, NotReportedSince: &metav1.Time{Time: now}}),
		shopWith("today", "", fleetv1.ConnectedReason, drifted(time.Hour)),
		shopWith("last-week", "", fleetv1.ConnectedReason, drifted(7*24*time.Hour)),
	} {
		summary.Add(cluster.Name, cluster, now)
	}
	summary.Sort()

	var got []string
	for _, cause := range summary.Causes {
		got = append(got, fmt.Sprint(cause.State, cause.Clusters))
	}
	want := []string{"Failed[north south]", "Failed[quota]", "NotReporting[suspended]", "Offline[silent dark]", "NeverJoined[new]"}
	if !slices.Equal(got, want) {
		t.Errorf("the causes are %q, want %q", got, want)
	}
	counts := fmt.Sprint(slices.DeleteFunc(summary.States, func(s StateCount) bool { return s.Count == 0 }))
	if counts != "[{Failed 3} {NotReporting 1} {Offline 2} {NeverJoined 1} {Applied 2}]" {
		t.Errorf("the counts are %s", counts)
	}
	if len(summary.Drift) != 1 || !slices.Equal(summary.Drift[0].Clusters, []string{"today"}) {
		t.Errorf("the drift is %+v", summary.Drift)
	}
}

func TestAReleaseThatDoesNotFitTheIndexIsHeld(t *testing.T) {
	const message = "1 of 101 releases Held; zebra: the cluster is at its limit of 100 releases"
	cluster := shopWith("full", "", fleetv1.ConnectedReason, fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied})
	cluster.Status.Conditions = append(cluster.Status.Conditions,
		metav1.Condition{Type: fleetv1.AppliedCondition, Status: metav1.ConditionFalse, Reason: fleetv1.HeldReason, Message: message})
	if state, why := ClusterState(cluster); state != Held || why != message {
		t.Errorf("the cluster is %s: %s", state, why)
	}
	if causes := CausesOf(cluster); len(causes) != 1 || causes[0].State != Held || causes[0].Release != "" || causes[0].Message != message {
		t.Errorf("the causes are %+v", causes)
	}
}

func TestAnOfflineClusterIsNotBlamedForMissingReports(t *testing.T) {
	release := fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied, NotReportedSince: &metav1.Time{Time: time.Unix(1e9, 0)}}
	for connection, want := range map[string]bool{fleetv1.ConnectedReason: true, fleetv1.DisconnectedReason: false} {
		_, message := DetailedReleaseState(shopWith("suspended", "", connection, release), release)
		if strings.Contains(message, "the cluster is connected") != want {
			t.Errorf("a cluster that is %s has the message %q", connection, message)
		}
	}
}

func TestAClusterThatIsNoLongerSelectedGetsTheReleaseWhileItWaits(t *testing.T) {
	cluster := shopWith("leaving", "", fleetv1.ConnectedReason, fleetv1.ReleaseStatus{SyncedObject: "pos", State: fleetv1.ReleaseWaiting})
	so := fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Name: "pos"}, Spec: fleetv1.SyncedObjectSpec{ClusterName: "another"}}
	got := Explain(cluster, []fleetv1.SyncedObject{so})
	if len(got) != 1 || got[0].Verdict != Gets || !strings.HasSuffix(got[0].Selection, "until its rollout lets it go") {
		t.Errorf("the explanations are %+v", got)
	}
}

func TestOnlyWhatChangesBetweenTwoReportsOfOneFaultIsIgnored(t *testing.T) {
	failed := func(message string) fleetv1.ReleaseStatus {
		return fleetv1.ReleaseStatus{State: fleetv1.ReleaseFailed, Message: message}
	}
	held := func(value string) fleetv1.ReleaseStatus {
		return fleetv1.ReleaseStatus{State: fleetv1.ReleaseHeld, Message: "the Cluster has no " + value + " in spec.values"}
	}
	failedAndHeld := func(message, value string) fleetv1.ReleaseStatus {
		return fleetv1.ReleaseStatus{State: fleetv1.ReleaseFailed, Message: message, Held: held(value).Message}
	}
	for _, test := range []struct {
		north, south fleetv1.ReleaseStatus
		causes       int
	}{
		{held("dns1"), held("s3bucket"), 2},
		{held("dns1"), held("dns2"), 2},
		{held("vlan-10"), held("vlan-20"), 2},
		{held("kiel1"), held("ulm1"), 2},
		{held("dns1"), held("dns1"), 1},
		{held("pay-north"), held("pay-south"), 1},
		{failedAndHeld("after 2s", "vlan-10"), failedAndHeld("after 2s", "vlan-20"), 2},
		{failedAndHeld("after 2s", "dns1"), failedAndHeld("after 3s", "dns1"), 1},
		{failed(`secret "dns1" not found`), failed(`secret "s3bucket" not found`), 2},
		{failed("Deployment/db1 is not ready"), failed("Deployment/db2 is not ready"), 2},
		{failed("namespace 3scale not found"), failed("namespace 2fa not found"), 2},
		{failed("after 12.5ms, 3 of 512Mi"), failed("after 1m0s, 10 of 2Gi"), 1},
		{failed("pod pos-7d9f8b6c5-x2k4p"), failed("pod pos-5c6b7f9d44-qwzrt"), 1},
		{failed("dial 10.0.0.1:443 or [fd00::a1]"), failed("dial 10.43.7.19:443 or [fd00:b::c]"), 1},
		{failed("at 2027-01-02T03:04:05Z"), failed("at 2027-11-12T13:14:15Z"), 1},
		{failed("sha256:0a1b2c3d4e5f"), failed("sha256:f9e8d7c6b5a4"), 1},
		{failed("UID 0a1b2c3d-ab12-4cde-8f00-a123456789ab"), failed("UID f9e8d7c6-1234-4a5b-9c6d-0123456789ab"), 1},
	} {
		summary := NewSummary()
		summary.Add("north", shopWith("north", "kiel", fleetv1.ConnectedReason, test.north), time.Now())
		summary.Add("south", shopWith("south", "ulm", fleetv1.ConnectedReason, test.south), time.Now())
		if len(summary.Causes) != test.causes {
			t.Errorf("%q and %q make %d problems, want %d",
				test.north.Message+test.north.Held, test.south.Message+test.south.Held, len(summary.Causes), test.causes)
		}
	}
}
