package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// fileDiffer compares the files' objects of one namespace with the hub.
type fileDiffer struct {
	*differ
	fleet  Fleet
	wanted *Files
	prune  bool

	strategies map[string]*rollout.Strategy
	// edited are the SyncedObjects that would be created, changed or deleted.
	edited []*render.Source
}

// Compare returns what applying some files' objects would change, on the hub and on the clusters.
// With prune, what the files lack is taken to be deleted.
func (f Fleet) Compare(ctx context.Context, wanted *Files, prune bool) (*Preview, error) {
	var objects []fleetv1.SyncedObject
	for _, file := range wanted.SyncedObjects {
		objects = append(objects, *file.Object)
	}
	plans, err := f.newDiffer(ctx, newPreview(f.Namespace), objects...)
	if err != nil {
		return nil, err
	}
	d := &fileDiffer{differ: plans, fleet: f, wanted: wanted, prune: prune}
	if d.standIns.syncable != nil {
		d.standIns.syncable.Insert(wanted.SyncableSecrets...)
	}
	if err := errors.Join(d.compareClusters(), d.compareStrategies(ctx), d.compareSyncedObjects(ctx)); err != nil {
		return nil, err
	}
	d.reportsHolds = d.edited
	return d.report, d.comparePlans(ByField, d.edited...)
}

