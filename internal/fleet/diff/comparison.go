package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// maxVariants is how many ways an edit may come out, because of the clusters' own values, before it is shown once with its placeholders.
const maxVariants = 10

// Group is a change of one release that several clusters have alike.
type Group struct {
	Clusters []string `json:"clusters"`
	ReleaseChange
	// Placeholders says that the diffs show ${cluster...} where each cluster has a value of its own.
	Placeholders bool `json:"placeholders,omitempty"`

	// example is the first of the Clusters, before and after the edit.
	example [2]*fleetv1.Cluster
}

// Comparison groups the changes of a fleet.
type Comparison struct {
	edits     []*edit
	byKey     map[editKey]*edit
	diffOf    map[[2][sha256.Size]byte]string
	spellings spellings
	secrets   SecretValues

	predict     Predict
	predictions map[[2]*render.Source][]*prediction
}

// NewComparison returns a Comparison whose diffs mask those values.
func NewComparison(secrets SecretValues, predict Predict) *Comparison {
	return &Comparison{
		byKey: map[editKey]*edit{}, diffOf: map[[2][sha256.Size]byte]string{}, spellings: spellings{}, secrets: secrets,
		predict: predict, predictions: map[[2]*render.Source][]*prediction{},
	}
}

// editKey is equal for changes that differ at most in the values that are filled in.
type editKey struct {
	sources [2]*render.Source
	outline string
}

// edit has the clusters of one editKey, and up to one more than maxVariants of the ways in which it comes out.
type edit struct {
	clusters []string
	variants []*Group
}

// Add takes in the changes of one cluster. old is the same pointer unless the Cluster itself was edited, and nil if it is new.
func (c *Comparison) Add(old, cluster *fleetv1.Cluster, changes []ReleaseChange) {
	for _, change := range changes {
		outline := fmt.Append(nil, change.Release, "\n", change.Held, change.Notes)
		for _, object := range change.Objects {
			outline = fmt.Append(outline, object.Action, object.positions)
		}
		if old != nil && old != cluster { // Its values are what is to be shown.
			outline = fmt.Append(outline, change.contents)
		}
		key := editKey{change.sources, string(outline)}
		if c.byKey[key] == nil {
			c.byKey[key] = &edit{}
			c.edits = append(c.edits, c.byKey[key])
		}
		e := c.byKey[key]
		e.clusters = append(e.clusters, cluster.Name)
		if at := slices.IndexFunc(e.variants, func(variant *Group) bool { return sameObjects(variant.Objects, change.Objects) }); at >= 0 {
			e.variants[at].Clusters = append(e.variants[at].Clusters, cluster.Name)
		} else if len(e.variants) <= maxVariants {
			e.variants = append(e.variants, &Group{Clusters: []string{cluster.Name}, ReleaseChange: change, example: [2]*fleetv1.Cluster{old, cluster}})
		}
	}
}

func (c ObjectChange) hashes() [2][sha256.Size]byte {
	return [2][sha256.Size]byte{c.versions[0].JSONHash, c.versions[1].JSONHash}
}

func sameObjects(a, b []ObjectChange) bool {
	return slices.EqualFunc(a, b, func(x, y ObjectChange) bool { return x.hashes() == y.hashes() })
}

// Groups returns the changes with their diffs, by release and with the most clusters first.
func (c *Comparison) Groups() ([]Group, error) {
	groups, byText := []Group{}, map[string]int{}
	for _, e := range c.edits {
		variants, err := c.variantsToShow(e)
		if err != nil {
			return nil, err
		}
		for _, variant := range variants {
			text := variant.Release + variant.text(func(string) bool { return true })
			if at, seen := byText[text]; seen {
				groups[at].Clusters = append(groups[at].Clusters, variant.Clusters...)
			} else {
				byText[text], groups = len(groups), append(groups, *variant)
			}
		}
	}
	for _, group := range groups {
		slices.Sort(group.Clusters)
	}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.Release, b.Release), cmp.Compare(len(b.Clusters), len(a.Clusters)), cmp.Compare(a.Clusters[0], b.Clusters[0]))
	})
	return groups, nil
}

// variantsToShow returns each way in which an edit comes out. If there are many, or they differ only in the lines around the change,
// it returns the edit as it is written.
func (c *Comparison) variantsToShow(e *edit) ([]*Group, error) {
	changedLines := map[string]bool{}
	for _, variant := range e.variants {
		for i := range variant.Objects {
			if err := c.fillDiff(&variant.Objects[i], variant.example); err != nil {
				return nil, err
			}
		}
		changedLines[variant.text(func(line string) bool { return line[0] == '+' || line[0] == '-' })] = true
	}
	if len(e.variants) == 1 || len(e.variants) <= maxVariants && len(changedLines) > 1 && !e.variants[0].underHelm {
		return e.variants, nil
	}
	group := &Group{Clusters: e.clusters, ReleaseChange: e.variants[0].ReleaseChange, Placeholders: true}
	for i, example := range group.Objects {
		written := example
		for side, source := range group.sources {
			// A copy of a Secret comes after the Source's objects, and has no written form.
			if at := example.positions[side]; at >= 0 && at < len(source.Objects) {
				if written.versions[side] = source.Objects[at]; written.secret == nil {
					written.Object = source.Objects[at].String()
				}
			}
		}
		if err := c.fillDiff(&written, e.variants[0].example); err != nil {
			return nil, err
		}
		// If the text is as it was, as when substitution is switched on, the first cluster's diff stands for all.
		if written.Diff != "" || written.Action == Kept {
			group.Objects[i] = written
		}
	}
	return []*Group{group}, nil
}

func (c *Comparison) fillDiff(change *ObjectChange, cluster [2]*fleetv1.Cluster) (err error) {
	if change.Action == Kept {
		return nil
	}
	diff, known := c.diffOf[change.hashes()]
	if !known {
		diff, err = change.unifiedDiff(c.secrets, cluster)
		c.diffOf[change.hashes()] = diff
	}
	change.Diff = diff
	return err
}

// text returns the group's lines, and those lines of its diffs that include accepts.
func (g *Group) text(include func(line string) bool) string {
	var text strings.Builder
	text.WriteString(strings.Join(g.Lines(), "\n"))
	for _, object := range g.Objects {
		for line := range strings.Lines(object.Diff) {
			if include(line) {
				text.WriteString(line)
			}
		}
	}
	return text.String()
}
