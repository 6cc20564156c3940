package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// membersOf returns a member for each letter, of which the first two are in the lab. The letters are n for NotOffered, p for Pending,
// a for Applied, f for Failed, s for StillFailing, o for offline, u for uncounted, d for in doubt, w for one that waits
// for its window, and W for one that has been Pending since its window opened at minute 600. A has applied it and answered the hub's
// question, x is deselected and has lost the release, X is deselected and still has it, and - is deleted.
func membersOf(letters string) []Member {
	var members []Member
	for i, letter := range letters {
		progress := map[rune]Progress{'p': Pending, 'W': Pending, 'a': Applied, 'A': Applied, 'x': Applied, 'f': Failed, 's': StillFailing}[letter]
		member := Member{Name: fmt.Sprint("shop-", i), Progress: progress, Connected: letter != 'o', Uncounted: letter == 'u', InDoubt: letter == 'd'}
		member.UID = types.UID(member.Name)
		switch letter {
		case '-':
			continue
		case 'x', 'X':
			member.Deselected = true
		case 'w':
			member.AwaitsWindow, member.Message = true, "waiting for its window"
		case 'W':
			member.DueSince = time.Unix(600*60, 0)
		}
		if i < 2 {
			member.Labels = map[string]string{"ring": "lab"}
		}
		members = append(members, member)
	}
	return members
}

