package manifest

import (
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

const (
	helmResourcePolicy = "helm.sh/resource-policy"
	fluxReconcile      = "kustomize.toolkit.fluxcd.io/reconcile"
	fluxDecrypt        = "kustomize.toolkit.fluxcd.io/decrypt"
)

// Stays reports whether the object remains on a cluster when it leaves its release.
func (o Object) Stays() bool { return o.Keep || o.keptByFlux }

// SpellingsOfTrue are the values of the annotation tenderfleet.io/prune that do not keep an object.
func SpellingsOfTrue() []string { return []string{"true", "yes", "on", "1", "enabled"} }

// readMarks sets what an object's kind, labels and annotations say about pruning it.
func (o *Object) readMarks(content Fields) {
	prune := metadataEntry(content, "annotations", fleetv1.PruneAnnotation)
	keptByHelm := fold(metadataEntry(content, "annotations", helmResourcePolicy)) == "keep"
	// Deleting cannot be undone, so every value that is not some spelling of true keeps the object.
	keptByTender := fold(prune) != "" && !slices.Contains(SpellingsOfTrue(), fold(prune))

	o.keptByFlux = hasFluxMark(content, flux.PruneAnnotation, "disabled")
	o.Ignored = hasFluxMark(content, fluxReconcile, "disabled") || hasFluxMark(content, flux.SSAAnnotation, "ignore")
	o.Keep = holdsData(o.ID) && prune != "true" || (keptByTender || keptByHelm || isPartOfFlux(o.ID, content)) && !o.keptByFlux
}

// fluxWorkloads are the Deployments without which a cluster cannot hear from the hub or report to it, or that install those.
var fluxWorkloads = []string{"source-controller", "kustomize-controller", "notification-controller", "helm-controller", "flux-operator"}

// isPartOfFlux reports whether an object belongs to the installation of Flux. Nothing on the hub could undo pruning it.
// `flux install` and Flux's charts label most of their objects, and the rest are known by their names.
func isPartOfFlux(id ID, content Fields) bool {
	switch {
	case metadataEntry(content, "labels", "app.kubernetes.io/part-of") == "flux":
		return true
	case metadataEntry(content, "labels", "app.kubernetes.io/name") == "flux-operator":
		return true
	case id.Group == "fluxcd.controlplane.io":
		return id.Kind == "FluxInstance"
	case id.Group == "apiextensions.k8s.io":
		return strings.HasSuffix(id.Name, ".toolkit.fluxcd.io")
	case id.Group == "rbac.authorization.k8s.io" && id.Namespace == "":
		return slices.Contains([]string{"crd-controller", "cluster-reconciler"}, strings.TrimSuffix(id.Name, "-"+flux.Namespace))
	}
	return id.Namespace == flux.Namespace && slices.Contains(fluxWorkloads, id.Name) &&
		slices.Contains([]string{"Deployment", "Service", "ServiceAccount"}, id.Kind)
}

func fold(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// hasFluxMark reads one of Flux's marks as Flux does: from a label or an annotation, in any case.
func hasFluxMark(content Fields, key, value string) bool {
	return strings.EqualFold(metadataEntry(content, "labels", key), value) || strings.EqualFold(metadataEntry(content, "annotations", key), value)
}

// holdsData reports whether deleting the object takes others, or their data, with it.
func holdsData(id ID) bool {
	return id.isNamespace() || id.Group == "" && id.Kind == "PersistentVolumeClaim" ||
		id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}
