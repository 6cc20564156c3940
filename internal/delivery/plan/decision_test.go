package plan_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

// situation is a cluster during the rollout of revision 2 of pos, whose stable revision is 1.
type situation struct {
	// edit changes revision 2.
	edit  build.Option
	phase fleetv1.RolloutPhase
	// admitted says that the cluster's stage has started, and frozen that its window is closed.
	admitted, frozen, promoted, stableIsLost, clusterIsPaused bool
	// runs is the revision that the cluster has reported. know changes what else the hub knows.
	runs int32
	know func(*rollout.Known)
}

func (s situation) decide() string {
	now, cluster, builder := time.Now(), build.Cluster("stores", "store-1", "tier=edge"), artifact.NewBuilder()
	cluster.Spec.Paused = s.clusterIsPaused
	sources, history := map[int32]*render.Source{}, revision.History{}
	for _, number := range []int32{1, 2} {
		so := build.SyncedObject("stores", "pos", build.ConfigMaps(fmt.Sprint(number), "pos"), build.Selecting("tier=edge"), build.Removing)
		if number == 2 && s.edit != nil {
			s.edit(so)
		}
		sources[number], history = render.Parse(so), append(history, revision.New(so, number, "", now))
	}
	var known rollout.Known
	if s.runs > 0 {
		content := fixture.Render(sources[s.runs], "tier=edge").Content
		known.Has, known.Applied = new(content.Version(builder.DigestOf(&content))), true
		known.Has.Number = s.runs
	}
	if s.know != nil {
		s.know(&known)
	}
	if s.stableIsLost {
		sources[1], history = nil, history[1:]
	}

	status := fleetv1.RolloutStatus{Revision: 2, Stable: 1, Phase: cmp.Or(s.phase, fleetv1.RolloutProgressing)}
	status.Stages = []fleetv1.StageStatus{{Name: "first"}}
	if s.admitted {
		status.Stages[0].StartedAt = &metav1.Time{Time: now}
	}
	if s.promoted {
		status.PromotedAt = &metav1.MicroTime{Time: now}
	}
	strategy := &fleetv1.RolloutStrategy{}
	if s.frozen {
		strategy.Spec.Freezes = []fleetv1.Freeze{{From: "2000-01-01", Until: "2999-12-31"}}
	}
	d := fixture.Decide(plan.Input{
		Cluster: cluster, Sources: []*render.Source{sources[2]}, DigestOf: builder.DigestOf, Now: now,
		Previous: []fleetv1.ReleaseStatus{{Name: "pos", SyncedObject: "pos", State: fleetv1.ReleaseApplied}},
		Rollouts: []*rollout.Rollout{rollout.New(status, true, rollout.Parse(strategy), history, rollout.Assignment{cluster.Name: "first"})},
		Known:    func(string) rollout.Known { return known },
		Revision: func(_ string, number int32) *render.Source { return sources[number] },
	})[0]

	text := string(d.Action)
	if d.Action == plan.Pin || d.Action == plan.KeepOrInstall {
		text += fmt.Sprint(" ", d.Revision.Number)
	}
	if why := cmp.Or(string(d.Why.Reason), string(d.Removal)); why != "" {
		text += ", " + why
	}
	return text
}

