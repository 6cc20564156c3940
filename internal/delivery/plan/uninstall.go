package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// uninstallOf returns nil once the cluster has no Helm release to leave.
func uninstallOf(release string, status fleetv1.HelmStatus) *Handover {
	if status.Leaving == "" {
		return nil
	}
	return &Handover{
		Key:     sha256.Sum256(fmt.Append(nil, "uninstall ", release, " ", status)),
		Objects: func() []manifest.Object { return helm.Uninstall(release, status) },
	}
}

// keptUntilUninstalled names the objects that the hooks of an uninstall may need, and those that Helm may never have adopted.
// The status remembers them, because the SyncedObject and its revisions may be gone before the cluster is back.
func (in *Input) keptUntilUninstalled(known *rollout.Known, intents []intent) string {
	var kept []manifest.Object
	for _, version := range slices.Compact(append(known.Unanswered(), known.Has, known.Running)) {
		if !hasObjects(version) {
			continue
		}
		earlier := Content{Source: in.revision(version.SyncedObject, version.Number)}
		if earlier.Source == nil {
			continue
		}
		earlier.Objects, _, _ = earlier.Source.Render(in.Cluster, render.StandIn, nil) // Only names matter, and the hub's Secrets may be gone.
		for _, at := range leftBehind(&earlier, intents) {
			// Flux cannot prune a kind that the cluster lacks or forbids, which may be why a revision was never applied.
			object, chart := earlier.Objects[at], earlier.Helm()
			if version == known.Running || chart != nil && object.Group == "" && object.Namespace == chart.Namespace {
				kept = append(kept, object)
			}
		}
	}
	return helm.Keeping(kept)
}

// unlistedNamespace returns where a cluster may have a deleted release under Helm, although its status does not list that, as after a restore.
func (in *Input) unlistedNamespace(d *Decision) string {
	source, _ := in.find(d.SyncedObject)
	if source == nil || source.Helm == nil || in.Known == nil {
		return ""
	} else if known := in.Known(d.Release); known.Applied && known.Has.Empty {
		return "" // It has confirmed the removal.
	}
	return source.Helm.Namespace
}
