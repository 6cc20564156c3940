package impact

import (
	"bytes"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/display"
)

// secretsPolicy is what the hub does with a release that has a Secret.
type secretsPolicy int

const (
	servedByHub secretsPolicy = iota
	pushedToRegistry
	withheld
)

func secretsPolicyOf(cfg *configuration) secretsPolicy {
	switch registry := cfg.Delivery.Registry; {
	case registry.Repository == "":
		return servedByHub
	case registry.AllowSecrets:
		return pushedToRegistry
	}
	return withheld
}

func (a *analysis) releasesWithSecrets() {
	const field = "delivery.registry.allowSecrets"
	withSecret := map[types.NamespacedName]bool{}
	for i := range a.hub.SyncedObjects {
		if so := &a.hub.SyncedObjects[i]; hasSecret(so) {
			withSecret[types.NamespacedName{Namespace: so.Namespace, Name: so.Name}] = true
		}
	}
	var releases []string
	clusters := a.served().where(func(cluster *fleetv1.Cluster) (found bool) {
		for _, release := range cluster.Status.Delivery.Releases {
			if withSecret[types.NamespacedName{Namespace: cluster.Namespace, Name: release.SyncedObject}] && release.State != fleetv1.ReleaseRemoving {
				releases, found = append(releases, release.Name), true
			}
		}
		return found
	})
	slices.Sort(releases)
	names := display.SomeNames(slices.Compact(releases), 5)
	switch secretsPolicyOf(a.After) {
	case withheld:
		a.addFor(clusters, Held, field, "it is false, so their releases with a Secret (%s) are not pushed to the registry", names)
	case pushedToRegistry:
		a.addFor(clusters, Risk, field, "whoever can read the registry can read the Secrets in their releases (%s)", names)
	case servedByHub:
		a.addFor(clusters, Changed, "delivery.registry.repository", "the hub itself serves their releases with a Secret (%s)", names)
	}
}

func hasSecret(so *fleetv1.SyncedObject) bool {
	if so.Spec.UsesSecrets() {
		return true
	}
	// There is a generated SyncedObject or more for each Cluster, so only those that could have a Secret are parsed.
	mentionsSecret := func(object runtime.RawExtension) bool { return bytes.Contains(object.Raw, []byte("Secret")) }
	if len(so.Spec.Objects) > 0 && !strings.Contains(so.Spec.Manifests, "Secret") && !slices.ContainsFunc(so.Spec.Objects, mentionsSecret) {
		return false
	}
	return slices.ContainsFunc(render.Parse(so).Objects, func(object manifest.Object) bool { return object.IsSecret() })
}
