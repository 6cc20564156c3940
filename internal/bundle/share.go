package bundle

import "slices"

// holder is one object of one release.
type holder struct{ release, object int32 }

// shareObjects deals with objects that several releases hold. Equal copies are
// marked not to be pruned, so that either release can let go of its own: that is
// how an object moves. Copies that differ would be applied in turns for ever, so
// their releases are held.
func shareObjects(releases []Release) {
	for _, holders := range sharedObjects(releases) {
		for _, a := range holders {
			release := &releases[a.release]
			if !release.Objects[a.object].Keep {
				if release.key != (contentKey{}) {
					// The objects may still be the Source's own, which every cluster reads.
					release.Objects, release.key = slices.Clone(release.Objects), contentKey{}
				}
				release.Objects[a.object].Keep = true
			}
			ours := &release.Objects[a.object]
			for _, b := range holders {
				theirs := &releases[b.release].Objects[b.object]
				if ours.sum != theirs.sum && !ours.CreateOnly && !theirs.CreateOnly {
					release.hold("the release %s has a different %s: make the two equal, or take one out", releases[b.release].Name, ours.ID)
				}
			}
		}
	}
}

// sharedObjects returns the holders of each object that has several, in a stable order.
func sharedObjects(releases []Release) [][]holder {
	// It runs for each cluster on every edit, and most share nothing, so a sieve keeps most objects out of the maps.
	var once, twice sieve
	for r := range releases {
		for o := range releases[r].Objects {
			if slot := releases[r].Objects[o].slot; once.mayHave(slot) {
				twice.add(slot)
			} else {
				once.add(slot)
			}
		}
	}
	var groups [][]holder
	first, groupOf := map[uint64]holder{}, map[uint64]int{}
	for r := range releases {
		for o := range releases[r].Objects {
			slot, here := releases[r].Objects[o].slot, holder{int32(r), int32(o)}
			if !twice.mayHave(slot) {
				continue
			}
			if earlier, shared := first[slot]; !shared {
				first[slot] = here
			} else if group, grouped := groupOf[slot]; grouped {
				groups[group] = append(groups[group], here)
			} else {
				groupOf[slot], groups = len(groups), append(groups, []holder{earlier, here})
			}
		}
	}
	return groups
}

// sieve is a set of slots that may mistake one for another, and never forgets one.
type sieve [256]uint64

func (s *sieve) add(slot uint64) { s[uint8(slot>>6)] |= 1 << (slot % 64) }

func (s *sieve) mayHave(slot uint64) bool { return s[uint8(slot>>6)]&(1<<(slot%64)) != 0 }
