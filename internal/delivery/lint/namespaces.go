package lint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// namespaceUses has, for each namespace of a SyncedObject, a warning at its first use. That is nil if the SyncedObject creates it.
type namespaceUses map[string]*manifest.Warning

const missingNamespace = "nothing creates the namespace %s, so a cluster that lacks it would refuse the release: " +
	"add --create-namespace, or a Namespace object"

func (u namespaceUses) add(object manifest.Written) {
	if object.ID == namespaceID(object.Name) {
		u[object.Name] = nil
	} else if _, seen := u[object.Namespace]; !seen {
		u[object.Namespace] = new(object.Warnf([]string{"metadata", "namespace"}, missingNamespace, object.Namespace))
	}
}

// addOthers adds what a spec has beside its manifests.
func (u namespaceUses) addOthers(spec *fleetv1.SyncedObjectSpec) {
	if spec.Helm != nil {
		u[spec.TargetNamespace] = nil
	}
	for i, ref := range spec.SecretRefs {
		namespace := cmp.Or(ref.TargetNamespace, spec.TargetNamespace)
		if _, seen := u[namespace]; !seen {
			place := manifest.Place{Field: fmt.Sprintf("spec.secretRefs[%d]", i)}
			u[namespace] = &manifest.Warning{Place: place, Message: fmt.Sprintf(missingNamespace, namespace)}
		}
	}
}

// missing returns the namespaces that the SyncedObject does not create, and that not every cluster has.
func (u namespaceUses) missing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(u)), func(namespace string) bool {
		return u[namespace] == nil || namespace == "" || manifest.IsOnEveryCluster(namespace)
	})
}

func (u namespaceUses) warnings(exists func(namespace string) bool) (warnings []manifest.Warning) {
	for _, namespace := range slices.DeleteFunc(u.missing(), exists) {
		warnings = append(warnings, *u[namespace])
	}
	return warnings
}

// MissingNamespaces returns the namespaces that a spec has objects in, and does not create.
func MissingNamespaces(spec *fleetv1.SyncedObjectSpec) ([]string, error) {
	uses := namespaceUses{}
	_, err := manifest.Inspect(spec, func(object manifest.Written) []manifest.Warning {
		uses.add(object)
		return nil
	})
	uses.addOthers(spec)
	return uses.missing(), err
}

func namespaceID(name string) manifest.ID { return manifest.ID{Kind: "Namespace", Name: name} }

func usesNamespace(objects map[manifest.ID]manifest.Object, namespace string) bool {
	for id := range objects {
		if id.Namespace == namespace {
			return true
		}
	}
	return false
}

// Creates reports whether a SyncedObject has a Namespace of that name.
func Creates(so *fleetv1.SyncedObject, namespace string) bool {
	if so.Spec.Helm != nil && so.Spec.TargetNamespace == namespace {
		return true
	}
	if _, text, _ := manifest.TextOf(so.Resolved()); len(so.Spec.Objects) == 0 && !strings.Contains(text, namespace) {
		return false // This spares parsing it.
	}
	return objectsOf(so)[namespaceID(namespace)].JSON != nil
}

// CreatedOnHub returns the createdElsewhere of [Check] for the SyncedObjects beside obj. It reads them when it is first called.
// If it cannot read them all in time, it takes every namespace to be created, so that there is no false warning.
func CreatedOnHub(ctx context.Context, hub client.Reader, obj *fleetv1.SyncedObject) func(namespace string) bool {
	const limit = 200
	read := sync.OnceValues(func() (others []fleetv1.SyncedObject, complete bool) {
		var written fleetv1.SyncedObjectList
		notGenerated, _ := labels.Parse("!" + fleetv1.ComponentLabel)
		err := hub.List(ctx, &written, client.InNamespace(obj.Namespace), client.MatchingLabelsSelector{Selector: notGenerated}, client.Limit(limit))
		if err != nil || written.Continue != "" {
			return nil, false
		}
		generated, err := someOfEachPlugin(ctx, hub, obj.Namespace)
		return append(written.Items, generated...), err == nil
	})
	return func(namespace string) bool {
		others, complete := read()
		return !complete || slices.ContainsFunc(others, func(other fleetv1.SyncedObject) bool {
			return ctx.Err() != nil || other.Name != obj.Name && Creates(&other, namespace)
		})
	}
}

// someOfEachPlugin returns a few of the SyncedObjects that each plugin generates. It has much the same for every cluster.
func someOfEachPlugin(ctx context.Context, hub client.Reader, namespace string) (found []fleetv1.SyncedObject, err error) {
	const few = 10
	for unseen := fleetv1.ComponentLabel; ; {
		selector, err := labels.Parse(unseen)
		if err != nil {
			return nil, err
		}
		var page fleetv1.SyncedObjectList
		err = hub.List(ctx, &page, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}, client.Limit(few))
		found = append(found, page.Items...)
		if err != nil || page.Continue == "" || len(page.Items) == 0 {
			return found, err
		}
		unseen += "," + fleetv1.ComponentLabel + "!=" + page.Items[0].Labels[fleetv1.ComponentLabel]
	}
}
