package plan

import (
	"path"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// sharing is about the objects that are in several of a cluster's releases. Its maps go by the position of a release.
type sharing struct {
	// marks has the objects that must not be pruned. Either release can then drop its copy, which is how an object moves between them.
	marks map[int][]int
	// conflicts has the releases with a copy that differs from another's. Flux would apply those in turn for ever.
	conflicts map[int]Why
	// partners has the other releases with which each shares an object.
	partners map[int][]int
	// names has a line for each object, as Flux names it in an event.
	names string
}

// copyOf is one release's copy of an object.
type copyOf struct {
	*manifest.Object
	release, position int
}

// share compares the objects of a cluster's releases, as they were rendered. read returns a release's name and content.
func share[T any](releases []T, read func(*T) (string, *Content)) sharing {
	objects := 0
	for release := range releases {
		_, content := read(&releases[release])
		objects += len(content.rendered)
	}
	first, shared := make(map[uint64]copyOf, objects), map[uint64][]copyOf{}
	var order []uint64
	for release := range releases {
		_, content := read(&releases[release])
		for position := range content.rendered {
			ours := copyOf{&content.rendered[position], release, position}
			switch earlier, found := first[ours.IDHash]; {
			case !found:
				first[ours.IDHash] = ours
			case shared[ours.IDHash] == nil:
				shared[ours.IDHash], order = []copyOf{earlier, ours}, append(order, ours.IDHash)
			default:
				shared[ours.IDHash] = append(shared[ours.IDHash], ours)
			}
		}
	}

	result := sharing{marks: map[int][]int{}, conflicts: map[int]Why{}, partners: map[int][]int{}}
	var names strings.Builder
	for _, id := range order {
		copies := shared[id]
		names.WriteString(path.Join(copies[0].Kind, copies[0].Namespace, copies[0].Name) + "\n")
		for _, ours := range copies {
			for _, other := range copies {
				if known := result.partners[ours.release]; other.release != ours.release && !slices.Contains(known, other.release) {
					result.partners[ours.release] = append(known, other.release)
				}
			}
			if !ours.Keep {
				result.marks[ours.release] = append(result.marks[ours.release], ours.position)
			}
			if at := slices.IndexFunc(copies, ours.conflictsWith); at >= 0 && !result.conflicts[ours.release].Holds() {
				other, _ := read(&releases[copies[at].release])
				result.conflicts[ours.release] = because(fleetv1.ReleaseConflict,
					"the release %s has a different %s: make the two equal, or take one out", other, ours.ID)
			}
		}
	}
	result.names = names.String()
	return result
}

func (c copyOf) conflictsWith(other copyOf) bool {
	return c.JSONHash != other.JSONHash && !c.CreateOnly && !other.CreateOnly
}
