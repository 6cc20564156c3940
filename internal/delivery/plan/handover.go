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
	if in.Known == nil || namespace == "" && status == (fleetv1.HelmStatus{}) {
		return
	}
	known := in.Known(d.Release)
	if !d.Empty {
		status.Keeping = ""
	} else if status.Keeping == "" {
		status.Keeping = in.keptUntilUninstalled(&known, intents)
	}
	switch {
	case d.Action == KeepOrInstall:
		status.Leaving = namespacesOf(status.Namespace, status.Leaving, namespace) // A new machine may install it.
	case d.Action.Commands():
		// A cluster that has yet to learn of an orphaning still has the release's Kustomization, which would prune what it has applied.
		status.Adopting = status.Adopting || last == nil || status.Namespace == "" && known.Has == nil
		status = in.nextHelmStatus(status, namespace, &known)
		if d.Empty {
			d.Handover = uninstallOf(d.Release, status)
		} else {
			d.Handover = in.handoverOf(d, status, &known, intents)
		}
		if !status.Adopting && known.Applied && known.Has.HasDigest(in.DigestOf(&d.Content)) {
			status.Leaving, d.Handover = "", nil
		}
		if status.Leaving == "" {
			status.Keeping = ""
		}
		d.Recheck = recheckOf(d, &known)
	}
	if status != (fleetv1.HelmStatus{}) {
		d.Helm = helmStatuses.Pointer(status)
	}
}

// nextHelmStatus follows an index that tells the cluster to have the release under Helm in a namespace or, if that is empty, not at all.
func (in *Input) nextHelmStatus(last fleetv1.HelmStatus, namespace string, known *rollout.Known) fleetv1.HelmStatus {
	next := fleetv1.HelmStatus{Namespace: namespace, Keeping: last.Keeping}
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

// handoverOf adopts the objects that Flux has applied, and retires the HelmReleases that the release leaves. It is nil if there are neither.
func (in *Input) handoverOf(d *Decision, status fleetv1.HelmStatus, known *rollout.Known, intents []intent) *Handover {
	var earlier Content
	var adopted []int
	// Helm cannot upgrade from objects that the cluster has refused, so only a revision that it has applied will do.
	if running := known.Running; status.Adopting && hasObjects(running) {
		earlier = in.renderRevision(running.SyncedObject, running.Number)
	}
	if earlier.Source != nil && earlier.Helm() == nil {
		copiedSecret := func(at int) bool { return at >= len(earlier.Source.Objects) }
		adopted = slices.DeleteFunc(leftBehind(&earlier, intents), copiedSecret)
	}
	if status.Leaving == "" && len(adopted) == 0 {
		return nil
	}
	target, number := helm.Target{Release: d.Release, Namespace: status.Namespace}, d.Revision.Number
	identity := fmt.Append(nil, d.Release, " ", status)
	var recipe Recipe
	if len(adopted) > 0 {
		recipe, identity = earlier.Recipe(), fmt.Append(identity, earlier.key, adopted, number)
	}
	return &Handover{Key: sha256.Sum256(identity), Objects: func() (objects []manifest.Object) {
		if len(adopted) > 0 {
			all := recipe.Objects()
			for _, at := range adopted {
				objects = append(objects, all[at])
			}
			objects = helm.Adopt(target, number, objects)
		}
		for namespace := range strings.FieldsSeq(status.Leaving) {
			objects = append(objects, helm.Retire(fleetv1.HelmReleaseName(target.Release, namespace)))
		}
		return objects
	}}
}

// leftBehind returns the positions of those objects of an earlier revision that Flux applied itself, and would now prune.
// The objects with which Flux installs a chart are not among them.
func leftBehind(earlier *Content, intents []intent) (positions []int) {
	applied := map[uint64]bool{}
	for i := range intents {
		for _, object := range intents[i].content.Objects {
			applied[object.IDHash] = true
		}
	}
	chart := earlier.Helm()
	for at, object := range earlier.Objects {
		forHelm := chart != nil && (at == chart.At || chart.Needs(at, object.ID))
		if !applied[object.IDHash] && !object.Stays() && !forHelm {
			positions = append(positions, at)
		}
	}
	return positions
}

// hasObjects reports whether a version, which may be nil, is a known revision and not its removal.
func hasObjects(version *rollout.Version) bool {
	return version != nil && version.Number > 0 && !version.Empty
}
