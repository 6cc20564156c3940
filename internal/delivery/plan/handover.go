package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/intern"
)

// Handover is what a cluster gets beside a release's objects, until it has applied that. It adopts the objects that Flux applied, or
// retires or uninstalls a HelmRelease. The content stays the same, so the step after it waits for no stage, window or ramp.
type Handover struct {
	// Key identifies the objects.
	Key     render.ContentKey
	Objects func() []manifest.Object
	// Uninstalls is the revision whose other objects an uninstall keeps, or nil. The next plan needs it, when the SyncedObject may be gone.
	Uninstalls *render.Source
}

// helmStatuses lets the clusters share the few that there are.
var helmStatuses intern.Table[fleetv1.HelmStatus]

// handOver completes a Decision with what its release needs under Helm, or on the way to or from it.
// intents are those of all the cluster's releases.
func (in *Input) handOver(d *Decision, intents []intent) {
	var status fleetv1.HelmStatus
	last := in.previous(d.Release)
	if last != nil && last.Helm != nil {
		status = *last.Helm
	} else if last == nil && d.Empty {
		status.Namespace = in.unlistedNamespace(d)
	}
	namespace := ""
	if chart := d.Content.Helm(); chart != nil {
		namespace = chart.Namespace
	}
	switch {
	case in.Known == nil, namespace == "" && status == fleetv1.HelmStatus{}:
		return
	case d.Action == KeepOrInstall:
		status.Leaving = namespacesOf(status.Namespace, status.Leaving, namespace) // A new machine may install it.
	case d.Action.Commands():
		known := in.Known(d.Release)
		// A cluster that has yet to learn of an orphaning still has the release's Kustomization, which would prune what it has applied.
		status.Adopting = status.Adopting || last == nil
		status = in.nextHelmStatus(status, namespace, &known)
		d.Handover = in.handoverOf(d, status, &known, intents)
		if !status.Adopting && known.Applied && known.Has.HasDigest(in.DigestOf(&d.Content)) {
			status.Leaving, d.Handover = "", nil
		}
		d.Recheck = recheckOf(d, &known)
	}
	if status != (fleetv1.HelmStatus{}) {
		d.Helm = helmStatuses.Pointer(status)
	}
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

// nextHelmStatus follows an index that tells the cluster to have the release under Helm in a namespace or, if that is empty, not at all.
func (in *Input) nextHelmStatus(last fleetv1.HelmStatus, namespace string, known *rollout.Known) fleetv1.HelmStatus {
	next := fleetv1.HelmStatus{Namespace: namespace}
	// A cluster that refuses to let go of a HelmRelease, because it lacks the kind, has none. An earlier refusal may be out of date.
	if known.Failure != fleetv1.ReleaseHelmMissing || last.Namespace != namespace {
		next.Leaving = namespacesOf(namespace, last.Leaving, last.Namespace)
	}
	if namespace != "" && (last.Adopting || last.Namespace == "") {
		// Once Helm has run, Flux has forgotten the objects that it had applied. Those that the hub knows must still reach Helm.
		adopted := known.Applied || known.Failure == fleetv1.ReleaseHelmFailed && known.Running == nil
		next.Adopting = last.Adopting && !adopted || in.mayHaveObjects(known, last.Adopting && known.Exact)
	}
	return next
}

// recheckOf returns the Decision's Recheck. A halt withdraws its question, so a revision that has failed since it was applied keeps the check.
func recheckOf(d *Decision, known *rollout.Known) string {
	switch {
	case d.Content.Helm() == nil || !d.Options.Wait:
		return ""
	case d.Question == "" && !known.Applied && known.Running.Is(d.Revision.SyncedObject, d.Revision.Number):
		return "until-it-heals"
	}
	return d.Question
}

// namespacesOf joins lists of namespaces, and leaves one out.
func namespacesOf(except string, lists ...string) string {
	namespaces := slices.Sorted(strings.FieldsSeq(strings.Join(lists, " ")))
	return strings.Join(slices.DeleteFunc(slices.Compact(namespaces), func(namespace string) bool { return namespace == except }), " ")
}

// mayHaveObjects reports whether Flux may have applied a release's objects itself, and would prune them.
// offeredChart says that the last offer is known to be a chart.
func (in *Input) mayHaveObjects(known *rollout.Known, offeredChart bool) bool {
	return slices.ContainsFunc(append(known.Unanswered(), known.Has, known.Running), func(version *rollout.Version) bool {
		if version == nil || version.Empty || offeredChart && version.HasDigest(known.Offered.Digest) {
			return false
		}
		if version.Number == 0 {
			return true
		}
		source := in.revision(version.SyncedObject, version.Number)
		return source == nil || source.Helm == nil
	})
}

// handoverOf returns nil if the cluster needs no objects beside the release's own.
func (in *Input) handoverOf(d *Decision, status fleetv1.HelmStatus, known *rollout.Known, intents []intent) *Handover {
	release, number, uninstalls := d.Release, d.Revision.Number, d.Empty
	var earlier Content
	var carried []int
	// Helm cannot upgrade from objects that the cluster has refused, so only a revision that it has applied will do.
	if running := known.Running; (status.Adopting || uninstalls && status.Leaving != "") && running != nil && running.Number > 0 && !running.Empty {
		if uninstalls && known.Uninstalls != nil {
			earlier, _ = in.render(known.Uninstalls, rollout.Revision{})
		} else {
			earlier = in.renderRevision(running.SyncedObject, running.Number)
		}
		carried = carriedOver(&earlier, intents, uninstalls)
	}
	if status.Leaving == "" && carried == nil {
		return nil
	}
	var recipe Recipe
	identity := fmt.Append(nil, release, " ", status, uninstalls)
	if carried != nil {
		recipe, identity = earlier.Recipe(), fmt.Append(identity, earlier.key, carried)
	}
	if status.Adopting {
		identity = fmt.Append(identity, number)
	}
	handover := &Handover{Key: sha256.Sum256(identity)}
	if uninstalls {
		handover.Uninstalls = recipe.Source
	}
	handover.Objects = func() (objects []manifest.Object) {
		if carried != nil {
			all := recipe.Objects()
			for _, at := range carried {
				objects = append(objects, all[at])
			}
		}
		if uninstalls {
			return append(objects, helm.Uninstall(release, strings.Fields(status.Leaving))...)
		}
		objects = helm.Adopt(helm.Target{Release: release, Namespace: status.Namespace}, number, objects)
		for namespace := range strings.FieldsSeq(status.Leaving) {
			objects = append(objects, helm.Retire(helm.Target{Release: release, Namespace: namespace}))
		}
		return objects
	}
	return handover
}

// carriedOver returns the positions of those objects of an earlier revision that Flux applied itself, and no longer applies for any release.
//
// Helm adopts them, but for the Secrets that were copied. An uninstall keeps them until it has ended, because its hooks may need them,
// and because Helm may never have adopted them.
func carriedOver(earlier *Content, intents []intent, uninstalls bool) (positions []int) {
	chart := earlier.Helm()
	if chart != nil && !uninstalls {
		return nil
	}
	applied := map[uint64]bool{}
	for i := range intents {
		for _, object := range intents[i].content.Objects {
			applied[object.IDHash] = true
		}
	}
	for at, object := range earlier.Objects {
		forHelm, copied := chart != nil && (at == chart.At || chart.Needs(at, object.ID)), at >= len(earlier.Source.Objects)
		if !applied[object.IDHash] && !object.Stays() && !forHelm && (uninstalls || !copied) {
			positions = append(positions, at)
		}
	}
	return positions
}
