package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// differ compares the files' objects of one namespace with the hub.
type differ struct {
	fleet
	wanted *fleetFiles
	prune  bool

	snapshot   *fleetSnapshot
	secrets    diff.SecretValues
	strategies map[string]*rollout.Strategy
	// edited are the SyncedObjects that would be created, changed or deleted, and editedClusters the Clusters.
	edited         []*render.Source
	editedClusters map[string]*fleetv1.Cluster
	// stages are those of the rollouts that would start.
	stages map[*render.Source]*stagePreview
	// heldBy has, for each SyncedObject whose strategy could not be used, the reason.
	heldBy map[string]error

	report   namespaceDiff
	warnings []string
}

func (d *differ) run(ctx context.Context) (err error) {
	if d.snapshot, err = d.fleet.snapshot(ctx); err != nil {
		return err
	}
	objects := slices.Clone(d.snapshot.objects)
	for _, file := range d.wanted.syncedObjects {
		objects = append(objects, *file.object)
	}
	d.secrets = diff.SecretValuesOf(objects)
	if d.snapshot.syncable != nil {
		d.snapshot.syncable.Insert(d.wanted.syncableSecrets...)
	}
	d.editedClusters, d.stages, d.heldBy = map[string]*fleetv1.Cluster{}, map[*render.Source]*stagePreview{}, map[string]error{}
	if err := errors.Join(d.compareClusters(), d.compareStrategies(ctx), d.compareSyncedObjects(ctx)); err != nil {
		return err
	}
	return d.comparePlans()
}

