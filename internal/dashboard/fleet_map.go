package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// mapGroup is the cells of the clusters with one value of a label. Shades has, for each of Names, its position in the legend.
type mapGroup struct {
	Title  string   `json:"title"`
	Names  []string `json:"names"`
	Shades []int    `json:"shades"`
}

type shade struct {
	Title string `json:"title"`
	// State is set on a map of states, and Revision on one of revisions. That is 0 for clusters that run none.
	State    view.State `json:"state,omitempty"`
	Revision int32      `json:"revision,omitempty"`
	Count    int        `json:"count"`
}

type cell struct {
	cluster *fleetv1.Cluster
	state   view.State
}

// shadeFor returns what a cell shows: its state or, if a release is named, the revision of that which the cluster runs.
func (c cell) shadeFor(release string) shade {
	if release == "" {
		return shade{Title: string(c.state), State: c.state}
	}
	status := view.ReleaseOf(c.cluster, release)
	switch from := cmp.Or(status.RunningFrom, status.SyncedObject); {
	case status.Name == "":
		return shade{Title: "Does not get it"}
	case status.Running == 0:
		return shade{Title: "No revision yet"}
	case from != release:
		return shade{Title: fmt.Sprintf("Revision %d of %s", status.Running, from), Revision: status.Running}
	}
	return shade{Title: fmt.Sprint("Revision ", status.Running), Revision: status.Running}
}

// drawMap groups the cells by a label, which may be empty.
func (v *fleetView) drawMap(cells []cell, label, release string) {
	counts, shades := map[shade]int{}, make([]shade, len(cells))
	for i, c := range cells {
		shades[i] = c.shadeFor(release)
		counts[shades[i]]++
	}
	states, position := view.DetailedStates(), map[shade]int{}
	v.Legend = []shade{}
	for i, s := range slices.SortedFunc(maps.Keys(counts), func(a, b shade) int {
		return cmp.Or(slices.Index(states, a.State)-slices.Index(states, b.State), cmp.Compare(b.Revision, a.Revision), cmp.Compare(a.Title, b.Title))
	}) {
		position[s] = i
		s.Count = counts[s]
		v.Legend = append(v.Legend, s)
	}

	groups := map[string]*mapGroup{}
	for i, c := range cells {
		value := c.cluster.Labels[label]
		if groups[value] == nil {
			if groups[value] = (&mapGroup{Title: value}); value == "" && label != "" {
				groups[value].Title = "no " + label
			}
		}
		groups[value].Names, groups[value].Shades = append(groups[value].Names, c.cluster.Name), append(groups[value].Shades, position[shades[i]])
	}
	v.Groups = []mapGroup{}
	for _, value := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Compare(cmp.Or(a, "~"), cmp.Or(b, "~")) }) {
		v.Groups = append(v.Groups, *groups[value])
	}
}
