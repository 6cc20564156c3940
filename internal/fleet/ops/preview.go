package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/diff"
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
	// Spreads say how each release's change would reach its clusters. Only Compare fills them in.
	Spreads []*Spread `json:"spreads,omitempty"`
	// Secrets has a sentence for each changed Secret that a new revision would bring along.
	Secrets []string `json:"secrets,omitempty"`
	// Stages are those of the rollouts that would start. Skips names a strategy that a promotion would pass over.
	Stages []*StagePreview `json:"-"`
	Skips  string          `json:"-"`
	// Warnings are about the preview itself, and Findings about the manifests that Compare was given.
	Warnings []string `json:"-"`
	Findings []string `json:"-"`
}

// Alike are clusters on which the same objects would change.
type Alike struct {
	Clusters []string
	Changes  []diff.ReleaseChange
}

func newPreview(namespace string) *Preview {
	return &Preview{Namespace: namespace, Objects: []HubChange{}, Held: []string{}, Losing: []string{}}
}

// Preview checks an edit, and returns what it would do. The Preview has its warnings even if there is an error.
func (f Fleet) Preview(ctx context.Context, edit Edit, detail Detail) (*Preview, error) {
	p := newPreview(f.Namespace)
	strategy, warnings, err := f.Check(ctx, edit)
	p.Warnings = warnings
	if err != nil {
		return p, err
	}
	switch status := edit.Old.Status.Rollout; {
	case status == nil, edit.Promote && !edit.ChangesContent():
	case status.ContentOf > 0:
		p.Warnings = append(p.Warnings, "this compares with the spec, which was rolled back, so more may change on the clusters")
	case status.Phase != fleetv1.RolloutComplete:
		p.Warnings = append(p.Warnings, fmt.Sprintf("this compares with revision %d, whose rollout is not complete, "+
			"so more may change on a cluster that does not run it", status.Revision))
	}
	p.Secrets = f.carriedSecrets(ctx, edit)
	source := render.Parse(edit.New)
	switch {
	case strategy == nil && edit.New.Spec.RolloutStrategy != "":
		p.Warnings = append(p.Warnings, "the stages are not shown, because you may not list RolloutStrategies")
	case strategy != nil && edit.Promote:
		p.Skips = strategy.Name
	case strategy != nil && strategy.Err == nil:
		p.Stages = []*StagePreview{{Strategy: strategy, Subject: "A new revision", source: source}}
	}
	promotion := f.planPromotion(ctx, edit, p)
	d, err := f.newDiffer(ctx, p, *edit.New)
	if err != nil {
		return p, err
	}
	d.promotion, d.predict = promotion, predictor(ctx, edit.HelmArgs)
	if !slices.ContainsFunc(d.planner.Clusters, func(cluster fleetv1.Cluster) bool { return source.Selects(&cluster) }) {
		p.Warnings = append(p.Warnings, SelectsNone(edit.New))
	}
	return p, d.comparePlans(detail, source)
}

// PreviewUnsync returns what Unsync would do to the clusters.
func (f Fleet) PreviewUnsync(ctx context.Context, obj *fleetv1.SyncedObject) (*Preview, error) {
	p, deleted := newPreview(f.Namespace), obj.DeepCopy()
	deleted.Spec.DeletionPolicy, deleted.DeletionTimestamp = fleetv1.DeletionPolicyDelete, new(metav1.Now())
	d, err := f.newDiffer(ctx, p)
	if err != nil {
		return p, err
	}
	return p, d.comparePlans(ByObject, render.Parse(deleted))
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