func (d *differ) compareClusters() error {
	live := map[string]*fleetv1.Cluster{}
	for i := range d.snapshot.clusters {
		live[d.snapshot.clusters[i].Name] = &d.snapshot.clusters[i]
	}
	for _, file := range d.wanted.clusters {
		old := live[file.object.Name]
		cluster := appliedCluster(old, file.object)
		if _, err := rollout.TimeZone(cluster); err != nil {
			return fmt.Errorf("%s: %w", file.place, err)
		} else if old != nil && old.Spec.Type != cluster.Spec.Type {
			return fmt.Errorf("%s: spec.type is immutable, and is %s on the hub: register a Cluster of another name", file.place, old.Spec.Type)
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
func (d *differ) reportCluster(name string, old, cluster *fleetv1.Cluster) bool {
	before, after := d.secrets.Masked(old, cluster, diff.Marks[0]), d.secrets.Masked(cluster, old, diff.Marks[1])
	return d.report.addObject(fleetv1.ClusterKind, name, describeCluster(before), describeCluster(after))
}

// prunes reports whether a Cluster or a RolloutStrategy that the files lack would be deleted. One that was never applied, as after an import, is not in Git.
func (d *differ) prunes(live metav1.Object) bool { return d.prune && appliedFields(live) != nil }

func (d *differ) compareStrategies(ctx context.Context) error {
	var live fleetv1.RolloutStrategyList
	if err := d.List(ctx, &live, client.InNamespace(d.namespace)); err != nil && (!isUnreadable(err) || len(d.wanted.strategies) > 0) {
		return fmt.Errorf("listing the RolloutStrategies: %w", err)
	}
	before := map[string]string{}
	d.strategies = map[string]*rollout.Strategy{}
	for i := range live.Items {
		name := live.Items[i].Name
		d.strategies[name], before[name] = rollout.Parse(&live.Items[i]), specYAML(nil, live.Items[i].Spec)
		inFiles := slices.ContainsFunc(d.wanted.strategies, func(file inFile[*fleetv1.RolloutStrategy]) bool { return file.object.Name == name })
		if !inFiles && d.prunes(&live.Items[i]) {
			d.report.addObject(fleetv1.RolloutStrategyKind, name, before[name], "")
			delete(d.strategies, name)
		}
	}
	for _, file := range d.wanted.strategies {
		name := file.object.Name
		if d.strategies[name] = rollout.Parse(file.object); d.strategies[name].Err != nil {
			return fmt.Errorf("%s: %w", file.place, d.strategies[name].Err)
		}
		if d.report.addObject(fleetv1.RolloutStrategyKind, name, before[name], specYAML(nil, file.object.Spec)) {
			d.report.stages = append(d.report.stages, d.stagesOfWholeFleet(d.strategies[name]))
		}
	}
	return nil
}

// stagesOfWholeFleet returns the stages that a strategy would give a release that every cluster gets.
func (d *differ) stagesOfWholeFleet(strategy *rollout.Strategy) *stagePreview {
	stages := &stagePreview{strategy: strategy, subject: "A release for all clusters"}
	d.eachCluster(func(_, cluster *fleetv1.Cluster) { stages.add(view.BareMember(cluster), cluster, time.Now()) })
	return stages
}

func (d *differ) compareSyncedObjects(ctx context.Context) error {
	live := map[string]*fleetv1.SyncedObject{}
	for i := range d.snapshot.objects {
		live[d.snapshot.objects[i].Name] = &d.snapshot.objects[i]
	}
	for _, file := range d.wanted.syncedObjects {
		if err := d.compareSyncedObject(ctx, live[file.object.Name], file); err != nil {
			return err
		}
		delete(live, file.object.Name)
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
func (d *differ) compareSyncedObject(ctx context.Context, old *fleetv1.SyncedObject, file inFile[*fleetv1.SyncedObject]) error {
	obj := appliedSyncedObject(old, file.object)
	source := render.Parse(obj)
	switch {
	case source.Err != nil:
		return file.locate(source.Err)
	case old != nil && old.ReleaseName() != obj.ReleaseName():
		return fmt.Errorf("%s: spec.release is immutable, and is %s on the hub: create a SyncedObject of another name", file.place, old.ReleaseName())
	}
	onHub := lint.CreatedOnHub(ctx, d, obj)
	for _, warning := range lint.Check(old, obj, func(namespace string) bool {
		return slices.ContainsFunc(d.wanted.syncedObjects, func(other inFile[*fleetv1.SyncedObject]) bool { return lint.Creates(other.object, namespace) }) ||
			onHub(namespace)
	}) {
		warning.Place = file.placeOf(warning.Place)
		d.warnings = append(d.warnings, printable(warning.String()))
	}

	status, _ := rollout.Current(obj.Status.Rollout, nil, revision.Hash(&obj.Spec))
	strategy := rollout.StrategyFor(obj.Spec.RolloutStrategy, &status, d.strategies)
	unusable := strategy != nil && strategy.Err != nil
	if d.report.addObject(fleetv1.SyncedObjectKind, obj.Name, describeSyncedObject(old), describeSyncedObject(obj)) || unusable {
		d.edited = append(d.edited, source)
	}
	switch {
	case unusable:
		d.heldBy[obj.Name] = strategy.Err
		d.warnings = append(d.warnings, fmt.Sprintf("%s: the release would be held for as long as %v", file.place, strategy.Err))
	case strategy != nil && (old == nil || changesContent(old, obj)):
		d.stages[source] = &stagePreview{strategy: strategy, subject: "The new revision of " + obj.Name}
		d.report.stages = append(d.report.stages, d.stages[source])
	}
	return nil
}

// eachCluster visits each Cluster as it is and as it would be. old is nil for a new one.
func (d *differ) eachCluster(visit func(old, cluster *fleetv1.Cluster)) {
	for i := range d.snapshot.clusters {
		if old := &d.snapshot.clusters[i]; d.editedClusters[old.Name] != nil {
			visit(old, d.editedClusters[old.Name])
		} else {
			visit(old, old)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.editedClusters)) {
		if cluster := d.editedClusters[name]; cluster.UID == "" {
			visit(nil, cluster)
		}
	}
}

func (d *differ) comparePlans() (err error) {
	comparison := diff.NewComparison(d.secrets)
	sources := d.snapshot.sources.With(d.edited...)
	d.eachCluster(func(old, cluster *fleetv1.Cluster) {
		if d.report.Clusters++; old == cluster && len(d.edited) == 0 {
			return
		}
		var before []plan.Goal
		after := d.snapshot.plan(cluster, sources)
		if old != nil {
			before = d.snapshot.plan(old, d.snapshot.sources)
		} else {
			// What Tender will generate for a new cluster is not known yet.
			after = slices.DeleteFunc(after, func(release plan.Goal) bool { return sources.Get(release.SyncedObject) == nil })
		}
		for i := range after {
			if cause := d.heldBy[after[i].SyncedObject]; cause != nil {
				after[i].Hold = plan.Why{Reason: fleetv1.ReleaseStrategyUnusable, Message: cause.Error()}
			}
		}
		for source, stages := range d.stages {
			if member, concerned := view.MemberOf(cluster, source, before, after); concerned {
				stages.add(member, cluster, time.Now())
			}
		}
		changes := comparison.ReleaseChanges(before, after, d.edited...)
		comparison.Add(old, cluster, changes)
		d.report.addCluster(cluster.Name, changes)
	})
	d.report.Groups, err = comparison.Groups()
	return err
}
