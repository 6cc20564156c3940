package render

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Secrets finds a Secret of the Cluster's namespace, or returns nil.
type Secrets func(name string) *corev1.Secret

// secretRef is an entry of spec.secretRefs or of spec.helm.valuesFrom. Each of its names may refer to a cluster's values.
type secretRef struct {
	name, targetNamespace, targetName manifest.Pattern
	// shared is the name, if the Secret may be part of a revision: it is the same for every cluster, and staged is not false.
	shared string
	staged *bool
	// field is where the spec has it. values is nil if the Secret is copied whole.
	field  string
	values *valuesRef
}

func (s *Source) readSecretRefs(spec *fleetv1.SyncedObjectSpec) error {
	taken := map[manifest.ID]bool{}
	for _, object := range s.Objects {
		taken[object.ID] = true
	}
	for i, ref := range spec.SecretRefs {
		field := fmt.Sprintf("spec.secretRefs[%d]", i)
		ref.TargetNamespace, ref.TargetName = cmp.Or(ref.TargetNamespace, spec.TargetNamespace, manifest.DefaultNamespace), cmp.Or(ref.TargetName, ref.Name)
		if err := s.addSecretRef(field, ref, nil); err != nil {
			return err
		}
		id := manifest.ID{Kind: "Secret", Namespace: ref.TargetNamespace, Name: ref.TargetName}
		if taken[id] {
			return manifest.Errorf(field, "%s is defined twice: remove one of them, or set targetName", id)
		}
		taken[id] = true
	}
	return nil
}

// addSecretRef takes a ref that names its target in full.
func (s *Source) addSecretRef(field string, ref fleetv1.SecretRef, values *valuesRef) error {
	// Replacing each reference with a valid value shows the mistakes in the text around it.
	sample := func(text string) string { return manifest.ReplaceReferences(text, "x") }
	if err := checkSecretNames(sample(ref.Name), sample(ref.TargetNamespace), sample(ref.TargetName)); err != nil {
		return manifest.Errorf(field, "%v", err)
	}
	if _, err := manifest.NewSecret(manifest.ID{Kind: "Secret", Namespace: ref.TargetNamespace, Name: ref.TargetName}, &corev1.Secret{}); err != nil {
		return manifest.Errorf(field, "%v", err)
	}
	parsed := secretRef{
		name: manifest.ParsePattern(ref.Name), targetNamespace: manifest.ParsePattern(ref.TargetNamespace), targetName: manifest.ParsePattern(ref.TargetName),
		staged: ref.Staged, field: field, values: values,
	}
	switch perCluster := sample(ref.Name) != ref.Name; {
	case perCluster && ptr.Deref(ref.Staged, false):
		return manifest.Errorf(field, "a Secret whose name has a placeholder cannot be staged, and its changes ramp up: leave out staged")
	case !perCluster && ptr.Deref(ref.Staged, true):
		parsed.shared = ref.Name
	}
	s.secrets = append(s.secrets, parsed)
	return nil
}

func checkSecretNames(name, targetNamespace, targetName string) error {
	for _, name := range []string{name, targetName} {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%.80q cannot be a Secret's name: use lower-case letters, digits, - and dots", name)
		}
	}
	if len(validation.IsDNS1123Label(targetNamespace)) > 0 {
		return fmt.Errorf("%.80q cannot be a namespace: use at most 63 lower-case letters, digits and -", targetNamespace)
	}
	return nil
}

// CopiesSecrets reports whether the Source reads any Secret of the hub.
func (s *Source) CopiesSecrets() bool { return len(s.secrets) > 0 }

// MayCopy reports whether, for some cluster, the Source copies the hub's Secret of that name.
func (s *Source) MayCopy(secret string) bool {
	for _, ref := range s.secrets {
		if ref.name.MayExpandTo(secret) {
			return true
		}
	}
	return s.hasSecretVersion(secret)
}

// Copies reports whether the Source copies the hub's Secret of that name to this cluster.
func (s *Source) Copies(secret string, cluster *fleetv1.Cluster) bool {
	for _, ref := range s.secrets {
		if name, err := ref.name.Expand(cluster); err == nil && name == secret {
			return true
		}
	}
	return s.hasSecretVersion(secret)
}

// copySecret returns the Secret's type and data under its target name. Its labels and annotations stay on the hub.
// For a Secret with a chart's values, it changes the HelmRelease among the objects before it.
func (s *Source) copySecret(r secretRef, cluster *fleetv1.Cluster, secrets Secrets, before []manifest.Object, hashKey []byte) (manifest.Object, error) {
	var names [3]string
	for i, p := range []manifest.Pattern{r.name, r.targetNamespace, r.targetName} {
		var err error
		if names[i], err = p.Expand(cluster); err != nil {
			return manifest.Object{}, err
		}
	}
	name, id := names[0], manifest.ID{Kind: "Secret", Namespace: names[1], Name: names[2]}
	if err := checkSecretNames(name, id.Namespace, id.Name); err != nil {
		return manifest.Object{}, err
	}
	secret := secrets(name)
	if !IsSyncable(secret) { // Taking the label away also withholds the earlier data.
		return manifest.Object{}, fmt.Errorf("there is no Secret %s/%s with the label %s=true: create it, or label it",
			cluster.Namespace, name, fleetv1.SyncableLabel)
	}
	secret, err := s.versionOf(r, secret, secrets)
	if err != nil {
		return manifest.Object{}, err
	}
	if r.values == nil {
		return manifest.NewSecret(id, secret)
	}
	file, err := r.values.file(secret, name)
	if err != nil {
		return manifest.Object{}, err
	}
	return r.values.fill(&before[s.Helm.At], id, file, slices.Concat(hashKey, []byte(cluster.Namespace)))
}

// StandIn returns a Secret that stands in for the one of that name in a preview. Its one value differs between two Secrets.
func StandIn(name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Data:       map[string][]byte{standInKey(name): []byte(name)},
	}
}

// standInKey is a key that no real Secret can have.
func standInKey(name string) string { return "(all of " + name + ")" }
