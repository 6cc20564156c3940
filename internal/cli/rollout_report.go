package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type (
	// rolloutReport is a rollout, as `status` and `rollout status` print it.
	rolloutReport struct {
		Revision int32                `json:"revision"`
		Stable   int32                `json:"stable,omitempty"`
		Strategy string               `json:"strategy,omitempty"`
		Phase    fleetv1.RolloutPhase `json:"phase"`
		Stage    string               `json:"stage,omitempty"`
		Reason   string               `json:"reason"`
		Message  string               `json:"message"`
		Stages   []stageReport        `json:"stages,omitempty"`
	}

	stageReport struct {
		fleetv1.StageStatus `json:",inline"`
		State               string `json:"state"`
	}

	// rolloutStatusReport is what `rollout status` prints.
	rolloutStatusReport struct {
		freshness.Report
		Namespace     string `json:"namespace"`
		Name          string `json:"name"`
		rolloutReport `json:",inline"`
		Counts        fleetv1.ClusterCounts `json:"counts"`
		view.Holdups  `json:",inline"`
		Next          []view.Step `json:"next"`
	}
)

// reportRollout describes a rollout. strategy may be nil.
func reportRollout(r *view.Rollout, strategy *rollout.Strategy) *rolloutReport {
	report := &rolloutReport{
		Revision: r.Revision, Stable: r.Stable, Strategy: r.Strategy, Phase: r.Phase, Stage: r.Stage, Reason: r.Reason, Message: printable(r.Message),
	}
	for _, stage := range r.Stages {
		report.Stages = append(report.Stages, stageReport{stage, r.StageState(stage, strategy)})
	}
	return report
}

func reportRolloutStatus(obj *fleetv1.SyncedObject, r *view.Rollout, strategy *rollout.Strategy, clusters []fleetv1.Cluster) rolloutStatusReport {
	holdups := view.HoldupsOf(obj.Name, r.Revision, clusters)
	for i := range holdups.Problems {
		holdups.Problems[i].Message = printable(holdups.Problems[i].Message)
	}
	return rolloutStatusReport{
		Namespace: obj.Namespace, Name: obj.Name, rolloutReport: *reportRollout(r, strategy),
		Counts: obj.Status.Clusters, Holdups: holdups, Next: view.NextSteps(obj, r),
	}
}

// summary is a text such as "revision 7, Progressing at the stage first".
func (r *rolloutReport) summary() string {
	text := fmt.Sprintf("revision %d, %s", r.Revision, r.Reason)
	if r.Stage != "" {
		text += " at the stage " + r.Stage
	}
	return text
}

func (r *rolloutReport) writeStages(w io.Writer) {
	rows := [][]string{{"STAGE", "PROGRESS", "APPLIED", "FAILED", "OFFLINE", "STATE"}}
	for _, s := range r.Stages {
		rows = append(rows, []string{
			s.Name, progressBar(int(s.Applied), int(s.Failed), int(s.Clusters)),
			fmt.Sprintf("%d/%d", s.Applied, s.Clusters), fmt.Sprint(s.Failed), fmt.Sprint(s.Offline), s.State,
		})
	}
	writeSection(w, rows)
}

func (r rolloutStatusReport) write(w io.Writer) {
	revision, clusters := fmt.Sprint(r.Revision), describeCounts(r.Counts)
	if r.Stable > 0 && r.Stable != r.Revision {
		revision += fmt.Sprintf(" (the stable one is %d)", r.Stable)
	}
	if len(r.Stages) == 0 {
		clusters = progressBar(int(r.Counts.Applied), int(r.Counts.Failed), int(r.Counts.Targeted)) + " " + clusters
	}
	writeTable(w, [][]string{
		{"SyncedObject:", r.Namespace + "/" + r.Name},
		{"Revision:", revision},
		{"Strategy:", cmp.Or(r.Strategy, "none")},
		{"Rollout:", r.Reason + ": " + r.Message},
		{"Clusters:", clusters},
	})
	r.writeStages(w)

	problems := [][]string{{"CLUSTER", "STATE", "MESSAGE"}}
	for _, problem := range r.Problems[:min(len(r.Problems), maxNamesShown)] {
		problems = append(problems, []string{problem.Cluster, string(problem.State), problem.Message})
	}
	if writeSection(w, problems); len(r.Problems) > maxNamesShown {
		fmt.Fprintf(w, "... and %d more: add -o json to see them all\n", len(r.Problems)-maxNamesShown)
	}
	waits := [][]string{{"CLUSTERS", "WAITING"}}
	for _, wait := range r.Waits[:min(len(r.Waits), maxNamesShown)] {
		waits = append(waits, []string{fmt.Sprint(wait.Clusters), strings.TrimLeft(strings.TrimPrefix(wait.Message, "waiting"), ", ")})
	}
	if writeSection(w, waits); len(r.Waits) > maxNamesShown {
		fmt.Fprintf(w, "... and %d more reasons: add -o json to see them all\n", len(r.Waits)-maxNamesShown)
	}
	next := [][]string{{"NEXT STEP", "EFFECT"}}
	for _, step := range r.Next {
		next = append(next, []string{step.Command, step.Effect})
	}
	if writeSection(w, next); len(r.Next) == 0 && r.Phase == fleetv1.RolloutProgressing {
		fmt.Fprintln(w, "\nThe rollout goes on by itself.")
	}
}
