package dashboard

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
	// States counts the clusters that match the search, whatever their state. Shown counts those that are on the map.
	States []view.StateCount `json:"states"`
	Shown  int               `json:"shown"`
	Groups []mapGroup        `json:"groups"`
	// Legend has the meanings of the cells' shades: states or, on a map of a release, its revisions.
	Legend []shade `json:"legend"`

	Causes     []causeRow       `json:"causes"`
	MoreCauses int              `json:"moreCauses"`
	Drift      []driftRow       `json:"drift"`
	Attention  []view.Attention `json:"attention"`

	LabelKeys []string `json:"labelKeys"`
	Releases  []string `json:"releases"`
	// SearchError says why the search cannot be read.
	SearchError string `json:"searchError,omitempty"`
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

	matches, err := parseSearch(r.query.Get("q"))
	if err != nil {
		v.SearchError = err.Error()
	}
	var secrets diff.SecretValues
	if r.query.Get("q") != "" {
		secrets = r.fleet.secrets.of(objects) // A search must not tell what a masked value is.
	}
	summary, now := view.NewSummary(), time.Now()
	var shown []cell
	for i := range clusters {
		if cluster := &clusters[i]; matches(secrets.Masked(cluster, nil, "")) {
			state := summary.Add(cluster.Name, cluster, now)
			if wanted := r.query.Get("state"); (wanted == "" || wanted == string(state)) && hasCause(cluster, r.query.Get("cause")) {
				shown = append(shown, cell{cluster, state})
			}
		}
	}
	summary.Sort()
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
	if s.whyAway() == "" {
		everywhere, _ := s.Fleet.In(metav1.NamespaceAll).Metadata(r.Context(), fleetv1.ClusterKind)
		for _, cluster := range everywhere {
			namespaces.Insert(cluster.Namespace)
		}
	}
	return sets.List(namespaces.Delete(r.fleet.namespace))
}

// parseSearch returns the test for a search. A text with an operator in it is a label selector. Otherwise, each of its words must be in a
// cluster's name, a label or a value. After an error, the test takes every cluster.
func parseSearch(text string) (func(*fleetv1.Cluster) bool, error) {
	if strings.ContainsAny(text, "=!(") {
		selector, err := labels.Parse(text)
		if err != nil {
			return func(*fleetv1.Cluster) bool { return true }, errors.New("that is no label selector: write one such as region=emea,ring!=lab")
		}
		return func(cluster *fleetv1.Cluster) bool { return selector.Matches(labels.Set(cluster.Labels)) }, nil
	}
	words := strings.Fields(strings.ToLower(text))
	return func(cluster *fleetv1.Cluster) bool {
		if len(words) == 0 {
			return true
		}
		texts := slices.AppendSeq(slices.AppendSeq([]string{cluster.Name}, maps.Values(cluster.Labels)), maps.Values(cluster.Spec.Values))
		all := strings.ToLower(strings.Join(texts, "\n"))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	}, nil
}

func causeID(cause view.Cause) string {
	sum := sha256.Sum256([]byte(cause.Key))
	return hex.EncodeToString(sum[:4])
}

// hasCause is true of every cluster if the ID is empty.
func hasCause(cluster *fleetv1.Cluster, id string) bool {
	return id == "" || slices.ContainsFunc(view.CausesOf(cluster), func(cause view.Cause) bool { return causeID(cause) == id })
}
