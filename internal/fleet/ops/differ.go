package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// differ fills in a Preview, from each cluster's plans without and with some edits.
type differ struct {
	report   *Preview
	planner  *planner
	standIns *standInSecrets
	secrets  diff.SecretValues
	predict  diff.Predict
	// editedClusters are those that would be created or changed.
	editedClusters map[string]*fleetv1.Cluster
	// heldBy has, for each SyncedObject whose strategy could not be used, the reason.
	heldBy map[string]error
	// reportsHolds are the SyncedObjects whose releases count as changed even where they stay held.
	reportsHolds []*render.Source
	// promotion is nil unless the edit is promoted.
	promotion *promotion
	// spreader is nil unless the report is to have Spreads.
	spreader *spreader
}

// newDiffer reads the whole namespace, and no Secret's data. wanted are the SyncedObjects that would be written.
func (f Fleet) newDiffer(ctx context.Context, report *Preview, wanted ...fleetv1.SyncedObject) (d *differ, err error) {
	d = &differ{report: report, predict: predictor(ctx, nil), editedClusters: map[string]*fleetv1.Cluster{}, heldBy: map[string]error{}}
	if d.standIns, err = f.standInSecrets(ctx); err != nil {
		return nil, err
	}
	if d.planner, err = f.newPlanner(ctx, &Filter{}, d.standIns.get, nil); err != nil {
		return nil, err
	}
	d.secrets = diff.SecretValuesOf(slices.Concat(d.planner.SyncedObjects, wanted))
	return d, nil
}

// eachCluster visits each Cluster as it is and as it would be. old is nil for a new one.
func (d *differ) eachCluster(visit func(old, cluster *fleetv1.Cluster)) {
	for i := range d.planner.Clusters {
		old := &d.planner.Clusters[i]
		visit(old, cmp.Or(d.editedClusters[old.Name], old))
	}
	for _, name := range slices.Sorted(maps.Keys(d.editedClusters)) {
		if cluster := d.editedClusters[name]; cluster.UID == "" {
			visit(nil, cluster)
		}
	}
}

// comparePlans reports what the clusters would gain, change or lose with the edited SyncedObjects and Clusters.
func (d *differ) comparePlans(detail Detail, edited ...*render.Source) (err error) {
	p, comparison, sources := d.report, diff.NewComparison(d.secrets, d.predict), d.planner.sources.With(edited...)
	alike := map[string]*Alike{}
	d.eachCluster(func(old, cluster *fleetv1.Cluster) {
		p.Clusters++
		if old == cluster && len(edited) == 0 {
			return
		}
		before, after := d.plans(old, cluster, sources)
		p.addMember(cluster, before, after)
		changes := d.promotion.addTo(comparison.ReleaseChanges(before, after, d.reportsHolds...), cluster)
		if d.spreader != nil {
			d.spreader.add(old, cluster, before, after, changes)
		}
		if len(changes) == 0 {
			return
		}
		p.count(cluster.Name, changes)
		if detail == ByField {
			comparison.Add(old, cluster, changes)
			return
		}
		var key string
		for _, change := range changes {
			key += fmt.Sprintln(change.Release, change.Lines())
		}
		if alike[key] == nil {
			alike[key] = &Alike{Changes: changes}
			p.Alike = append(p.Alike, alike[key])
		}
		alike[key].Clusters = append(alike[key].Clusters, cluster.Name)
	})
	if d.standIns.assumed {
		p.Warnings = append(p.Warnings, "you may not list Secrets, so this takes each one that secretRefs names to exist")
	}
	if d.spreader != nil {
		p.Spreads = d.spreader.result()
	}
	p.Groups, err = comparison.Groups()
	return err
}

func (d *differ) plans(old, cluster *fleetv1.Cluster, sources view.Sources) (before, after []plan.Goal) {
	after = d.planner.plan(cluster, sources)
	if old != nil {
		before = d.planner.plan(old, d.planner.sources)
	} else {
		// What Tender will generate for a new cluster is not known yet.
		after = slices.DeleteFunc(after, func(release plan.Goal) bool { return sources.Get(release.SyncedObject) == nil })
	}
	for i := range after {
		if cause := d.heldBy[after[i].SyncedObject]; cause != nil {
			after[i].Hold = plan.Why{Reason: fleetv1.ReleaseStrategyUnusable, Message: cause.Error()}
		}
	}
	return before, after
}

// addMember adds a cluster to the stages of each rollout that would concern it.
func (p *Preview) addMember(cluster *fleetv1.Cluster, before, after []plan.Goal) {
	for _, stages := range p.Stages {
		if stages.source == nil {
			continue
		}
		if member, concerned := view.MemberOf(cluster, stages.source, before, after); concerned {
			stages.add(member, cluster, time.Now())
		}
	}
}

func (p *Preview) count(cluster string, changes []diff.ReleaseChange) {
	p.Affected++
	if slices.ContainsFunc(changes, func(change diff.ReleaseChange) bool { return change.Held != "" }) {
		p.Held = append(p.Held, cluster)
	}
	if slices.ContainsFunc(changes, func(change diff.ReleaseChange) bool { return change.Prunes() }) {
		p.Losing = append(p.Losing, cluster)
	}
}
