package ops

import (
	"errors"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Files are the objects of one namespace of the hub, as they are kept in Git, with the defaults that the API server would add.
type Files struct {
	SyncedObjects   []InFile[*fleetv1.SyncedObject]
	Clusters        []InFile[*fleetv1.Cluster]
	Strategies      []InFile[*fleetv1.RolloutStrategy]
	SyncableSecrets []string
}

// InFile is an object with the place where it is written.
type InFile[T metav1.Object] struct {
	Object T
	WrittenAt
}

// WrittenAt is where an object starts in a file, and its YAML.
type WrittenAt struct {
	Place manifest.Place
	Node  *yamlv3.Node
}

// ChildOf returns the value of a key in a mapping, or an empty node.
func ChildOf(mapping *yamlv3.Node, key string) *yamlv3.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yamlv3.Node{}
}

// placeOf translates a place in a SyncedObject's spec to one in the file, as closely as the file allows.
func (w WrittenAt) placeOf(inSpec manifest.Place) manifest.Place {
	place, spec := w.Place, ChildOf(w.Node, "spec")
	index, isInline := strings.CutPrefix(strings.TrimSuffix(inSpec.Field, "]"), "spec.objects[")
	switch text, objects := ChildOf(spec, "manifests"), ChildOf(spec, "objects").Content; {
	case inSpec.Field == "spec.manifests" && text.Style == yamlv3.LiteralStyle:
		place.Line += text.Line - w.Node.Line + inSpec.Line
	case isInline && len(objects) > 0:
		i, _ := strconv.Atoi(index)
		place.Line += objects[min(i, len(objects)-1)].Line - w.Node.Line
	default:
		return manifest.Place{Field: place.String() + ", " + inSpec.String()}
	}
	return place
}

// locate is placeOf for an error about a SyncedObject.
func (w WrittenAt) locate(err error) error { return Relocate(err, w.placeOf) }

// Relocate translates the places in an error about a SyncedObject.
func Relocate(err error, translate func(manifest.Place) manifest.Place) error {
	problem, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		return err
	}
	located := &manifest.Error{Place: translate(problem.Place), Cause: problem.Cause}
	if problem.First != nil {
		located.First = new(translate(*problem.First))
	}
	return located
}
