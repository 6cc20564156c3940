package render

import (
	"path"
	"path/filepath"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// checkSourceRef refuses a spec that both names a source, and has what that would supply.
func checkSourceRef(spec *fleetv1.SyncedObjectSpec) error {
	switch ref := spec.SourceRef; {
	case ref == nil:
	case spec.Helm != nil && len(spec.Helm.Chart) > 0:
		return manifest.Errorf("spec.sourceRef", "it supplies the chart, so spec.helm.chart cannot be set too: take one of them out")
	case spec.Helm == nil && len(spec.Objects)+len(spec.Manifests)+len(spec.Archive) > 0:
		return manifest.Errorf("spec.sourceRef", "it supplies the manifests, so the spec cannot have its own too: move them into the source")
	case spec.Helm == nil && ref.Kind == "HelmChart":
		return manifest.Errorf("spec.sourceRef", "a HelmChart supplies a chart: add spec.helm, which may be {}")
	case !filepath.IsLocal(path.Join(".", ref.Path)):
		return manifest.Errorf("spec.sourceRef.path", "%.80q leads out of the source: name a folder within it, such as ./pos", ref.Path)
	}
	return nil
}

// unreadSource says why a SyncedObject that is otherwise valid lacks the content of its source.
func unreadSource(so *fleetv1.SyncedObject) error {
	if read := so.ReadSource(); read != nil {
		return manifest.Errorf("spec.sourceRef", "%s", read.Failure)
	}
	return manifest.Errorf("spec.sourceRef", "the hub has yet to read the %s", so.Spec.SourceRef)
}
