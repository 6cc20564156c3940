package ops

import (
	"context"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// planner works out what a namespace's clusters get, with the function that the hub uses and the same inputs.
type planner struct {
	// State has every generated SyncedObject too, because an edit may override any, depend on it or clash with it.
	State
	sources view.Sources
	// managers are those that are responsible for the namespace. There are none if the user may not read their status.
	managers []freshness.Manager
	secrets  render.Secrets
	// hashKey stands in for the hub's. It is random if the Secrets are real, so that no output helps to guess one.
	hashKey []byte
	builder *artifact.Builder
	// samples has one generated SyncedObject for each release. It stands in for that of a Cluster that does not exist yet.
	samples map[string]*render.Source
	// keyed has the current revision of each Source whose digest depends on a Secret or on the hub's key.
	keyed map[*render.Source]int32
}

// newPlanner reads the SyncedObjects, and the Clusters that a filter picks.
func (f Fleet) newPlanner(ctx context.Context, clusters *Filter, secrets render.Secrets, hashKey []byte) (p *planner, err error) {
	p = &planner{
		secrets: secrets, hashKey: hashKey, builder: artifact.NewBuilder(),
		samples: map[string]*render.Source{}, keyed: map[*render.Source]int32{},
	}
	if p.State, err = f.Load(ctx, Query{Clusters: clusters, SyncedObjects: &Filter{}}); err != nil {
		return nil, err
	}
	if p.managers, err = f.Managers(ctx); err != nil {
		return nil, err
	}
	p.sources = view.ParseSources(p.SyncedObjects)
	for i := range p.SyncedObjects {
		so := &p.SyncedObjects[i]
		source, status := p.sources.Get(so.Name), so.Status.Rollout
		if so.IsGenerated() && p.samples[so.ReleaseName()] == nil {
			p.samples[so.ReleaseName()] = source
		}
		if (so.Spec.UsesSecrets() || so.Spec.RestartOnChange) && status != nil && status.Hash == revision.Hash(so.Resolved()) {
			p.keyed[source] = status.Revision
		}
	}
	return p, nil
}

// plan returns what a cluster gets from some SyncedObjects, once every rollout is complete.
func (p *planner) plan(cluster *fleetv1.Cluster, from view.Sources) []plan.Goal {
	sources := from.For(cluster)
	for release, sample := range p.samples {
		name := fleetv1.SyncedObjectName(cluster.Name, release)
		if isNew := cluster.UID == ""; isNew && from.Get(name) == nil {
			standIn := *sample
			standIn.Name, standIn.ClusterName, standIn.Paused = name, cluster.Name, false
			sources = append(sources, &standIn)
		}
	}
	return plan.Goals(plan.Input{
		Cluster: cluster, Sources: sources, Previous: cluster.Status.Delivery.Releases, WithholdSecrets: p.withholdSecretsFrom(cluster),
		DigestOf: func(content *plan.Content) string { return p.digestOf(cluster, content) }, Secrets: p.secrets, HashKey: p.hashKey,
	})
}

// digestOf returns the digest of a planned release. One that only the hub can work out is taken from the status, if that is of the same revision.
func (p *planner) digestOf(cluster *fleetv1.Cluster, content *plan.Content) string {
	if number := p.keyed[content.Source]; number > 0 {
		for _, status := range cluster.Status.Delivery.Releases {
			if status.SyncedObject == content.Revision.SyncedObject && status.Running == number && status.RunningFrom == "" {
				return status.Revision
			}
		}
	}
	return p.builder.DigestOf(content)
}

// withholdSecretsFrom reports whether the hub holds the cluster's releases that have a Secret, as it does by default with a registry.
func (p *planner) withholdSecretsFrom(cluster *fleetv1.Cluster) bool {
	for _, manager := range p.managers {
		config := manager.Config
		if filter := config.Cache.WatchFilter; filter == "" || filter == cluster.Labels[fleetv1.WatchFilterLabel] {
			return config.Delivery.Registry.Repository != "" && !config.Delivery.Registry.AllowSecrets
		}
	}
	// Without the configuration, the only evidence is a release that is held for this reason already.
	return slices.ContainsFunc(cluster.Status.Delivery.Releases, func(release fleetv1.ReleaseStatus) bool {
		return release.Obstacle() == fleetv1.ReleaseSecretWithheld
	})
}
