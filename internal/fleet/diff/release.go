// Package diff compares what clusters get before and after an edit, and writes the difference as git would. It is pure.
package diff

import (
	"crypto/sha256"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/kinds"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Action is what happens to an object on a cluster.
type Action string

// The actions. An object that is Kept leaves its release, and stays on the cluster.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
	Kept    Action = "kept"
)

// ObjectChange is the change of one object.
type ObjectChange struct {
	Object string `json:"object"`
	Action Action `json:"action"`
	// Diff is a unified diff with the values of Secrets masked. It is filled in by a Comparison.
	Diff string `json:"diff,omitempty"`

	// versions has the object before and after, and positions where it is in each list. An absent one is zero, at -1.
	versions  [2]manifest.Object
	positions [2]int
	// secret is set for the HelmRelease of a release under Helm.
	secret secretValue
}

// Objects compares two sides field by field, with the values of Secrets masked. Another spelling of an object is no change.
func Objects(before, after Side, predict Predict) (string, error) {
	var all strings.Builder
	changes := spellings{}.changes(before.Objects, after.Objects)
	if sides := [2]Side{before, after}; len(changes) > 0 && (before.Helm != nil || after.Helm != nil) {
		predicted := predict.both(sides)
		changes = predicted.changes(spellings{}, sides, false)
		for _, note := range predicted.notes(sides, false) {
			fmt.Fprintf(&all, "# The release %s.\n", strings.Join(strings.Fields(note), " "))
		}
	}
	for _, change := range changes {
		text, err := change.unifiedDiff(SecretValues{}, [2]*fleetv1.Cluster{})
		if err != nil {
			return "", err
		}
		all.WriteString(text)
	}
	return all.String(), nil
}

// spellings remembers which pairs of objects differ in their spelling alone, because many clusters have the same pair.
type spellings map[[2][sha256.Size]byte]bool

func (s spellings) same(before, after manifest.Object) bool {
	if before.JSONHash == after.JSONHash {
		return true
	}
	pair := [2][sha256.Size]byte{before.JSONHash, after.JSONHash}
	if _, known := s[pair]; !known {
		s[pair] = reflect.DeepEqual(respelt(before, after))
	}
	return s[pair]
}

// respelt decodes two versions of an object, and spells the first like the second.
func respelt(before, after manifest.Object) (was, is manifest.Fields) {
	was, is = before.Decode(), after.Decode()
	kinds.Respell(was, is)
	return was, is
}

