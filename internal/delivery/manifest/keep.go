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

// readMarks sets what an object's kind, labels and annotations say about pruning it.
func (o *Object) readMarks(content Fields) {
	prune := metadataEntry(content, "annotations", fleetv1.PruneAnnotation)
	keptByHelm := fold(metadataEntry(content, "annotations", helmResourcePolicy)) == "keep"
	// Deleting cannot be undone, so every value that is not some spelling of true keeps the object.
	keptByTender := !slices.Contains([]string{"", "true", "yes", "on", "1", "enabled"}, fold(prune))

	o.keptByFlux = hasFluxMark(content, flux.PruneAnnotation, "disabled")
	o.Ignored = hasFluxMark(content, fluxReconcile, "disabled") || hasFluxMark(content, flux.SSAAnnotation, "ignore")
	o.Keep = holdsData(o.ID) && prune != "true" || (keptByTender || keptByHelm) && !o.keptByFlux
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
