package rollout

import (
	"cmp"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestRequestsAreAnsweredInOrder(t *testing.T) {
	type specs = []fleetv1.RolloutRequestSpec
	const approve, promote, abort = fleetv1.ActionApprove, fleetv1.ActionPromote, fleetv1.ActionAbort
	strategy := strategyOf(t, `stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: all, upTo: 100%, approval: true}]`)
	awaiting := fleetv1.Seen{Phase: fleetv1.RolloutAwaitingApproval, Stage: "all", Clusters: new(int32(2)), Failed: new(int32(0))}
	oneFailure := fleetv1.Seen{Failed: new(int32(1))}
	// The members are those of the stored status, and those of now. Each answer is a part of its refusal, or "done".
	for name, test := range map[string]struct {
		before, now string
		requests    specs
		phase       fleetv1.RolloutPhase
		answers     []string
	}{
		"as seen":            {"aann", "aann", specs{{Action: approve, Seen: awaiting}}, "Progressing", []string{"done"}},
		"a stage has shrunk": {"aann", "aan", specs{{Action: approve, Seen: awaiting}}, "Progressing", []string{"done"}},
		"a stage has grown":  {"aann", "aannn", specs{{Action: approve, Seen: awaiting}}, "AwaitingApproval", []string{"from 2 to 3"}},
		"more failures": {
			"afnn", "ffnn", specs{{Action: approve, Seen: oneFailure}, {Action: promote, Seen: oneFailure}}, "Halted", []string{"1 to 2", "1 to 2"},
		},
		"another stage":  {"oonn", "oonn", specs{{Action: approve, Seen: fleetv1.Seen{Stage: "all"}}}, "Progressing", []string{"stage all to lab"}},
		"a halt, unseen": {"aann", "afnn", specs{{Action: approve}}, "Halted", []string{"has moved on"}},
		"two approvals":  {"aann", "aann", specs{{Action: approve}, {Action: approve}}, "Progressing", []string{"done", "nothing awaits"}},
		"an abort overtakes": {
			"aann", "aann", specs{{Action: approve}, {Action: promote}, {Action: abort}}, "RolledBack", []string{"overtaken", "overtaken", "done"},
		},
		"a wrong abort":        {"aann", "aann", specs{{Action: approve}, {Action: abort, Revision: 1}}, "Progressing", []string{"done", "the newest is 2"}},
		"after an abort":       {"aann", "aann", specs{{Action: abort}, {Action: approve}}, "AwaitingApproval", []string{"done", "done"}},
		"an abort, unseen":     {"aann", "aann", specs{{Action: abort}, {Action: promote, Seen: awaiting}}, "RolledBack", []string{"done", "to RolledBack"}},
		"another strategy":     {"aann", "aann", specs{{Action: promote, Strategy: "default"}}, "AwaitingApproval", []string{"shops governs"}},
		"too late to abort":    {"aa", "aa", specs{{Action: abort}}, "Complete", []string{"cannot be aborted"}},
		"nothing left to pass": {"aa", "aa", specs{{Action: approve}}, "Complete", []string{"nothing awaits"}},
	} {
		in := Input{Status: fleetv1.RolloutStatus{Revision: 2, Stable: 1, Phase: fleetv1.RolloutProgressing}, Strategy: strategy, Now: time.Unix(60, 0)}
		in.Members = membersOf(test.before)
		in.Status, in.Members = Decide(in).Status, membersOf(test.now)
		var requests []fleetv1.RolloutRequest
		for _, spec := range test.requests {
			spec.Revision, spec.Strategy = cmp.Or(spec.Revision, 2), cmp.Or(spec.Strategy, strategy.Name)
			requests = append(requests, fleetv1.RolloutRequest{Spec: spec})
		}
		for range requests {
			in.Requests = requests[len(in.Status.Handled.Requests):]
			in.Status = Decide(in).Status
		}
		answers := in.Status.Handled.Requests
		if in.Status.Phase != test.phase || len(answers) != len(test.answers) {
			t.Errorf("%s: got %s and %v", name, in.Status.Phase, answers)
			continue
		}
		for i, want := range test.answers {
			if got := cmp.Or(answers[i].Refusal, "done"); want == "done" && got != want || !strings.Contains(got, want) {
				t.Errorf("%s: answer %d is %q, want %q", name, i+1, got, want)
			}
		}
	}
}
