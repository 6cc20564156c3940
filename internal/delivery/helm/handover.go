package helm

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Retire returns the object that takes the place of the HelmRelease of that name, to leave its objects as they are. It is suspended,
// so deleting it uninstalls nothing. Its chart does not exist, so neither does resuming it.
func Retire(name string) manifest.Object {
	object := helmRelease("", name, flux.RoleRetired, manifest.Fields{
		"suspend": true, "interval": "8760h", "chartRef": manifest.Fields{"kind": "OCIRepository", "name": flux.RetiredName},
	})
	delete(manifest.MetadataOf(object), "annotations")
	return manifest.NewOwn(object)
}

// unknownTime stands for a time that Flux insists on, and that must not change a digest.
const unknownTime = "1970-01-01T00:00:01Z"

// versionsPerRevision spaces the numbers that adoptions take in Helm's history, so that each comes after what an earlier Helm release has left.
const versionsPerRevision = 100_000

// Adopt returns the Secret with which Helm takes objects that Flux has applied for the last version of its own release.
// revision is the number of the SyncedObject's revision that has the chart.
// Its next run is then an upgrade: it runs no install hook, removes the fields that the chart lacks, and deletes the objects that it lacks.
// It returns nothing if the objects do not fit in a Secret. Helm then takes over those that the chart has.
func Adopt(t Target, revision int32, applied []manifest.Object) []manifest.Object {
	version := max(int(revision), 1) * versionsPerRevision
	var text bytes.Buffer
	for _, object := range applied {
		// Helm would delete a CRD that the chart has under crds/, and it keeps no hook among a release's objects.
		if object.Stays() || object.Ignored || IsHook(object) {
			continue
		}
		content := object.Decode()
		metadata := manifest.MetadataOf(content)
		labels, _ := metadata["labels"].(manifest.Fields)
		if labels == nil {
			labels = manifest.Fields{}
		}
		labels["kustomize.toolkit.fluxcd.io/name"], labels["kustomize.toolkit.fluxcd.io/namespace"] = flux.ReleasePrefix+t.Release, flux.Namespace
		metadata["labels"] = labels
		text.WriteString("---\n")
		text.Write(manifest.Encode(content))
		text.WriteString("\n")
	}

	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(manifest.Encode(manifest.Fields{ // Writes to memory do not fail.
		"name": t.Release, "namespace": t.Namespace, "version": version, "manifest": text.String(),
		"info":  manifest.Fields{"status": "deployed", "description": "Applied by Flux", "first_deployed": unknownTime, "last_deployed": unknownTime},
		"chart": manifest.Fields{"metadata": manifest.Fields{"apiVersion": "v2", "name": t.Release, "version": "0.0.0"}},
	}))
	_ = zipper.Close()
	stored := base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
	if text.Len() == 0 || len(stored) > corev1.MaxSecretSize {
		return nil
	}
	secret := manifest.NewOwn(manifest.Fields{
		"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": manifest.Fields{"release": stored},
		"metadata": manifest.Fields{
			"namespace": t.Namespace, "name": fmt.Sprintf("sh.helm.release.v1.%s.v%d", t.Release, version),
			"labels": manifest.Fields{"owner": "helm", "name": t.Release, "status": "deployed", "version": fmt.Sprint(version)},
		},
	})
	secret.CreateOnly = true
	return []manifest.Object{secret}
}

// HookAnnotation lists the events at which Helm creates an object.
const HookAnnotation = "helm.sh/hook"

// IsHook reports whether an object has the HookAnnotation.
func IsHook(object manifest.Object) bool {
	annotations, _ := manifest.MetadataOf(object.Decode())["annotations"].(manifest.Fields)
	return annotations[HookAnnotation] != nil
}
