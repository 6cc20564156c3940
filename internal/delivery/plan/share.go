package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/tenderfleet/tender/internal/delivery/render"
)

// objectIndex locates one object of one release.
type objectIndex struct{ release, object int32 }

// shareObjects handles objects that are in several of a cluster's releases. Equal copies are marked
// not to be pruned, so that either release can drop its copy, which is how an object moves between
// releases. Flux would apply differing copies in turn for ever, so their releases are held.
func shareObjects(releases []Release) {
	for _, copies := range sharedObjects(releases) {
		for _, a := range copies {
			release := &releases[a.release]
			if !release.Objects[a.object].Keep {
				if release.key != (render.ContentKey{}) {
					// The objects may still be the Source's own, which every cluster reads.
					release.Objects, release.key = slices.Clone(release.Objects), render.ContentKey{}
				}
				release.Objects[a.object].Keep = true
			}
			ours := &release.Objects[a.object]
			for _, b := range copies {
				theirs := &releases[b.release].Objects[b.object]
				if ours.JSONHash != theirs.JSONHash && !ours.CreateOnly && !theirs.CreateOnly {
					release.hold("the release %s has a different %s: make the two equal, or take one out", releases[b.release].Name, ours.ID)
				}
			}
		}
	}
}

// SharedNames returns the objects that are in several of the releases, each on a line as Flux names it in an event.
func SharedNames(releases []Release) string {
	var names strings.Builder
	for _, copies := range sharedObjects(releases) {
		id := releases[copies[0].release].Objects[copies[0].object].ID
		names.WriteString(path.Join(id.Kind, id.Namespace, id.Name) + "\n")
	}
	return names.String()
}

// sharedObjects returns the locations of each object that is in several releases, in a stable order.
func sharedObjects(releases []Release) [][]objectIndex {
	// It runs for each cluster on every edit, and most share nothing, so a cheap filter keeps most objects out of the maps.
	var once, twice bloomFilter
	for r := range releases {
		for o := range releases[r].Objects {
			if hash := releases[r].Objects[o].IDHash; once.mayContain(hash) {
				twice.add(hash)
			} else {
				once.add(hash)
			}
		}
	}
	var groups [][]objectIndex
	first, groupOf := map[uint64]objectIndex{}, map[uint64]int{}
	for r := range releases {
		for o := range releases[r].Objects {
			hash, here := releases[r].Objects[o].IDHash, objectIndex{int32(r), int32(o)}
			if !twice.mayContain(hash) {
				continue
			}
			if earlier, shared := first[hash]; !shared {
				first[hash] = here
			} else if group, grouped := groupOf[hash]; grouped {
				groups[group] = append(groups[group], here)
			} else {
				groupOf[hash], groups = len(groups), append(groups, []objectIndex{earlier, here})
			}
		}
	}
	return groups
}

// bloomFilter is a set of hashes that may report one that was never added, but never misses one that was.
type bloomFilter [256]uint64

func (f *bloomFilter) add(hash uint64) { f[uint8(hash>>6)] |= 1 << (hash % 64) }

func (f *bloomFilter) mayContain(hash uint64) bool {
	return f[uint8(hash>>6)]&(1<<(hash%64)) != 0
}