func TestDecide(t *testing.T) {
	const halted, rolledBack = fleetv1.RolloutHalted, fleetv1.RolloutRolledBack
	typo, invalid := build.Selecting("tier=egde"), fixture.WithManifests("{")
	pinned := func(k *rollout.Known) { k.Offered, k.Exact = k.Has, true }
	inDoubt := func(k *rollout.Known) { k.InDoubt = true }
	isNew := func(k *rollout.Known) { k.FirstContact, k.InDoubt = true, true }
	emptied := func(k *rollout.Known) {
		k.Has = &rollout.Version{SyncedObject: "pos", Empty: true, Digest: "sha256:empty"}
	}
	repacked := func(k *rollout.Known) { k.Has.Digest = "sha256:of-another-packing" }
	otherValues := func(k *rollout.Known) { k.Has.Digest, k.Has.ContentHash = "sha256:of-other-values", "other" }

	for name, test := range map[string]struct {
		situation
		want string
	}{
		"its stage has started":               {situation{runs: 1, admitted: true}, "Pin 2"},
		"its stage has not":                   {situation{runs: 1}, "KeepOrInstall 1, AwaitingStage"},
		"what was pinned stays so":            {situation{runs: 1, know: pinned}, "Pin 1, AwaitingStage"},
		"its own revision gets new values":    {situation{runs: 1, know: otherValues}, "Pin 1, AwaitingStage"},
		"but not outside its window":          {situation{runs: 1, know: otherValues, frozen: true}, "KeepOrInstall 1, AwaitingStage"},
		"nor if it may run something newer":   {situation{runs: 1, know: inDoubt}, "KeepOrInstall 1, AwaitingStage"},
		"its window is closed":                {situation{runs: 1, admitted: true, frozen: true}, "KeepOrInstall 1, AwaitingWindow"},
		"a promotion skips the window":        {situation{runs: 1, admitted: true, frozen: true, promoted: true}, "Pin 2"},
		"it covers no other revision":         {situation{runs: 1, frozen: true, promoted: true, know: emptied}, "KeepOrInstall 1, AwaitingStage"},
		"it runs the goal already":            {situation{runs: 2, admitted: true, frozen: true}, "Pin 2"},
		"another packing waits for nothing":   {situation{runs: 2, admitted: true, frozen: true, know: repacked}, "Pin 2"},
		"other values wait for the window":    {situation{runs: 2, admitted: true, frozen: true, know: otherValues}, "KeepOrInstall 2, AwaitingWindow"},
		"a new cluster gets the stable one":   {situation{know: isNew}, "KeepOrInstall 1, AwaitingStage"},
		"or the newest, in its stage":         {situation{know: isNew, admitted: true, frozen: true}, "KeepOrInstall 2"},
		"one that lacks it waits its window":  {situation{frozen: true}, "Keep, AwaitingStage"},
		"a halt admits nobody":                {situation{runs: 1, admitted: true, phase: halted}, "KeepOrInstall 1, AwaitingStage"},
		"a rollback skips the window":         {situation{runs: 2, frozen: true, phase: rolledBack}, "Pin 1"},
		"a rollback to a lost revision":       {situation{runs: 2, phase: rolledBack, stableIsLost: true}, "KeepOrInstall 2, RevisionUnreadable"},
		"an invalid edit":                     {situation{runs: 1, admitted: true, edit: invalid}, "KeepOrInstall 1, Invalid"},
		"a pause":                             {situation{runs: 1, admitted: true, edit: build.Paused}, "KeepOrInstall 1, Paused"},
		"a paused Cluster installs nothing":   {situation{admitted: true, clusterIsPaused: true}, "Keep, ClusterPaused"},
		"deselected, in its stage":            {situation{runs: 1, admitted: true, edit: typo}, "Remove, Deselected"},
		"deselected, before its stage":        {situation{runs: 1, edit: typo}, "KeepOrInstall 1, AwaitingStage"},
		"deselected, outside its window":      {situation{runs: 1, admitted: true, frozen: true, edit: typo}, "KeepOrInstall 1, AwaitingWindow"},
		"deselected, with the stable unknown": {situation{runs: 1, admitted: true, edit: typo, stableIsLost: true}, "Keep, RevisionUnreadable"},
		"a deletion waits for nothing":        {situation{runs: 1, frozen: true, edit: build.Deleted}, "Remove, Deleted"},
		"except for a paused Cluster":         {situation{runs: 1, edit: build.Deleted, clusterIsPaused: true}, "Keep, ClusterPaused"},
	} {
		if got := test.decide(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAHeldReleaseKeepsTheDependenciesOfTheRevisionThatItRuns(t *testing.T) {
	needsValue := fixture.WithManifests(build.ConfigMaps("${cluster.values.absent}", "api"))
	runs := fixture.Source("api", needsValue, build.Substituting, build.DependingOn("migrate"))
	complete := rollout.New(fleetv1.RolloutStatus{Revision: 2, Stable: 2, Phase: fleetv1.RolloutComplete}, true, nil, nil, nil)
	api := fixture.Decide(plan.Input{
		Cluster:  build.Cluster("stores", "store-1"),
		Sources:  []*render.Source{fixture.Source("api", needsValue, build.Substituting), fixture.Source("migrate")},
		Rollouts: []*rollout.Rollout{complete, complete}, DigestOf: artifact.NewBuilder().DigestOf,
		Known: func(string) rollout.Known {
			return rollout.Known{Has: &rollout.Version{SyncedObject: "api", Number: 1}}
		},
		Revision: func(string, int32) *render.Source { return runs },
	})[0]
	if api.Action != plan.Keep || fmt.Sprint(api.Options.DependsOn) != "[migrate]" {
		t.Errorf("got %s, depending on %v", api.Action, api.Options.DependsOn)
	}
}
