package bundle

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Secrets finds a Secret of the Cluster's namespace, or returns nil.
type Secrets func(name string) *corev1.Secret

type secretRef struct {
	name, targetNamespace, targetName pattern
}

func (s *Source) readSecretRefs(spec *fleetv1.SyncedObjectSpec) error {
	taken := map[ID]bool{}
	for _, object := range s.Objects {
		taken[object.ID] = true
	}
	for i, ref := range spec.SecretRefs {
		field := fmt.Sprintf("spec.secretRefs[%d]", i)
		id := ID{Kind: "Secret", Namespace: cmp.Or(ref.TargetNamespace, spec.TargetNamespace, defaultNamespace), Name: cmp.Or(ref.TargetName, ref.Name)}
		// Replacing each reference with a valid value shows the mistakes in the text around it.
		sample := func(text string) string { return referencePattern.ReplaceAllString(text, "x") }
		if err := checkSecretNames(sample(ref.Name), sample(id.Namespace), sample(id.Name)); err != nil {
			return invalid(field, "%v", err)
		}
		if _, err := (Object{ID: id}).finish(); err != nil {
			return invalid(field, "%v", err)
		}
		if taken[id] {
			return invalid(field, "%s is defined twice: remove one of them, or set targetName", id)
		}
		taken[id] = true
		s.secrets = append(s.secrets, secretRef{parsePattern(ref.Name), parsePattern(id.Namespace), parsePattern(id.Name)})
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

// MayCopy reports whether, for some cluster, the Source copies the hub's Secret of that name.
func (s *Source) MayCopy(secret string) bool {
	for _, ref := range s.secrets {
		literals := ref.name.literals
		if len(literals) == 1 && secret == literals[0] ||
			len(literals) > 1 && strings.HasPrefix(secret, literals[0]) && strings.HasSuffix(secret, literals[len(literals)-1]) {
			return true
		}
	}
	return false
}

// Copies reports whether the Source copies the hub's Secret of that name to this cluster.
func (s *Source) Copies(secret string, cluster *fleetv1.Cluster) bool {
	for _, ref := range s.secrets {
		if name, err := ref.name.expand(cluster); err == nil && name == secret {
			return true
		}
	}
	return false
}

// copy returns the Secret's type and data under its target name. Its labels and annotations stay on the hub.
func (r secretRef) copy(cluster *fleetv1.Cluster, secrets Secrets) (Object, error) {
	var names [3]string
	for i, p := range []pattern{r.name, r.targetNamespace, r.targetName} {
		var err error
		if names[i], err = p.expand(cluster); err != nil {
			return Object{}, err
		}
	}
	name, id := names[0], ID{Kind: "Secret", Namespace: names[1], Name: names[2]}
	if err := checkSecretNames(name, id.Namespace, id.Name); err != nil {
		return Object{}, err
	}
	secret := secrets(name)
	if secret == nil || secret.Labels[fleetv1.SyncableLabel] != "true" {
		return Object{}, fmt.Errorf("there is no Secret %s/%s with the label %s=true: create it, or label it", cluster.Namespace, name, fleetv1.SyncableLabel)
	}
	data := tree{}
	for key, value := range secret.Data {
		data[key] = append([]byte{}, value...) // Never nil, which would encode as null.
	}
	return Object{ID: id, JSON: encode(tree{
		"apiVersion": "v1", "kind": id.Kind, "metadata": tree{"namespace": id.Namespace, "name": id.Name},
		"type": cmp.Or(secret.Type, corev1.SecretTypeOpaque), "data": data,
	})}.finish()
}
