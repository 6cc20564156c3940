package install

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Ref identifies an object. It has no API version, because an object can outlive the version in which it was applied.
type Ref struct {
	schema.GroupKind
	client.ObjectKey
}

func refOf(obj *unstructured.Unstructured) Ref {
	return Ref{obj.GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(obj)}
}

func refsOf(objects []*unstructured.Unstructured) []Ref {
	refs := make([]Ref, len(objects))
	for n, obj := range objects {
		refs[n] = refOf(obj)
	}
	return refs
}

func coreRef(kind, namespace, name string) Ref {
	return Ref{schema.GroupKind{Kind: kind}, client.ObjectKey{Namespace: namespace, Name: name}}
}

func crdRef(name string) Ref {
	return Ref{schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, client.ObjectKey{Name: name}}
}

// String returns the kind and the name, as in "Service tender-system/tender-delivery".
func (r Ref) String() string { return r.Kind + " " + r.path() }

func (r Ref) path() string { return strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }

func (r Ref) isCRD() bool       { return r == crdRef(r.Name) }
func (r Ref) isSecret() bool    { return r.GroupKind == schema.GroupKind{Kind: "Secret"} }
func (r Ref) isNamespace() bool { return r == coreRef("Namespace", "", r.Name) }

func (r Ref) isTenderCRD() bool {
	_, group, _ := strings.Cut(r.Name, ".")
	return r.isCRD() && group == fleetv1.Group
}

func (r Ref) isWorkload() bool {
	return r.Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, r.Kind)
}

// mayHoldData reports whether deleting the object would also delete other data. Such an object is deleted only if the user asks for it.
func (r Ref) mayHoldData() bool {
	return r.isCRD() || r.isNamespace() || r.GroupKind == schema.GroupKind{Kind: "PersistentVolumeClaim"}
}

// formatInventory writes a line for each object, as in "Deployment.apps tender-system/tender".
func formatInventory(refs []Ref) string {
	var lines []string
	for _, ref := range refs {
		lines = append(lines, ref.GroupKind.String()+" "+ref.path()+"\n")
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

func parseInventory(text string) ([]Ref, error) {
	var refs []Ref
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		kind, name, ok := strings.Cut(line, " ")
		if !ok {
			return nil, fmt.Errorf("the line %q is not a kind and a name", line)
		}
		ref := Ref{schema.ParseGroupKind(kind), client.ObjectKey{Name: name}}
		if namespace, name, ok := strings.Cut(name, "/"); ok {
			ref.Namespace, ref.Name = namespace, name
		}
		refs = append(refs, ref)
	}
	return refs, nil
}
