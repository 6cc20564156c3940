package probation

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// release gives the first Clusters the generated release cluster-info, in that state.
func (c *fixture) release(count int, state fleetv1.ReleaseState) {
	for i := range count {
		c.clusters[i].Status.Delivery.Releases = []fleetv1.ReleaseStatus{{Name: "cluster-info", State: state}}
	}
}

// pass moves the clock.
func (c *fixture) pass(d time.Duration) { c.now = c.now.Add(d) }

func TestOnlyAnEditThatCanAffectAClusterHasAProbation(t *testing.T) {
	for _, fields := range []string{
		verbose, off, "metrics: {perCluster: true}", "cache: {syncPeriod: 1h}", "controllers: {delivery: {concurrency: 3}}",
		"plugins: {cluster-info: {clusterSelector: {matchLabels: {a: b}}}}",
	} {
		newFixture(t, "").expect("", fields, 0)
	}
	for _, fields := range []string{throttled, labelled, clusterInfo, "delivery: {url: 'https://hub.example.com'}", "tls: {minVersion: VersionTLS13}"} {
		newFixture(t, "").expect(configstatus.Pending, fields, 0)
	}
}

func TestAnOlderVersionOfTheFileHasProbationToo(t *testing.T) {
	c := newFixture(t, "")
	loaded, err := c.judge.Loader.Load([]byte("apiVersion: config.tenderfleet.io/v1alpha1\nkind: ControllerManagerConfig\n"))
	if err != nil || loaded.Config.Reload.Probation.Duration != 10*time.Minute || len(loaded.Warnings) > 0 {
		t.Errorf("got %+v, %v", loaded, err)
	}
}

func TestAHarmlessEditDoesNotProlongAProbation(t *testing.T) {
	c := newFixture(t, "")
	c.expect(configstatus.Pending, labelled, 0)
	c.pass(10 * time.Minute)
	c.expect(configstatus.Passed, labelled+verbose, time.Minute)
}

func TestASecondEditMustNotHarmClustersThatCameAfterTheFirst(t *testing.T) {
	c := newFixture(t, "")
	c.clusters = c.clusters[:1]
	c.expect(configstatus.Pending, labelled, 0)
	c.clusters = c.clusters[:20]
	c.clusters[0].Labels = map[string]string{fleetv1.WatchFilterLabel: "blue"}
	c.expect(configstatus.Undone, labelled+"cache: {watchFilter: blue}", 0)
}

func TestClustersThatNeverJoinedDoNotHideACutOff(t *testing.T) {
	c := newFixture(t, "")
	c.set(20, fleetv1.ConnectedCondition, metav1.ConditionFalse)
	c.set(2, fleetv1.ConnectedCondition, metav1.ConditionTrue)
	c.expect(configstatus.Pending, throttled, 0)
	c.set(2, fleetv1.ConnectedCondition, metav1.ConditionFalse)
	c.expect(configstatus.Undone, throttled, 0)
}

func TestAFirstDeliveryThatFailsIsHarm(t *testing.T) {
	c := newFixture(t, "")
	c.expect(configstatus.Pending, clusterInfo, 0)
	c.release(2, fleetv1.ReleaseFailed) // That is only 10% of the fleet, but every Cluster that the plugin selects.
	c.expect(configstatus.Undone, clusterInfo, 0)
	if reason := c.stored.Reason(); !strings.Contains(reason, "2 of 2 Clusters that get the release cluster-info") {
		t.Error(reason)
	}

	// The failed release stays behind. It excuses another edit, and not a second attempt.
	c.expect(configstatus.Closed, "", 0)
	for fields, want := range map[string]configstatus.Verdict{labelled: configstatus.Passed, clusterInfo: configstatus.Undone} {
		c.stored = storedState{}
		c.expect(configstatus.Pending, fields, 0)
		c.pass(10 * time.Minute)
		c.expect(want, fields, 10*time.Minute)
	}
}

func TestAProbationWaitsForClustersThatPollRarely(t *testing.T) {
	const hourly = "delivery: {pollInterval: 1h}\n"
	c := newFixture(t, hourly)
	c.expect(configstatus.Pending, hourly+clusterInfo, 0)
	c.release(20, fleetv1.ReleasePending)
	c.pass(time.Hour)
	c.expect(configstatus.Pending, hourly+clusterInfo, time.Hour)
	c.pass(4 * time.Hour)
	c.expect(configstatus.Passed, hourly+clusterInfo, 5*time.Hour)
}

func TestAnEditOfTheLinkIsWatchedUntilSilenceWouldShow(t *testing.T) {
	const registry, strict = "delivery: {registry: {repository: registry.example.com/fleet}}\n", "tls: {minVersion: VersionTLS13}\n"
	c := newFixture(t, registry)
	c.expect(configstatus.Pending, registry+strict, 0)
	c.pass(36 * time.Minute)
	c.expect(configstatus.Pending, registry+strict, 36*time.Minute)
	c.pass(time.Hour)
	c.expect(configstatus.Pending, registry+strict, time.Minute) // The manager has restarted, and counts the silence anew.
	c.expect(configstatus.Passed, registry+strict, time.Hour)
}

func TestWorkInProgressHasUntilTheDeadlineAndARevokedTokenIsNoHarm(t *testing.T) {
	for reason, want := range map[string]configstatus.Verdict{
		fleetv1.PluginWaitingReason: configstatus.Undone, fleetv1.TokenRefusedReason: configstatus.Passed,
	} {
		c := newFixture(t, "")
		c.clusters = c.clusters[:1]
		c.expect(configstatus.Pending, clusterInfo, 0)
		meta.SetStatusCondition(&c.clusters[0].Status.Conditions, metav1.Condition{Type: fleetv1.ReadyCondition, Status: metav1.ConditionFalse, Reason: reason})
		c.expect(configstatus.Pending, clusterInfo, 0)
		c.pass(10 * time.Minute)
		c.expect(want, clusterInfo, 10*time.Minute)
	}
}
