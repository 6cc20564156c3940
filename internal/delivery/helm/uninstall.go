package helm

import (
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Uninstall returns the objects with which a cluster uninstalls a release from the namespaces that it is leaving.
//
// Deleting a HelmRelease would uninstall too, but only one event, which may be lost, would say when that has ended. These HelmReleases have
// another storage, so Flux uninstalls what they had, and then installs the Helper chart. Their health is the evidence.
func Uninstall(release string, status fleetv1.HelmStatus) []manifest.Object {
	objects := []manifest.Fields{repository(release, Helper())}
	for namespace := range strings.FieldsSeq(status.Leaving) {
		objects = append(objects, helmRelease(release, Target{release, namespace}.Name(), flux.RoleChart, manifest.Fields{
			"targetNamespace": namespace, "storageNamespace": flux.Namespace, "interval": "1m", "chartRef": chartRef(release, Helper()),
		}))
	}
	for line := range strings.SplitSeq(status.Keeping, "\n") {
		if field := strings.SplitN(line, " ", 4); len(field) == 4 {
			objects = append(objects, stub(field[0], field[1], field[2], field[3]))
		}
	}
	return ownObjects(objects...)
}

// stub only names an object. Flux leaves that as it is, and prunes it when the next artifact lacks it.
func stub(apiVersion, kind, namespace, name string) manifest.Fields {
	return manifest.Fields{"apiVersion": apiVersion, "kind": kind, "metadata": manifest.Fields{
		"namespace": namespace, "name": name, "annotations": manifest.Fields{flux.SSAAnnotation: stubPolicy(kind)},
	}}
}

// stubPolicy returns how Flux is to apply the stub of a kind, or "" if it can have none. Flux waits for some kinds to exist before it
// applies the rest, even if it is to ignore them. Of those, only two can be created from a name alone.
func stubPolicy(kind string) string {
	switch {
	case kind == "Namespace", kind == "ClusterRole":
		return "IfNotPresent"
	case kind == "CustomResourceDefinition", kind == "CSIDriver", strings.HasSuffix(kind, "Class"):
		return ""
	}
	return "Ignore"
}

// maxKeeping bounds what one release adds to a Cluster's status.
const maxKeeping = 128 << 10

// Keeping returns the objects as a HelmStatus names them. It leaves out those that can have no stub, and the first ones if they do not all fit.
func Keeping(objects []manifest.Object) string {
	var text strings.Builder
	named := map[uint64]bool{}
	for _, object := range slices.Backward(objects) { // Copied Secrets come last.
		if !named[object.KustomizeIDHash] && text.Len() < maxKeeping && stubPolicy(object.Kind) != "" {
			named[object.KustomizeIDHash] = true
			fmt.Fprintln(&text, object.Decode()["apiVersion"], object.Kind, object.Namespace, object.Name)
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}
