package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Recipe has what it takes to render one cluster's release again, even after the SyncedObject, the Cluster or a Secret has changed.
// It points at what it needs, so it is small whatever the size of the release. It is immutable.
type Recipe struct {
	Source *render.Source

	cluster clusterValues
	// keep has the positions of the objects that are marked not to be pruned because another release has them too.
	keep []int
}

// clusterValues is all that rendering reads beside the Source.
type clusterValues struct {
	namespace, name string
	labels, values  map[string]string
	secrets         []namedSecret
	hashKey         []byte
}

type namedSecret struct {
	name   string
	secret *corev1.Secret
}

func (v *clusterValues) secret(name string) *corev1.Secret {
	if at := slices.IndexFunc(v.secrets, func(s namedSecret) bool { return s.name == name }); at >= 0 {
		return v.secrets[at].secret
	}
	return nil
}

func valuesOf(cluster *fleetv1.Cluster, hashKey []byte) *clusterValues {
	return &clusterValues{namespace: cluster.Namespace, name: cluster.Name, labels: cluster.Labels, values: cluster.Spec.Values, hashKey: hashKey}
}

// secret reads a Secret once for the whole plan, and remembers it for the recipes.
func (in *Input) secret(name string) *corev1.Secret {
	secret := in.values.secret(name)
	if secret == nil {
		secret = in.Secrets(name)
		if secret != nil {
			in.values.secrets = append(in.values.secrets, namedSecret{name, secret})
		}
	}
	return secret
}

// Source returns what the release's Objects were rendered from, or nil.
func (r *Release) Source() *render.Source { return r.unshared.source }

// Recipe returns how to render the release's Objects again. The release must have a Source.
func (r *Release) Recipe() Recipe {
	recipe := Recipe{Source: r.unshared.source, cluster: *r.unshared.values}
	for i := range r.Objects {
		if r.Objects[i].Keep && !r.unshared.objects[i].Keep {
			recipe.keep = append(recipe.keep, i)
		}
	}
	return recipe
}

// Objects returns the objects that the release had. The caller must not change them.
func (r *Recipe) Objects() []manifest.Object {
	cluster := &fleetv1.Cluster{Spec: fleetv1.ClusterSpec{Values: r.cluster.values}}
	cluster.Namespace, cluster.Name, cluster.Labels = r.cluster.namespace, r.cluster.name, r.cluster.labels
	objects, _, _ := r.Source.Render(cluster, r.cluster.secret, r.cluster.hashKey) // It has succeeded with these very inputs.
	if len(r.keep) > 0 {
		objects = slices.Clone(objects)
	}
	for _, at := range r.keep {
		objects[at].Keep = true
	}
	return objects
}
