package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Detail is how closely a Preview looks at the objects that change.
type Detail int

// ByObject fills in a Preview's Alike, and ByField its Groups.
const (
	ByObject Detail = iota
	ByField
)

// Preview is what some edits would do to the clusters of a namespace, once every rollout is complete.
type Preview struct {
	Namespace string `json:"namespace"`
	// Objects are the changes on the hub, which only Compare fills in. Groups and Alike are those on the clusters.
	Objects []HubChange  `json:"objects"`
	Groups  []diff.Group `json:"groups"`
	Alike   []*Alike     `json:"-"`
	// Clusters counts them all, and Affected those that would change. Held and Losing name those that would be held, or delete an object.
	Clusters int      `json:"clusters"`
	Affected int      `json:"affected"`
	Held     []string `json:"held"`
	Losing   []string `json:"losing"`
	// Stages are those of the rollouts that would start. Skips names a strategy that a promotion would pass over.
	Stages []*StagePreview `json:"-"`
	Skips  string          `json:"-"`
	// Warnings are about the preview itself, and Findings about the manifests that Compare was given.
	Warnings []string `json:"-"`
	Findings []string `json:"-"`

	detail     Detail
	comparison *diff.Comparison
	alike      map[string]*Alike
}

// Alike are clusters on which the same objects would change.
type Alike struct {
	Clusters []string
	Changes  []diff.ReleaseChange
}

func newPreview(namespace string, detail Detail) *Preview {
	return &Preview{
		Namespace: namespace, Objects: []HubChange{}, Held: []string{}, Losing: []string{}, detail: detail, alike: map[string]*Alike{},
	}
}

// Preview checks an edit, and returns what it would do. The Preview has its warnings even if there is an error.
func (f Fleet) Preview(ctx context.Context, edit Edit, detail Detail) (*Preview, error) {
	p := newPreview(f.Namespace, detail)
	strategy, warnings, err := f.Check(ctx, edit)
	p.Warnings = warnings
	if err != nil {
		return p, err
	}
	if status := edit.Old.Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
		p.Warnings = append(p.Warnings, fmt.Sprintf("this compares with revision %d, whose rollout is not complete, "+
			"so more may change on a cluster that does not run it", status.Revision))
	}
	switch {
	case strategy == nil && edit.New.Spec.RolloutStrategy != "":
		p.Warnings = append(p.Warnings, "the stages are not shown, because you may not list RolloutStrategies")
	case strategy != nil && edit.Promote:
		p.Skips = strategy.Name
	case strategy != nil && strategy.Err == nil:
		p.Stages = []*StagePreview{{Strategy: strategy, Subject: "A new revision", source: render.Parse(edit.New)}}
	}
	return p, f.previewOne(ctx, p, edit.New)
}

// previewOne fills in what the clusters would gain, change or lose if obj were on the hub as given.
func (f Fleet) previewOne(ctx context.Context, p *Preview, obj *fleetv1.SyncedObject) error {
	planner, secrets, err := f.previewPlanner(ctx)
	if err != nil {
		return err
	}
	p.comparison = diff.NewComparison(diff.SecretValuesOf(append(planner.SyncedObjects, *obj)))
	p.Clusters = len(planner.Clusters)
	source := render.Parse(obj)
	selected := func(cluster fleetv1.Cluster) bool { return source.Selects(&cluster) }
	if !source.Deleting && !slices.ContainsFunc(planner.Clusters, selected) {
		p.Warnings = append(p.Warnings, SelectsNone(obj))
	}
	sources := planner.sources.With(source)
	for i := range planner.Clusters {
		cluster := &planner.Clusters[i]
		p.add(cluster, cluster, planner.plan(cluster, planner.sources), planner.plan(cluster, sources))
	}
	return p.finish(secrets)
}

// add takes in one cluster's plans without and with the edits. old is nil for a new Cluster.
// A release that stays held counts as a change if it is from an edited Source.
func (p *Preview) add(old, cluster *fleetv1.Cluster, before, after []plan.Goal, edited ...*render.Source) {
	for _, stages := range p.Stages {
		if stages.source == nil {
			continue
		}
		if member, concerned := view.MemberOf(cluster, stages.source, before, after); concerned {
			stages.add(member, cluster, time.Now())
		}
	}
	changes := p.comparison.ReleaseChanges(before, after, edited...)
	if len(changes) == 0 {
		return
	}
	p.Affected++
	if slices.ContainsFunc(changes, func(change diff.ReleaseChange) bool { return change.Held != "" }) {
		p.Held = append(p.Held, cluster.Name)
	}
	if slices.ContainsFunc(changes, func(change diff.ReleaseChange) bool { return change.Prunes() }) {
		p.Losing = append(p.Losing, cluster.Name)
	}
	if p.detail == ByField {
		p.comparison.Add(old, cluster, changes)
		return
	}
	var key string
	for _, change := range changes {
		key += fmt.Sprintln(change.Release, change.Lines())
	}
	if p.alike[key] == nil {
		p.alike[key] = &Alike{Changes: changes}
		p.Alike = append(p.Alike, p.alike[key])
	}
	p.alike[key].Clusters = append(p.alike[key].Clusters, cluster.Name)
}

func (p *Preview) finish(secrets *standInSecrets) (err error) {
	if secrets.assumed {
		p.Warnings = append(p.Warnings, "you may not list Secrets, so this takes each one that secretRefs names to exist")
	}
	p.Groups, err = p.comparison.Groups()
	return err
}

// StagePreview collects the clusters of a rollout that has not started.
type StagePreview struct {
	Strategy *rollout.Strategy
	// Subject is what goes through the stages, and source its content. That is nil if the strategy itself is what changes.
	Subject string
	source  *render.Source
	Members []rollout.Member
	// Closed counts the members that may not change now. next is the Opening of the first of them that may again.
	Closed int
	Next   rollout.Opening
	// UnknownZone counts the members that are held because their windows are in a time zone that cannot be read.
	UnknownZone int
}

func (p *StagePreview) add(member rollout.Member, cluster *fleetv1.Cluster, now time.Time) {
	p.Members = append(p.Members, member)
	if opening, err := p.Strategy.OpeningAt(cluster, now); err != nil {
		p.UnknownZone++
	} else if opening.WhyClosed != "" {
		if p.Closed++; p.Closed == 1 || opening.Until.Before(p.Next.Until) {
			p.Next = opening
		}
	}
}
