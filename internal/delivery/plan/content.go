package plan

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// Content is one revision of a release, as it is rendered for one cluster. It is immutable.
type Content struct {
	// Objects are nil if the content is unknown, or empty.
	Objects []manifest.Object
	Options render.Options
	// Revision is the one that was rendered.
	Revision rollout.Revision
	// Empty says that this is the release without objects, with which a cluster prunes those that it had.
	Empty bool
	// Handover is nil unless the release is on its way to or from Helm.
	Handover *Handover

	// Source is what was rendered, and values what it was rendered with.
	Source *render.Source
	values *clusterValues
	// rendered and key are from before any object was marked as shared. marked has the positions of those that were.
	rendered []manifest.Object
	key      render.ContentKey
	marked   []int
}

// render returns a Source's content for the cluster, or says why it cannot be delivered. The result has the Source's options either way.
func (in *Input) render(source *render.Source, revision rollout.Revision) (Content, Why) {
	content := Content{Options: source.Options, Revision: revision}
	objects, key, err := source.Render(in.Cluster, in.secret, in.HashKey)
	if err != nil {
		return content, because(fleetv1.ReleaseRenderFailed, "%v", err)
	}
	for i := 0; in.WithholdSecrets && i < len(objects); i++ {
		if id := objects[i].ID; id.IsSecret() {
			return content, because(fleetv1.ReleaseSecretWithheld,
				"%s would be readable by whoever can read the registry: take it out, or set delivery.registry.allowSecrets", id)
		}
	}
	content.Objects, content.rendered, content.key = objects, objects, key
	content.Source, content.values = source, in.values
	return content, Why{}
}

// Helm returns the part of the content that Helm installs, or nil.
func (c *Content) Helm() *render.Helm {
	if c.Source == nil {
		return nil
	}
	return c.Source.Helm
}

// withMarks returns the content with just the objects at these positions marked as shared, so that Flux does not prune them.
func (c Content) withMarks(positions []int) Content {
	c.Objects, c.marked = marked(c.rendered, positions), positions
	return c
}

func marked(objects []manifest.Object, positions []int) []manifest.Object {
	if len(positions) > 0 {
		objects = slices.Clone(objects) // They may be the Source's own, which every cluster reads.
	}
	for _, at := range positions {
		objects[at].Keep = true
	}
	return objects
}

// Key is equal for content with the same objects and options.
func (c *Content) Key() render.ContentKey {
	switch {
	case c.Source == nil:
		return render.KeyOf(c.Objects, c.Options)
	case len(c.marked) > 0:
		return c.Source.KeyOf(c.Objects, c.values.namespace, c.values.hashKey)
	}
	return c.key
}

// Annotations returns those of the artifact's manifest, as members of a JSON object. With a copied Secret they have a salt, which keeps the
// digest from confirming a guess of its data. That is a part of the Key which no status shows.
func (c *Content) Annotations() string {
	annotations := c.Options.ArtifactAnnotations()
	if c.Source == nil || !c.Source.CopiesSecrets() {
		return annotations
	}
	key := c.Key()
	return annotations + `,"tenderfleet.io/salt":"` + hex.EncodeToString(key[16:]) + `"`
}

// Rendered identifies the content as it was before any object was marked as shared. It is 0 if there are no objects.
func (c *Content) Rendered() uint64 { return binary.BigEndian.Uint64(c.key[:]) }

// Version returns the content as a cluster reports it, once it has been packed to a digest.
func (c *Content) Version(digest string) rollout.Version {
	version := rollout.Version{SyncedObject: c.Revision.SyncedObject, Empty: c.Empty, Digest: digest}
	if c.Revision.Recorded {
		version.Number = c.Revision.Number
	}
	if c.Objects != nil {
		key := c.Key()
		version.ContentHash = hex.EncodeToString(key[:8])
	} else if c.Empty && c.Handover != nil {
		version.ContentHash = rollout.UninstallHash
	}
	return version
}

// ObjectSet identifies which objects a release has, whatever their content and order.
// Flux prunes only when this changes. It is zero for a release with no objects.
type ObjectSet uint64

// ObjectSet returns the identity of the set of objects.
func (c *Content) ObjectSet() (set ObjectSet) {
	for i := range c.Objects {
		set += ObjectSet(c.Objects[i].IDHash)
	}
	return set
}

// Recipe has what it takes to render one cluster's release again, even after the SyncedObject, the Cluster or a Secret has changed.
// It points at what it needs, so it is small whatever the size of the release. It is immutable.
type Recipe struct {
	Source *render.Source

	cluster clusterValues
	marked  []int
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

// Recipe returns how to render the Objects again. The content must have a Source.
func (c *Content) Recipe() Recipe {
	return Recipe{Source: c.Source, cluster: *c.values, marked: c.marked}
}

// Objects returns the objects that the content had. The caller must not change them.
func (r *Recipe) Objects() []manifest.Object {
	cluster := &fleetv1.Cluster{Spec: fleetv1.ClusterSpec{Values: r.cluster.values}}
	cluster.Namespace, cluster.Name, cluster.Labels = r.cluster.namespace, r.cluster.name, r.cluster.labels
	objects, _, _ := r.Source.Render(cluster, r.cluster.secret, r.cluster.hashKey) // It has succeeded with these very inputs.
	return marked(objects, r.marked)
}