func (s spellings) changes(before, after []manifest.Object) (changes []ObjectChange) {
	unmatched := make(map[manifest.ID]int, len(before))
	for i := range before {
		unmatched[before[i].ID] = i
	}
	for i, object := range after {
		if at, had := unmatched[object.ID]; !had {
			changes = append(changes, ObjectChange{Object: object.String(), Action: Added, versions: [2]manifest.Object{1: object}, positions: [2]int{-1, i}})
		} else if !s.same(before[at], object) {
			changes = append(changes, ObjectChange{
				Object: object.String(), Action: Changed, versions: [2]manifest.Object{before[at], object}, positions: [2]int{at, i},
			})
		}
		delete(unmatched, object.ID)
	}
	for i, object := range before {
		if _, gone := unmatched[object.ID]; gone {
			change := ObjectChange{Object: object.String(), Action: Removed, versions: [2]manifest.Object{0: object}, positions: [2]int{i, -1}}
			if object.Stays() || object.Ignored {
				change.Action = Kept
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// String is a line such as "+ ConfigMap default/pos".
func (c ObjectChange) String() string {
	switch {
	case c.Action == Added:
		return "+ " + c.Object
	case c.Action == Changed:
		return "~ " + c.Object
	case c.Action == Removed:
		return "- " + c.Object
	case c.versions[0].Stays():
		return "= " + c.Object + " leaves the release, and stays on the cluster"
	}
	return "= " + c.Object + " leaves the release, and stays on the cluster unless Flux applied it before it was told to ignore it"
}

// Marks end the mask of a secret value that changes: the first in its old version, and the second in its new one.
var Marks = [2]string{" (before)", " (after)"}

// unifiedDiff masks the values of Secrets, and the secret values of a Cluster, which it is given before and after the change.
func (c ObjectChange) unifiedDiff(secrets SecretValues, clusters [2]*fleetv1.Cluster) (string, error) {
	if c.Action == Changed {
		was, _ := respelt(c.versions[0], c.versions[1])
		c.versions[0].JSON = manifest.Encode(was)
	}
	var texts [2]string
	var id manifest.ID
	for side, mark := range Marks {
		if object := c.versions[side]; object.JSON != nil {
			if c.secret != nil {
				object.JSON = manifest.Encode(summaryOf(object.Decode(), c.versions[1-side].Decode(), c.secret, mark))
			}
			text, err := MaskedYAML(secrets.hide(object, clusters[side], clusters[1-side], mark), c.versions[1-side].JSON, mark)
			if err != nil {
				return "", err
			}
			texts[side], id = text, object.ID
		}
	}
	return Unified(path.Join(id.Kind, id.Namespace, id.Name), texts[0], texts[1]), nil
}

// ReleaseChange is what an edit does to one release of a cluster.
type ReleaseChange struct {
	Release string `json:"release"`
	// Held says why the cluster would keep what it has.
	Held string `json:"held,omitempty"`
	// Notes say what changes beside the objects. Each continues the words "the release".
	Notes   []string       `json:"notes,omitempty"`
	Objects []ObjectChange `json:"objects,omitempty"`

	// sources are what the objects are rendered from before and after, and contents identify the results.
	sources  [2]*render.Source
	contents [2]render.ContentKey
	// underHelm says that some of Objects may be predicted for another cluster.
	underHelm bool
}

// ReleaseChanges compares two plans for one cluster. A release that stays held is among the changes if it is from an edited Source.
func (c *Comparison) ReleaseChanges(before, after []plan.Goal, edited ...*render.Source) (changes []ReleaseChange) {
	var names []string
	for _, releases := range [][]plan.Goal{before, after} {
		for i := range releases {
			names = append(names, releases[i].Release)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, is := named(before, name), named(after, name)
		change := ReleaseChange{Release: name, sources: [2]*render.Source{was.Source, is.Source}}
		change.contents = [2]render.ContentKey{was.Key(), is.Key()}
		if is.Hold.Holds() && slices.ContainsFunc(edited, func(source *render.Source) bool { return source.Name == is.SyncedObject }) {
			change.Held = is.Hold.Message
		}
		if change.compare(was, is, c); change.Held != "" || len(change.Notes)+len(change.Objects) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

// named returns the zero Release for one that is absent from a plan.
func named(releases []plan.Goal, name string) *plan.Goal {
	for i := range releases {
		if releases[i].Release == name {
			return &releases[i]
		}
	}
	return &plan.Goal{}
}

func (c *ReleaseChange) compare(before, after *plan.Goal, with *Comparison) {
	var objects []ObjectChange
	if c.contents[0] != c.contents[1] {
		objects = with.spellings.changes(before.Objects, after.Objects)
	}
	switch {
	case after.Release == "":
		c.Notes = []string{"is no longer delivered, and its objects stay on the cluster"}
		return
	case after.Hold.Holds():
		if after.Hold.Message != before.Hold.Message || len(objects) > 0 {
			c.Held = after.Hold.Message
		}
		return
	case before.Hold.Holds():
		c.Notes = append(c.Notes, "is no longer held; the cluster has an earlier version, so more than this may change")
	}
	if after.Empty && !before.Empty {
		c.Notes = append(c.Notes, "is removed")
	}
	if supplied := before.Release != "" && !before.Empty && !after.Empty; supplied {
		if before.SyncedObject != after.SyncedObject {
			c.Notes = append(c.Notes, fmt.Sprintf("comes from %s in place of %s", after.SyncedObject, before.SyncedObject))
		}
		if before.Options.Interval() != after.Options.Interval() {
			c.Notes = append(c.Notes, fmt.Sprintf("is repaired every %s in place of every %s", after.Options.Interval(), before.Options.Interval()))
		}
		was, is := before.Options, after.Options
		if was.RepairInterval = is.RepairInterval; !reflect.DeepEqual(was, is) {
			c.Notes = append(c.Notes, "is applied with another health check, time-out or dependencies")
		}
	}
	if c.Objects = objects; len(objects) > 0 && (before.Helm() != nil || after.Helm() != nil) {
		sides := [2]Side{{before.Helm(), before.Objects}, {after.Helm(), after.Objects}}
		predicted := with.predictionFor(c, sides)
		c.Objects, c.Notes = predicted.changes(with.spellings, sides, after.Empty), append(c.Notes, predicted.notes(sides, after.Empty)...)
		c.underHelm = true
	}
}

// Lines lists the change briefly, with a line for each note and each object.
func (c *ReleaseChange) Lines() []string {
	if c.Held != "" {
		return []string{"is held, so the cluster keeps what it has: " + c.Held}
	}
	lines := slices.Clone(c.Notes)
	for _, object := range c.Objects {
		lines = append(lines, object.String())
	}
	return lines
}

// Prunes reports whether the cluster would delete an object.
func (c *ReleaseChange) Prunes() bool {
	return slices.ContainsFunc(c.Objects, func(object ObjectChange) bool { return object.Action == Removed })
}
