package delivery

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// indexOf returns what a cluster's next index is built from, and its entries for the state store.
func (r *Reconciler) indexOf(hub *identity.Hub, cluster *fleetv1.Cluster, record *state.Record, planned plan.Plan) (artifact.Index, []state.Entry) {
	key, token := client.ObjectKeyFromObject(cluster), cluster.Spec.Token
	index := artifact.Index{
		Decisions: planned.Decisions, Releases: r.Builder.Releases(planned.Decisions), OrphanedCharts: planned.OrphanedCharts, Credentials: hub.Addresses(key),
	}
	// A new token is in the index only until the cluster has used it. Otherwise Flux would keep restoring it, even over a later join.
	if token.Generation > max(record.TokenGeneration, 1) && !token.RevokeOlder && r.AllowSecrets {
		index.Rotate, index.Credentials = true, hub.Credentials(key, record.NewestToken())
	}

	entries := make([]state.Entry, len(planned.Decisions))
	for i := range entries {
		entries[i] = entryOf(&planned.Decisions[i], index.Releases[i], planned.Shared)
	}
	index.Link = record.NextLink(r.linkSettings(hub, cluster), entries, time.Now())
	for i := range entries {
		index.Reporting = append(index.Reporting, entries[i].Reporting)
	}
	return index, entries
}

// linkSettings returns the hub's settings, with those that a Cluster overrides.
func (r *Reconciler) linkSettings(hub *identity.Hub, cluster *fleetv1.Cluster) flux.LinkSettings {
	settings := flux.LinkSettings{PollInterval: ptr.Deref(cluster.Spec.PollInterval, hub.Settings.PollInterval).Duration, Registry: !r.Embedded}
	if r.Embedded && ptr.Deref(cluster.Spec.LongPoll, hub.Settings.LongPoll.Enabled) {
		settings.Hold = hub.Settings.LongPoll.Duration.Duration
	}
	return settings
}

// publicationOf returns what the Publisher needs beside the index. releases and entries are those of the decisions, in order.
func publicationOf(index *artifact.Artifact, releases []*artifact.Artifact, entries []state.Entry, record *state.Record) artifact.Publication {
	publication := artifact.Publication{Index: index}
	for i, content := range releases {
		last := record.Release(entries[i].Name)
		if entries[i].Offered != nil {
			publication.Releases = append(publication.Releases, content)
		} else if content != nil {
			publication.Held = append(publication.Held, content)
		}
		if last == nil {
			continue
		}
		// A cluster that keeps what it has may still have to fetch a version that it failed on, or has not reported on.
		for _, version := range last.Uses() {
			if version != nil && entries[i].Digest == "" && version.Digest != last.Applied() && !slices.Contains(publication.Applied, version.Digest) {
				publication.Applied = append(publication.Applied, version.Digest)
			}
		}
		if last.Applied() != "" && last.Applied() != entries[i].Digest {
			publication.Applied = append(publication.Applied, last.Applied())
		}
		if content != nil && (last.PullFailed() || last.ChartPullFailed()) && last.Status().Revision == content.Digest {
			publication.Unpullable = append(publication.Unpullable, content)
		}
	}
	if record.IndexPullFailed {
		publication.Unpullable = append(publication.Unpullable, index)
	}
	return publication
}

// entryOf returns what the index says about a release. shared names the objects that are in several releases.
func entryOf(d *plan.Decision, content *artifact.Artifact, shared string) state.Entry {
	entry := state.Entry{
		Name: d.Release, SyncedObject: d.SyncedObject, Removing: d.Removal != "", Shared: shared,
		Staged: d.Staged, Promoted: d.Promoted, PromotedGoal: d.PromotedGoal, RepairInterval: d.Options.Interval(),
		Stable: d.Stable, Question: d.Question, KeptAt: d.KeptAt, Ramped: d.Ramped, Input: d.Input, Wants: d.Wants, Timeout: d.Options.Timeout,
		Helm: d.Helm, Rechecks: d.Recheck != "",
	}
	switch {
	case d.Why.Holds():
		entry.Obstacle = state.Obstacle{State: fleetv1.ReleaseHeld, Reason: d.Why.Reason, Message: message.Printable(d.Why.Message)}
	case d.Why.Waits():
		entry.Obstacle = state.Obstacle{State: fleetv1.ReleaseWaiting, Reason: d.Why.Reason, Message: message.Printable(d.Why.Message)}
	}
	if d.Action == plan.Keep || d.Action == plan.Omit {
		return entry
	}
	entry.Offered = new(d.Version(content.Digest))
	if !d.Staged && !d.Ramped {
		entry.Offered.ContentHash = "" // Nothing waits for a change of packing, so the status is spared it.
	}
	if d.Action.Commands() {
		entry.Digest = content.Digest
	}
	return entry
}
