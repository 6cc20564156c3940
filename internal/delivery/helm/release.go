package helm

import (
	"strings"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// MaxReleaseName is Helm's limit on the length of a release's name.
const MaxReleaseName = 53

// Target is where a release is installed.
type Target struct{ Release, Namespace string }

// Name is the name of the HelmRelease.
func (t Target) Name() string { return fleetv1.HelmReleaseName(t.Release, t.Namespace) }

// Installation is a chart, and how it is installed.
type Installation struct {
	Target
	Chart *Chart
	// Wait makes Helm wait until the objects are healthy. Timeout limits each of its waits, and Interval is how often drift is repaired.
	Wait              bool
	Timeout, Interval time.Duration
}

// Charts returns those that the release's objects make a cluster pull.
func (r *Installation) Charts() []*Chart {
	if r.Wait {
		return []*Chart{r.Chart, Helper()}
	}
	return []*Chart{r.Chart}
}

// SecretKey is a key of a Secret in Flux's namespace that has a file of values.
type SecretKey struct{ Secret, Key string }

// HelmRelease returns the object that installs the release.
func (r *Installation) HelmRelease(values manifest.Fields, from []SecretKey) manifest.Fields {
	// Without a strategy that retries, Flux would report a template's error only at the timeout, and then give up.
	retry := manifest.Fields{"name": "RetryOnFailure", "retryInterval": "1m"}
	spec := manifest.Fields{
		"releaseName": r.Release, "targetNamespace": r.Namespace, "storageNamespace": r.Namespace,
		"chartRef": chartRef(r.Release, r.Chart), "interval": r.Interval.String(), "timeout": r.Timeout.String(),
		"install": manifest.Fields{"strategy": retry, "disableWait": !r.Wait, "serverSideApply": false},
		"upgrade": manifest.Fields{
			"strategy": retry, "disableWait": !r.Wait, "serverSideApply": "disabled", "chartNameChangeStrategy": "InPlaceUpdate",
		},
		"driftDetection": manifest.Fields{"mode": "enabled"},
		// Kustomize would refuse two hooks of one name, which Helm allows.
		"postRenderStrategy": "nohooks", "postRenderers": []manifest.Fields{{"kustomize": manifest.Fields{"patches": keepPatches()}}},
	}
	if len(values) > 0 {
		spec["values"] = values
	}
	var references []manifest.Fields
	for _, source := range from {
		references = append(references, manifest.Fields{"kind": "Secret", "name": source.Secret, "valuesKey": source.Key})
	}
	if references != nil {
		spec["valuesFrom"] = references
	}
	object := helmRelease(r.Release, r.Name(), flux.RoleChart, spec)
	annotations := annotationsOf(object)
	annotations[flux.PruneAnnotation], annotations[fleetv1.ChartAnnotation] = "disabled", r.Chart.String()
	return object
}

// keepPatches give Helm's own mark to the objects that outlast a removal from any other release.
func keepPatches() (patches []manifest.Fields) {
	const patch = `{"apiVersion":"v1","kind":"Any","metadata":{"name":"any","annotations":{"helm.sh/resource-policy":"keep"}}}`
	const prune = fleetv1.PruneAnnotation
	for _, target := range []manifest.Fields{
		{"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition"},
		{"kind": "Namespace|PersistentVolumeClaim", "annotationSelector": prune + "!=true"},
		{"annotationSelector": prune + "," + prune + " notin (" + strings.Join(manifest.SpellingsOfTrue(), ",") + ")"},
		{"annotationSelector": flux.PruneAnnotation + "=disabled"},
		{"labelSelector": flux.PruneAnnotation + "=disabled"},
		{"labelSelector": "app.kubernetes.io/part-of=flux"},
		{"labelSelector": "app.kubernetes.io/name=flux-operator"},
	} {
		patches = append(patches, manifest.Fields{"target": target, "patch": patch})
	}
	return patches
}

// Support returns the other objects that the HelmRelease needs.
func (r *Installation) Support() []manifest.Object {
	objects := []manifest.Fields{repository(r.Release, r.Chart)}
	if r.Wait {
		objects = append(objects, r.check()...)
	}
	return ownObjects(objects...)
}

// repository returns the OCIRepository of a chart. The release's Kustomization gives it the address, which only the cluster knows.
// A digest never changes, and a pull that failed while the cluster is offline would stop Helm from repairing drift.
func repository(release string, chart *Chart) manifest.Fields {
	return fluxObject(flux.SourceAPI, "OCIRepository", release, repositoryName(release, chart), flux.RoleChart, manifest.Fields{
		"interval": "8760h", "ref": manifest.Fields{"digest": chart.Digest}, "secretRef": manifest.Fields{"name": flux.PullSecret},
		"layerSelector": manifest.Fields{"mediaType": flux.LayerMediaType, "operation": "copy"},
	})
}

// repositoryName follows the digest. Under a fixed name, Helm would run a new chart with the old values.
func repositoryName(release string, chart *Chart) string {
	return flux.GatePrefix + release + "." + chart.Digest[len("sha256:"):][:12]
}

func chartRef(release string, chart *Chart) manifest.Fields {
	return manifest.Fields{"kind": "OCIRepository", "name": repositoryName(release, chart)}
}

func helmRelease(release, name string, role flux.Role, spec manifest.Fields) manifest.Fields {
	return fluxObject(flux.HelmAPI, "HelmRelease", release, name, role, spec)
}

func fluxObject(apiVersion, kind, release, name string, role flux.Role, spec manifest.Fields) manifest.Fields {
	return manifest.Fields{"apiVersion": apiVersion, "kind": kind, "spec": spec, "metadata": manifest.Fields{
		"namespace": flux.Namespace, "name": name, "labels": manifest.Fields{flux.RoleLabel: string(role)},
		"annotations": manifest.Fields{flux.EventReleaseAnnotation: release},
	}}
}

func annotationsOf(object manifest.Fields) manifest.Fields {
	return manifest.MetadataOf(object)["annotations"].(manifest.Fields)
}

func ownObjects(contents ...manifest.Fields) []manifest.Object {
	objects := make([]manifest.Object, len(contents))
	for i, content := range contents {
		objects[i] = manifest.NewOwn(content)
	}
	return objects
}
