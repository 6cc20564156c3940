package render

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Secrets finds a Secret of the Cluster's namespace, or returns nil.
type Secrets func(name string) *corev1.Secret

// secretRef is an entry of spec.secretRefs. Each of its names may refer to a cluster's values.
type secretRef struct {
	name, targetNamespace, targetName manifest.Pattern
	// shared is the name, if the Secret may be part of a revision: it is the same for every cluster, and staged is not false.
	shared string
	staged *bool
}

func (s *Source) readSecretRefs(spec *fleetv1.SyncedObjectSpec) error {
	taken := map[manifest.ID]bool{}
	for _, object := range s.Objects {
		taken[object.ID] = true
	}
	for i, ref := range spec.SecretRefs {
		field := fmt.Sprintf("spec.secretRefs[%d]", i)
		namespace := cmp.Or(ref.TargetNamespace, spec.TargetNamespace, manifest.DefaultNamespace)
		id := manifest.ID{Kind: "Secret", Namespace: namespace, Name: cmp.Or(ref.TargetName, ref.Name)}
		// Replacing each reference with a valid value shows the mistakes in the text around it.
		sample := func(text string) string { return manifest.ReplaceReferences(text, "x") }
		if err := checkSecretNames(sample(ref.Name), sample(id.Namespace), sample(id.Name)); err != nil {
			return manifest.Errorf(field, "%v", err)
		}
		if _, err := manifest.NewSecret(id, &corev1.Secret{}); err != nil {
			return manifest.Errorf(field, "%v", err)
		}
		if taken[id] {
			return manifest.Errorf(field, "%s is defined twice: remove one of them, or set targetName", id)
		}
		taken[id] = true
		parsed := secretRef{
			name: manifest.ParsePattern(ref.Name), targetNamespace: manifest.ParsePattern(id.Namespace), targetName: manifest.ParsePattern(id.Name),
			staged: ref.Staged,
		}
		switch perCluster := sample(ref.Name) != ref.Name; {
		case perCluster && ptr.Deref(ref.Staged, false):
			return manifest.Errorf(field, "a Secret whose name has a placeholder cannot be staged, and its changes ramp up: leave out staged")
		case !perCluster && ptr.Deref(ref.Staged, true):
			parsed.shared = ref.Name
		}
		s.secrets = append(s.secrets, parsed)
	}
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

// CopiesSecrets reports whether the Source has any secretRefs.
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
func (s *Source) copySecret(r secretRef, cluster *fleetv1.Cluster, secrets Secrets) (manifest.Object, error) {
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
	return manifest.NewSecret(id, secret)
}