func (d *fileDiffer) compareClusters() error {
	live := byName(d.planner.Clusters)
	for _, file := range d.wanted.Clusters {
		old := live[file.Object.Name]
		cluster := appliedCluster(old, file.Object)
		if _, err := rollout.TimeZone(cluster); err != nil {
			return fmt.Errorf("%s: %w", file.Place, err)
		} else if old != nil && old.Spec.Type != cluster.Spec.Type {
			return fmt.Errorf("%s: spec.type is immutable, and is %s on the hub: register a Cluster of another name", file.Place, old.Spec.Type)
		}
		if d.reportCluster(cluster.Name, old, cluster) {
			d.editedClusters[cluster.Name] = cluster
		}
		delete(live, cluster.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		if d.prunes(live[name]) {
			d.reportCluster(name, live[name], nil)
		}
	}
	return nil
}

// reportCluster records a Cluster if it changes, and reports whether it does. A version that does not exist is nil.
func (d *fileDiffer) reportCluster(name string, old, cluster *fleetv1.Cluster) bool {
	before, after := d.secrets.Masked(old, cluster, diff.Marks[0]), d.secrets.Masked(cluster, old, diff.Marks[1])
	return d.report.addObject(fleetv1.ClusterKind, name, describeCluster(before), describeCluster(after))
}

// prunes reports whether a Cluster or a RolloutStrategy that the files lack would be deleted. One that was never applied, as after an import, is not in Git.
func (d *fileDiffer) prunes(live metav1.Object) bool { return d.prune && appliedFields(live) != nil }

func (d *fileDiffer) compareStrategies(ctx context.Context) error {
	var live fleetv1.RolloutStrategyList
	err := d.fleet.List(ctx, &live, client.InNamespace(d.fleet.Namespace))
	if err != nil && (!apierrors.IsForbidden(err) || len(d.wanted.Strategies) > 0) {
		return fmt.Errorf("listing the RolloutStrategies: %w", err)
	}
	before := map[string]string{}
	d.strategies = map[string]*rollout.Strategy{}
	if err == nil {
		d.spreader = newSpreader(d.planner, d.strategies)
	}
	for i := range live.Items {
		name := live.Items[i].Name
		d.strategies[name], before[name] = rollout.Parse(&live.Items[i]), specYAML(nil, live.Items[i].Spec)
		inFiles := slices.ContainsFunc(d.wanted.Strategies, func(file InFile[*fleetv1.RolloutStrategy]) bool { return file.Object.Name == name })
		if !inFiles && d.prunes(&live.Items[i]) {
			d.report.addObject(fleetv1.RolloutStrategyKind, name, before[name], "")
			delete(d.strategies, name)
		}
	}
	for _, file := range d.wanted.Strategies {
		name := file.Object.Name
		if d.strategies[name] = rollout.Parse(file.Object); d.strategies[name].Err != nil {
			return fmt.Errorf("%s: %w", file.Place, d.strategies[name].Err)
		}
		if d.report.addObject(fleetv1.RolloutStrategyKind, name, before[name], specYAML(nil, file.Object.Spec)) {
			d.report.Stages = append(d.report.Stages, d.stagesOfWholeFleet(d.strategies[name]))
		}
	}
	return nil
}

// stagesOfWholeFleet returns the stages that a strategy would give a release that every cluster gets.
func (d *fileDiffer) stagesOfWholeFleet(strategy *rollout.Strategy) *StagePreview {
	stages := &StagePreview{Strategy: strategy, Subject: "A release for all clusters"}
	d.eachCluster(func(_, cluster *fleetv1.Cluster) { stages.add(view.BareMember(cluster), cluster, time.Now()) })
	return stages
}

func (d *fileDiffer) compareSyncedObjects(ctx context.Context) error {
	live := byName(d.planner.SyncedObjects)
	for _, file := range d.wanted.SyncedObjects {
		if err := d.compareSyncedObject(ctx, live[file.Object.Name], file); err != nil {
			return err
		}
		delete(live, file.Object.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		if old := live[name]; d.prune && old.Labels[fleetv1.ComponentLabel] == "" && old.DeletionTimestamp == nil {
			deleted := *old
			deleted.DeletionTimestamp = new(metav1.Now())
			d.report.addObject(fleetv1.SyncedObjectKind, name, describeSyncedObject(old), "")
			d.edited = append(d.edited, render.Parse(&deleted))
		}
	}
	return nil
}

// compareSyncedObject compares one SyncedObject of the files with old, which is nil if the hub has none of that name.
func (d *fileDiffer) compareSyncedObject(ctx context.Context, old *fleetv1.SyncedObject, file InFile[*fleetv1.SyncedObject]) error {
	obj := appliedSyncedObject(old, file.Object)
	source := render.Parse(obj)
	switch {
	case source.AwaitsSource && obj.ReadSource() == nil:
		d.report.Warnings = append(d.report.Warnings, fmt.Sprintf("%s: its objects are not shown, because the hub has yet to read that path of the %s",
			file.Place, obj.Spec.SourceRef))
		d.report.addObject(fleetv1.SyncedObjectKind, obj.Name, describeSyncedObject(old), describeSyncedObject(obj))
		return nil
	case source.Err != nil && render.Validate(obj) != nil:
		return file.locate(source.Err)
	case old != nil && old.ReleaseName() != obj.ReleaseName():
		return fmt.Errorf("%s: spec.release is immutable, and is %s on the hub: create a SyncedObject of another name", file.Place, old.ReleaseName())
	}
	onHub := lint.CreatedOnHub(ctx, d.fleet, obj)
	for _, warning := range lint.Check(old, obj, func(namespace string) bool {
		return slices.ContainsFunc(d.wanted.SyncedObjects, func(other InFile[*fleetv1.SyncedObject]) bool { return lint.Creates(other.Object, namespace) }) ||
			onHub(namespace)
	}) {
		warning.Place = file.placeOf(warning.Place)
		d.report.Findings = append(d.report.Findings, warning.String())
	}

	if old != nil {
		d.report.Secrets = append(d.report.Secrets, d.fleet.carriedSecrets(ctx, Edit{Old: old, New: obj})...)
	}
	if d.spreader != nil {
		d.spreader.edit(old, obj)
	}
	status, _ := rollout.Current(obj.Status.Rollout, nil, revision.Hash(obj.Resolved()))
	strategy := rollout.StrategyFor(obj.Spec.RolloutStrategy, &status, d.strategies)
	unusable := strategy != nil && strategy.Err != nil
	if d.report.addObject(fleetv1.SyncedObjectKind, obj.Name, describeSyncedObject(old), describeSyncedObject(obj)) || unusable {
		d.edited = append(d.edited, source)
	}
	switch {
	case unusable:
		d.heldBy[obj.Name] = strategy.Err
		d.report.Findings = append(d.report.Findings, fmt.Sprintf("%s: the release would be held for as long as %v", file.Place, strategy.Err))
	case strategy != nil && (old == nil || (Edit{Old: old, New: obj}).ChangesContent()):
		d.report.Stages = append(d.report.Stages, &StagePreview{Strategy: strategy, Subject: "The new revision of " + obj.Name, source: source})
	}
	return nil
}

// HubChange is the change of one object on the hub.
type HubChange struct {
	Kind   string      `json:"kind"`
	Name   string      `json:"name"`
	Action diff.Action `json:"action"`
	Diff   string      `json:"diff"`
}

// addObject records an object of the hub if its description changes, and reports whether it does. That of an absent object is empty.
func (p *Preview) addObject(kind, name, before, after string) bool {
	change := HubChange{Kind: kind, Name: name, Action: diff.Changed}
	switch {
	case before == after:
		return false
	case before == "":
		change.Action = diff.Added
	case after == "":
		change.Action = diff.Removed
	}
	change.Diff = diff.Unified(path.Join(kind, p.Namespace, name), before, after)
	p.Objects = append(p.Objects, change)
	return true
}