func TestDecide(t *testing.T) {
	const (
		lab      = `stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}]`
		soaking  = `stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}, soak: 1h}]`
		approval = `stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: all, upTo: 100%, approval: true}]`
	)
	// Each step is the minute, the members, what else holds, and the reason and stage that are wanted.
	type step struct {
		minute              int
		members, with, want string
	}
	for name, test := range map[string]struct {
		strategy string
		steps    []step
	}{
		"a healthy rollout": {lab, []step{{0, "apnn", "", "Progressing lab"}, {1, "aann", "", "Progressing rest"}, {2, "aaaa", "", "Complete "}}},
		"a soak": {soaking, []step{
			{0, "aann", "", "Progressing lab"}, {59, "aann", "approve", "Progressing lab"}, {60, "aann", "", "Progressing lab"},
			{61, "Aann", "", "Progressing lab"}, {62, "AAnn", "", "Progressing rest"},
		}},
		"a failure is an answer": {soaking, []step{{0, "aann", "", "Progressing lab"}, {60, "aann", "", "Progressing lab"}, {61, "Afnn", "", "Halted lab"}}},
		"a question that is not answered stalls": {soaking, []step{
			{0, "aann", "", "Progressing lab"}, {60, "aann", "", "Progressing lab"}, {70, "Aann", "", "Stalled lab"},
			{71, "Aann", "approve", "Progressing rest"},
		}},
		"a restart asks again": {soaking, []step{
			{0, "aann", "", "Progressing lab"}, {60, "aann", "", "Progressing lab"}, {61, "AAnn", "resumed", "Progressing lab"},
			{62, "AAnn", "", "Progressing rest"},
		}},
		"deleting the failure ends no halt": {lab, []step{
			{0, "ppnn", "", "Progressing lab"}, {1, "afnn", "", "Halted lab"}, {2, "a-nn", "", "Halted lab"}, {3, "a-nn", "approve", "Progressing rest"},
		}},
		"pausing the failure ends no halt":     {lab, []step{{0, "ppnn", "", "Progressing lab"}, {1, "afnn", "", "Halted lab"}, {2, "aunn", "", "Halted lab"}}},
		"deselecting the failure ends no halt": {lab, []step{{0, "ppnn", "", "Progressing lab"}, {1, "afnn", "", "Halted lab"}, {2, "axnn", "", "Halted lab"}}},
		"a stage that loses its clusters":      {lab, []step{{0, "ppnn", "", "Progressing lab"}, {1, "--nn", "", "Stalled lab"}}},
		"a deselected stage tests nothing":     {lab, []step{{0, "xxnn", "", "Stalled lab"}, {1, "xxnn", "approve", "Progressing rest"}}},
		"a stage with one selected cluster":    {lab, []step{{0, "xann", "", "Progressing rest"}}},
		"an approval in a freeze completes nothing": {lab, []step{
			{0, "wwww", "", "AwaitingWindow lab"}, {1, "wwww", "approve", "AwaitingWindow rest"}, {2, "wwww", "approve", "Progressing rest"},
			{3, "fwww", "", "Halted rest"}, {4, "fwww", "abort", "RolledBack rest"},
		}},
		"an empty stage passes once the states are current": {approval, []step{{0, "", "stale", "Progressing lab"}, {1, "", "", "Complete "}}},
		"a halt resets the soak": {soaking, []step{
			{0, "aann", "", "Progressing lab"}, {30, "afnn", "", "Halted lab"}, {31, "aann", "", "Progressing lab"},
			{90, "aann", "", "Progressing lab"}, {91, "aann", "", "Progressing lab"}, {92, "AAnn", "", "Progressing rest"},
		}},
		"offline clusters block nothing":  {lab, []step{{0, "aoao", "", "Complete "}}},
		"a stage that is all offline":     {lab, []step{{0, "oonn", "", "Stalled lab"}, {1, "oonn", "approve", "Progressing rest"}}},
		"a stage that is all uncounted":   {lab, []step{{0, "uunn", "", "Stalled lab"}}},
		"an earlier failure is not one":   {lab, []step{{0, "asnn", "", "Progressing rest"}}},
		"stale states pass no stage":      {lab, []step{{0, "aaaa", "stale", "Progressing lab"}}},
		"a failure in the last stage":     {lab, []step{{0, "aaaf", "", "Halted lab"}}},
		"a share of those it was offered": {lab + ", maxFailed: 50%", []step{{0, "afnn", "", "Progressing rest"}, {1, "affn", "", "Halted rest"}}},
		"doubt ends no halt":              {lab, []step{{0, "ppnn", "", "Progressing lab"}, {1, "afnn", "", "Halted lab"}, {2, "adnn", "", "Halted lab"}}},
		"an approval accepts the failures so far": {lab, []step{
			{0, "ppnn", "", "Progressing lab"}, {1, "afnn", "", "Halted lab"}, {2, "afnn", "approve", "Progressing rest"}, {3, "affp", "", "Halted rest"},
		}},
		"waiting for a window is no stall": {lab, []step{
			{0, "pwnn", "", "Progressing lab"}, {10, "pwnn", "", "Stalled lab"}, {11, "awnn", "", "AwaitingWindow lab"},
			{609, "aWnn", "", "Progressing lab"}, {610, "aWnn", "", "Stalled lab"},
		}},
		"an approval passes over a closed window": {lab, []step{{0, "awnn", "", "AwaitingWindow lab"}, {1, "awnn", "approve", "Progressing rest"}}},
		"a rollback lasts until an approval": {lab + ", rollbackAfter: 10m", []step{
			{0, "afnn", "", "Halted lab"}, {9, "afnn", "", "Halted lab"}, {10, "afnn", "", "RolledBack lab"},
			{11, "nnnn", "", "RolledBack lab"}, {12, "nnnn", "approve", "Progressing lab"},
		}},
		"an approval counts only when it is awaited": {approval, []step{
			{0, "ppnn", "approve", "Progressing lab"}, {1, "aann", "", "AwaitingApproval all"},
			{2, "aann", "approve another revision", "AwaitingApproval all"}, {3, "aann", "approve", "Progressing all"},
		}},
		"a promotion":        {approval, []step{{0, "nnnn", "promote", "Progressing rest"}, {1, "aapp", "", "Progressing rest"}, {2, "aaaa", "", "Complete "}}},
		"an abort":           {lab, []step{{0, "ppnn", "abort", "RolledBack lab"}}},
		"too late to abort":  {lab, []step{{0, "aaaa", "", "Complete "}, {1, "aaaa", "abort", "Complete "}}},
		"a pause":            {lab, []step{{0, "ppnn", "", "Progressing lab"}, {1, "aaaa", "paused", "Paused lab"}}},
		"a missing strategy": {lab, []step{{0, "ppnn", "", "Progressing lab"}, {1, "aaaa", "missing", "StrategyMissing lab"}}},
	} {
		status := fleetv1.RolloutStatus{Revision: 2, Hash: "abc", Stable: 1, Phase: fleetv1.RolloutProgressing}
		for _, step := range test.steps {
			in := Input{
				Status: status, Strategy: strategyOf(t, test.strategy), Members: membersOf(step.members), Now: time.Unix(int64(step.minute)*60, 0),
				Stale: step.with == "stale", Paused: step.with == "paused", Resumed: step.with == "resumed",
			}
			for i := range strings.Count(step.members, "A") {
				in.Members[i].Answered = questionOf(status.Stages[0].AskedAt)
			}
			ask := func(action fleetv1.RolloutAction, revision int32) {
				in.Requests = []fleetv1.RolloutRequest{{Spec: fleetv1.RolloutRequestSpec{Action: action, Revision: revision, Strategy: in.Strategy.Name}}}
			}
			switch step.with {
			case "approve":
				ask(fleetv1.ActionApprove, 2)
			case "approve another revision":
				ask(fleetv1.ActionApprove, 1)
			case "promote":
				ask(fleetv1.ActionPromote, 2)
			case "abort":
				ask(fleetv1.ActionAbort, 2)
			case "missing":
				in.Strategy = Missing("shops")
			}
			decision := Decide(in)
			if status = decision.Status; decision.Reason+" "+status.Stage != step.want {
				t.Errorf("%s, at minute %d: got %s %s (%s), want %s", name, step.minute, decision.Reason, status.Stage, decision.Message, step.want)
			}
		}
	}
}

