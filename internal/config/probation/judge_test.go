package probation

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// The tests in test/integration/config run the judge against an API server. These cover the decisions that need a clock or a new release.

const (
	withProbation = "reload: {probation: 10m}\n"
	verbose       = "logging: {verbosity: 2}\n"
	labelled      = "controllers: {cluster: {fluentBit: {recordLabels: [ring]}}}\n"
	off           = "reload: {probation: 0s}\n"
	clusterInfo   = "plugins: {cluster-info: {enabled: true}}\n"
	throttled     = "clientConnection: {qps: 1}\n"
)

// fixture is a Judge with a clock and a fleet of 20 healthy Clusters, both of which a test can change.
type fixture struct {
	t        *testing.T
	judge    Judge
	now      time.Time
	clusters []fleetv1.Cluster
	stored   storedState
	lastGood *configuration
}

func newFixture(t *testing.T, lastGood string) *fixture {
	c := &fixture{t: t, now: time.Unix(1e9, 0), clusters: make([]fleetv1.Cluster, 20)}
	c.judge = Judge{Loader: config.Loader{Plugins: []config.Plugin{{Name: "cluster-info"}}}, Fleet: c, Now: func() time.Time { return c.now }}
	c.judge.StoppedRamps = view.StoppedRamps
	c.lastGood = c.load(lastGood)
	for i := range c.clusters {
		c.clusters[i].Namespace, c.clusters[i].Name = "stores", fmt.Sprint("store-", i)
	}
	for _, condition := range HealthConditions {
		c.set(len(c.clusters), condition, metav1.ConditionTrue)
	}
	return c
}

func (c *fixture) Watch(context.Context, *configuration) {}

func (c *fixture) Clusters(context.Context) (iter.Seq[*fleetv1.Cluster], error) {
	return func(yield func(*fleetv1.Cluster) bool) {
		for i := range c.clusters {
			if !yield(&c.clusters[i]) {
				return
			}
		}
	}, nil
}

func (c *fixture) load(fields string) *configuration {
	loaded, err := c.judge.Loader.Load([]byte("apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\n" + fields))
	if err != nil {
		c.t.Fatal(err)
	}
	return loaded.Config
}

// set changes a condition of the first Clusters.
func (c *fixture) set(count int, condition string, status metav1.ConditionStatus) {
	for i := range count {
		meta.SetStatusCondition(&c.clusters[i].Status.Conditions, metav1.Condition{Type: condition, Status: status})
	}
}

// expect judges a file that the controllers have run with for that long.
func (c *fixture) expect(want configstatus.Verdict, fields string, running time.Duration) {
	c.t.Helper()
	edit := Edit{File: fields, Config: c.load(fields), LastGood: c.lastGood, RunningSince: c.now.Add(-running)}
	var err error
	if c.stored.Ruling, err = c.judge.advance(c.t.Context(), c.stored, edit); err != nil || c.stored.Verdict != want {
		c.t.Fatalf("the verdict is %q (%v), want %q", c.stored.Verdict, err, want)
	}
}

func TestLosingAnyHealthConditionIsHarm(t *testing.T) {
	for _, condition := range HealthConditions {
		c := newFixture(t, withProbation)
		c.expect(configstatus.Pending, withProbation+labelled, 0)
		c.set(2, condition, metav1.ConditionFalse)
		c.expect(configstatus.Pending, withProbation+labelled, 0)
		c.set(3, condition, metav1.ConditionUnknown)
		c.expect(configstatus.Undone, withProbation+labelled, 0)
	}
}

func TestClustersThatWereBrokenOrAreDeletedAreNotHarmed(t *testing.T) {
	c := newFixture(t, withProbation)
	c.set(5, fleetv1.ConnectedCondition, metav1.ConditionFalse)
	c.expect(configstatus.Pending, withProbation+labelled, 0)
	c.clusters = c.clusters[:15]
	for i := range 5 {
		deleting := &c.clusters[5+i]
		deleting.DeletionTimestamp, deleting.Status.Conditions[0].Status = new(metav1.Now()), metav1.ConditionFalse
		c.clusters[10+i].Status = fleetv1.ClusterStatus{} // It was deleted and created again.
	}
	c.now = c.now.Add(10 * time.Minute)
	c.expect(configstatus.Passed, withProbation+labelled, time.Minute)
}

func TestAnEditThatNoLeaderRanDoesNotPassAtItsDeadline(t *testing.T) {
	c := newFixture(t, withProbation)
	c.expect(configstatus.Pending, withProbation+labelled, 0)
	c.now = c.now.Add(time.Hour)
	c.expect(configstatus.Pending, withProbation+labelled, time.Second)
	c.expect(configstatus.Passed, withProbation+labelled, minObservation)
}

func TestSwitchingProbationOffAgainDoesNotExemptAnEdit(t *testing.T) {
	c := newFixture(t, off)
	c.expect("", off+labelled, 0)
	c.expect(configstatus.Pending, withProbation+throttled, 0)
	c.expect(configstatus.Pending, off+throttled, 0)
	c.expect(configstatus.Closed, off, 0)
}

func TestAnEditRightAfterAnUndoMustLetTheFleetRecover(t *testing.T) {
	for status, want := range map[metav1.ConditionStatus]configstatus.Verdict{
		metav1.ConditionTrue: configstatus.Passed, metav1.ConditionFalse: configstatus.Undone,
	} {
		c := newFixture(t, withProbation)
		c.expect(configstatus.Pending, withProbation+throttled, 0)
		c.set(20, fleetv1.ConnectedCondition, metav1.ConditionFalse)
		c.expect(configstatus.Undone, withProbation+throttled, 0)
		c.expect(configstatus.Pending, withProbation+labelled, 0)
		c.set(20, fleetv1.ConnectedCondition, status)
		c.now = c.now.Add(10 * time.Minute)
		c.expect(want, withProbation+labelled, time.Minute)
	}
}

func TestAnUpgradeDoesNotPutAnUndoneEditInForce(t *testing.T) {
	const mistyped = withProbation + "cache: {namespaces: [storse]}\n"
	c := newFixture(t, withProbation)
	c.expect(configstatus.Undone, mistyped, 0)
	c.lastGood = nil
	c.expect(configstatus.Undone, mistyped+"# The upgrade rewrote this file.\n", 0)
	c.expect(configstatus.Closed, withProbation+labelled, 0)
}

func TestALeaderWhoseFileIsBehindLeavesTheProbationOpen(t *testing.T) {
	c := newFixture(t, withProbation)
	c.expect(configstatus.Pending, withProbation+labelled, 0)
	c.stored.latestFile = withProbation + labelled
	c.expect(configstatus.Pending, withProbation, 0)
	c.stored.latestFile = withProbation
	c.expect(configstatus.Closed, withProbation, 0)
}
