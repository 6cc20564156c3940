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
	if last := in.previous(d.Release); last != nil && last.Helm != nil {
		status = *last.Helm
	} else if source, _ := in.find(d.SyncedObject); last == nil && d.Empty && source != nil && source.Helm != nil {
		status.Namespace = source.Helm.Namespace // The Cluster's status was lost, and the cluster may have the release all the same.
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

// nextHelmStatus follows an index that tells the cluster to have the release under Helm in a namespace or, if that is empty, not at all.
func (in *Input) nextHelmStatus(last fleetv1.HelmStatus, namespace string, known *rollout.Known) fleetv1.HelmStatus {
	next := fleetv1.HelmStatus{Namespace: namespace}
	if !known.LacksHelm { // Such a cluster has no HelmRelease, and would refuse one that retires it.
		next.Leaving = namespacesOf(namespace, last.Leaving, last.Namespace)
	}
	if namespace != "" && (last.Adopting || last.Namespace == "") {
		next.Adopting = last.Adopting && !known.Applied || in.mayHaveObjects(known, last.Adopting && known.Exact)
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
	release, uninstalls := d.Release, d.Empty
	var earlier Content
	var adopted []int
	// Helm cannot upgrade from objects that the cluster has refused, so only a revision that it has applied will do.
	if status.Adopting && known.Running != nil && known.Running.Number > 0 {
		earlier = in.renderRevision(known.Running.SyncedObject, known.Running.Number)
		adopted = leftToHelm(&earlier, intents)
	}
	if status.Leaving == "" && adopted == nil {
		return nil
	}
	var recipe Recipe
	if adopted != nil {
		recipe = earlier.Recipe()
	}
	key := sha256.Sum256(fmt.Append(nil, release, " ", status, uninstalls, earlier.key, adopted))
	return &Handover{Key: key, Objects: func() (objects []manifest.Object) {
		if uninstalls {
			return helm.Uninstall(release, strings.Fields(status.Leaving))
		}
		if adopted != nil {
			all := recipe.Objects()
			for _, at := range adopted {
				objects = append(objects, all[at])
			}
			objects = helm.Adopt(helm.Target{Release: release, Namespace: status.Namespace}, objects)
		}
		for namespace := range strings.FieldsSeq(status.Leaving) {
			objects = append(objects, helm.Retire(helm.Target{Release: release, Namespace: namespace}))
		}
		return objects
	}}
}

// leftToHelm returns the positions of those objects of an earlier revision that Flux no longer applies for any release.
// The Secrets that it copied are not among them, so that the digest tells nothing of their data.
func leftToHelm(earlier *Content, intents []intent) (positions []int) {
	if earlier.Objects == nil || earlier.Helm() != nil {
		return nil
	}
	applied := map[uint64]bool{}
	for i := range intents {
		for _, object := range intents[i].content.Objects {
			applied[object.IDHash] = true
		}
	}
	for at := range earlier.Source.Objects {
		if !applied[earlier.Objects[at].IDHash] {
			positions = append(positions, at)
		}
	}
	return positions
}
