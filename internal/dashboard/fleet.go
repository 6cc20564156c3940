package dashboard

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// A page names this many clusters for each cause, and lists this many causes. The map shows the rest.
const maxNames, maxRows = 6, 20

type fleetView struct {
	// Total counts the namespace's Clusters, and Simulated those of them that are marked so.
	Total     int `json:"total"`
	Simulated int `json:"simulated"`
	// Matched counts the clusters that match the search, and States does so by state. Shown counts those that are on the map.
	Matched int               `json:"matched"`
	States  []view.StateCount `json:"states"`
	Shown   int               `json:"shown"`
	Groups  []mapGroup        `json:"groups"`
	// Legend has the meanings of the cells' shades: states or, on a map of a release, its revisions.
	Legend []shade `json:"legend"`

	Causes     []causeRow       `json:"causes"`
	MoreCauses int              `json:"moreCauses"`
	Drift      []driftRow       `json:"drift"`
	Attention  []view.Attention `json:"attention"`
	Ramps      []rampRow        `json:"ramps"`

	LabelKeys []string `json:"labelKeys"`
	Releases  []string `json:"releases"`
	// OtherNamespaces have Clusters. They are looked up only if this one has none.
	OtherNamespaces []string `json:"otherNamespaces,omitempty"`
}

type causeRow struct {
	view.Cause
	// ID picks these clusters in a URL.
	ID    string `json:"id"`
	Count int    `json:"count"`
}

type driftRow struct {
	view.DriftGroup
	Count int `json:"count"`
}

func (s *server) fleetPage(r request) (*fleetView, error) {
	clusters, objects, err := r.fleet.read()
	if err != nil {
		return nil, err
	}
	v := &fleetView{Total: len(clusters), Drift: []driftRow{}, Attention: []view.Attention{}}
	v.describeChoices(clusters, objects)
	if len(clusters) == 0 {
		v.OtherNamespaces = s.namespacesWithClusters(r)
	}

	matches, causeOf := parseSearch(r.query.Get("q")), r.fleet.objects.Get(r.query.Get("of"))
	var secrets diff.SecretValues
	if r.query.Get("q") != "" {
		secrets = r.fleet.secrets.of(objects) // A search must not tell what a masked value is.
	}
	summary, now := view.NewSummary(), time.Now()
	var shown []cell
	for i := range clusters {
		if cluster := &clusters[i]; matches(secrets.Masked(cluster, nil, "")) {
			state := summary.Add(cluster.Name, cluster, now)
			if wanted := r.query.Get("state"); (wanted == "" || wanted == string(state)) && hasCause(cluster, r.query.Get("cause"), causeOf) {
				shown = append(shown, cell{cluster, state})
			}
		}
	}
	summary.Sort()
	v.Matched = summary.Clusters
	v.States, v.Shown, v.MoreCauses = summary.States, len(shown), max(len(summary.Causes)-maxRows, 0)
	v.drawMap(shown, r.query.Get("group"), r.query.Get("release"))

	v.Causes = causeRows(summary.Causes)
	for _, group := range summary.Drift[:min(len(summary.Drift), maxRows)] {
		row := driftRow{DriftGroup: group, Count: len(group.Clusters)}
		row.Clusters = group.Clusters[:min(row.Count, maxNames)]
		v.Drift = append(v.Drift, row)
	}
	for i := range objects {
		if attention, shown := view.AttentionOf(&objects[i]); shown && len(v.Attention) < maxRows {
			v.Attention = append(v.Attention, attention)
		}
	}
	v.Ramps = []rampRow{}
	ramps := view.RampsOf(clusters)
	for _, ramp := range ramps[:min(len(ramps), maxRows)] {
		v.Ramps = append(v.Ramps, s.rampRowOf(r, ramp, clusters))
	}
	return v, nil
}

// causeRows returns the first of some causes.
func causeRows(causes []view.Cause) []causeRow {
	rows := []causeRow{}
	for _, cause := range causes[:min(len(causes), maxRows)] {
		row := causeRow{Cause: cause, ID: causeID(cause), Count: len(cause.Clusters)}
		row.Clusters = cause.Clusters[:min(row.Count, maxNames)]
		rows = append(rows, row)
	}
	return rows
}

// describeChoices finds what the map can be grouped and coloured by.
func (v *fleetView) describeChoices(clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject) {
	keys, releases := sets.New[string](), sets.New[string]()
	for i := range clusters {
		for key := range clusters[i].Labels {
			keys.Insert(key)
		}
		if clusters[i].Labels[fleetv1.SimulatedLabel] == "true" {
			v.Simulated++
		}
	}
	for i := range objects {
		releases.Insert(objects[i].ReleaseName())
	}
	v.LabelKeys, v.Releases = sets.List(keys), sets.List(releases)
}

// namespacesWithClusters returns nothing if the user may not list Clusters everywhere.
func (s *server) namespacesWithClusters(r request) []string {
	namespaces := sets.New[string]()
	if s.outage() == (outage{}) {
		everywhere, _ := s.Fleet.In(metav1.NamespaceAll).Metadata(r.Context(), fleetv1.ClusterKind)
		for _, cluster := range everywhere {
			namespaces.Insert(cluster.Namespace)
		}
	}
	return sets.List(namespaces.Delete(r.fleet.namespace))
}

func causeID(cause view.Cause) string {
	sum := sha256.Sum256([]byte(cause.Key))
	return hex.EncodeToString(sum[:4])
}

// hasCause is true of every cluster if the ID is empty. With a SyncedObject, the ID is from that one's page.
func hasCause(cluster *fleetv1.Cluster, id string, of *fleetv1.SyncedObject) bool {
	isIt := func(cause view.Cause) bool { return causeID(cause) == id }
	switch {
	case id == "":
		return true
	case of != nil:
		return slices.ContainsFunc(view.ReleaseCausesOf(of, cluster), isIt)
	}
	return slices.ContainsFunc(view.CausesOf(cluster), isIt)
}