func TestCurrent(t *testing.T) {
	history := func(outcomes ...fleetv1.RolloutPhase) (history revision.History) {
		for i, outcome := range outcomes {
			object := &fleetv1.SyncedObjectRevision{Spec: fleetv1.SyncedObjectRevisionSpec{Number: int32(i + 1), Hash: fmt.Sprint("hash-", i+1)}}
			object.Labels = map[string]string{fleetv1.OutcomeLabel: string(outcome)}
			history = append(history, object)
		}
		return history
	}
	const complete, halted = fleetv1.RolloutComplete, fleetv1.RolloutHalted
	stored := &fleetv1.RolloutStatus{Revision: 2, Hash: "hash-2", Stable: 1, Phase: fleetv1.RolloutAwaitingApproval}
	for name, test := range map[string]struct {
		stored     *fleetv1.RolloutStatus
		history    revision.History
		hash, want string
	}{
		"a new SyncedObject":         {nil, nil, "hash-1", "1 Progressing, stable 0, recorded false"},
		"the stored status":          {stored, history(complete, ""), "hash-2", "2 AwaitingApproval, stable 1, recorded true"},
		"an edit":                    {stored, history(complete, ""), "hash-3", "3 Progressing, stable 1, recorded false"},
		"earlier content again":      {stored, history(complete, ""), "hash-1", "3 Progressing, stable 1, recorded false"},
		"a status that is behind":    {stored, history(complete, "", ""), "hash-3", "3 Progressing, stable 1, recorded true"},
		"a restore of a halt":        {nil, history(complete, halted), "hash-2", "2 Halted, stable 1, recorded true"},
		"a restore of a settled hub": {nil, history(complete, complete), "hash-2", "2 Complete, stable 2, recorded true"},
	} {
		status, recorded := Current(test.stored, test.history, test.hash)
		if got := fmt.Sprintf("%d %s, stable %d, recorded %t", status.Revision, status.Phase, status.Stable, recorded); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestNoClusterIsAdmittedBeforeTheFirstDecision(t *testing.T) {
	strategy := strategyOf(t, "")
	decision := Decide(Input{Status: fleetv1.RolloutStatus{Revision: 1}, Strategy: strategy, Members: membersOf("p"), Now: time.Now()})
	if New(decision.Status, true, strategy, nil, nil).WhyNotAdmitted(&fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "shop-0"}}) == "" {
		t.Error("a cluster is admitted without an assignment")
	}
	added := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "new-shop"}}
	if why := New(decision.Status, true, strategy, nil, decision.Assignment).WhyNotAdmitted(added); why != "" {
		t.Errorf("every stage is open, and a new cluster is %s", why)
	}
}
