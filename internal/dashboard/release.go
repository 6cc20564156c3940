package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type releasesView struct {
	Releases []releaseRow `json:"releases"`
	// More counts the SyncedObjects that match the search and are not listed.
	More int `json:"more"`
}

// releaseRow is one SyncedObject.
type releaseRow struct {
	Name     string                `json:"name"`
	Release  string                `json:"release"`
	Selects  string                `json:"selects"`
	Chart    string                `json:"chart,omitempty"`
	Counts   fleetv1.ClusterCounts `json:"counts"`
	Revision int32                 `json:"revision,omitempty"`
	// Stable is 0 until a revision has run. RolledBack says that the clusters which count as waiting are to stay as they are.
	Stable     int32 `json:"stable,omitempty"`
	RolledBack bool  `json:"rolledBack"`
	// Reason and Message are its headline.
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// rowOf takes the ramp of the SyncedObject's release, or nil.
func rowOf(so *fleetv1.SyncedObject, ramp *view.Ramp) releaseRow {
	row := releaseRow{
		Name: so.Name, Release: so.ReleaseName(), Selects: view.DescribeTarget(&so.Spec), Chart: revision.ChartOf(so),
		Counts: so.Status.Clusters,
	}
	row.Reason, row.Message = view.HeadlineOf(so, ramp)
	if current, err := view.RolloutOf(so); err == nil {
		row.Revision, row.Stable, row.RolledBack = current.Revision, current.Stable, current.Phase == fleetv1.RolloutRolledBack
	}
	return row
}

func (s *server) releasesPage(r request) (*releasesView, error) {
	clusters, objects, err := r.fleet.read()
	if err != nil {
		return nil, err
	}
	ramps := map[string]*view.Ramp{}
	for _, ramp := range view.RampsOf(clusters) {
		ramps[ramp.Release] = &ramp
	}
	v := &releasesView{Releases: []releaseRow{}}
	const maxListed = 200
	search := strings.ToLower(strings.TrimSpace(r.query.Get("q")))
	for i := range objects {
		if so := &objects[i]; !strings.Contains(so.Name+" "+so.Spec.Release, search) {
			continue
		} else if len(v.Releases) == maxListed {
			v.More++
		} else {
			v.Releases = append(v.Releases, rowOf(so, ramps[so.ReleaseName()]))
		}
	}
	return v, nil
}

type releaseView struct {
	releaseRow
	// UID tells it from an earlier one of the same name.
	UID      types.UID  `json:"uid"`
	Ramp     *rampRow   `json:"ramp,omitempty"`
	Strategy string     `json:"strategy,omitempty"`
	Stages   []stageRow `json:"stages"`
	// Windows is nil if the strategy has no window or freeze.
	Windows *windows    `json:"windows,omitempty"`
	Waits   []view.Wait `json:"waits"`
	Causes  []causeRow  `json:"causes"`
	// History is newest first.
	History []revisionRow `json:"history"`
	// Requests are newest first. RequestsNotice says why they cannot be read.
	Requests       []describe.Request `json:"requests"`
	RequestsNotice string             `json:"requestsNotice,omitempty"`
	// Actions has an entry for each button.
	Actions map[string]obstacle `json:"actions"`
}

type stageRow struct {
	fleetv1.StageStatus `json:",inline"`
	State               string `json:"state"`
	Current             bool   `json:"current"`
	// Soak is the stage's, such as 1h0m0s. SoakEnds is set while the stage soaks.
	Soak     string    `json:"soak,omitempty"`
	SoakEnds time.Time `json:"soakEnds,omitzero"`
}

// windows counts the release's clusters that may change now, and those that may not. Next is when the first of the latter may.
type windows struct {
	Open   int       `json:"open"`
	Closed int       `json:"closed"`
	Next   time.Time `json:"next,omitzero"`
}

type revisionRow struct {
	view.RevisionSummary
	// Live says that the spec has this content now.
	Live bool `json:"live"`
}

// syncedObject returns the one that the path names, which must not be changed.
func (r request) syncedObject() (*fleetv1.SyncedObject, error) {
	if r.fleet.objects.loading() {
		return nil, errLoading
	}
	so := r.fleet.objects.Get(r.PathValue("name"))
	if so == nil {
		return nil, r.notFound(fleetv1.SyncedObjectKind, r.fleet.objects.notice())
	}
	return so, nil
}

func (r request) notFound(kind, notice string) error {
	if notice != "" {
		return userError{http.StatusForbidden, fmt.Sprintf("The %s %s cannot be read.", kind, r.PathValue("name"))}
	}
	return userError{http.StatusNotFound, fmt.Sprintf("There is no %s %s in the namespace %s.", kind, r.PathValue("name"), r.fleet.namespace)}
}

func (s *server) releasePage(r request) (*releaseView, error) {
	so, err := r.syncedObject()
	if err != nil {
		return nil, err
	}
	clusters, _, err := r.fleet.read()
	if err != nil {
		return nil, err
	}
	ramp, revisions := view.RampOf(so.ReleaseName(), clusters), view.RevisionsOf(so, r.fleet.revisions.List())
	v := &releaseView{
		releaseRow: rowOf(so, ramp), UID: so.UID, Stages: []stageRow{}, Waits: []view.Wait{}, History: []revisionRow{},
		Causes: causeRows(view.ReleaseCauses(so, clusters)), Actions: s.actionsOf(r, so, revisions, clusters),
		Requests: describe.Requests(view.RequestsOf(so, r.fleet.requests.List())), RequestsNotice: r.fleet.requests.notice(),
	}
	slices.Reverse(v.Requests)
	if ramp != nil {
		v.Ramp = new(s.rampRowOf(r, *ramp, clusters))
	}
	v.addHistory(revisions, clusters)
	if current, err := view.RolloutOf(so); err == nil {
		v.addRollout(current, r.fleet.strategies.Get(cmp.Or(current.Strategy, view.StrategyName(so))), clusters)
	}
	return v, nil
}

// addRollout takes the rollout's strategy, or nil.
func (v *releaseView) addRollout(current *view.Rollout, object *fleetv1.RolloutStrategy, clusters []fleetv1.Cluster) {
	clusters = slices.DeleteFunc(clusters, func(cluster fleetv1.Cluster) bool {
		return view.ReleaseOf(&cluster, v.Release).SyncedObject != v.Name
	})
	var strategy *rollout.Strategy
	if object != nil {
		strategy = rollout.Parse(object)
		v.Windows = windowsOf(strategy, clusters)
	}
	v.addStages(current, strategy)
	v.Waits = view.HoldupsOf(v.Name, current.Revision, clusters).Waits
	v.Waits = v.Waits[:min(len(v.Waits), maxRows)]
}

func (v *releaseView) addHistory(revisions view.Revisions, clusters []fleetv1.Cluster) {
	hash := revision.Hash(revisions.SyncedObject.Resolved())
	for _, past := range slices.Backward(revisions.Summaries(clusters)) {
		v.History = append(v.History, revisionRow{RevisionSummary: past, Live: past.Hash == hash})
	}
}

func (v *releaseView) addStages(current *view.Rollout, strategy *rollout.Strategy) {
	v.Strategy = current.Strategy
	for _, stage := range current.Stages {
		row := stageRow{StageStatus: stage, State: current.StageState(stage, strategy), Current: stage.Name == current.Stage && !current.Complete()}
		for i := 0; strategy != nil && i < len(strategy.Stages); i++ {
			if spec := strategy.Stages[i]; spec.Name == stage.Name && spec.Soak > 0 {
				if row.Soak = spec.Soak.String(); stage.SoakStartedAt != nil && stage.PassedAt == nil {
					row.SoakEnds = stage.SoakStartedAt.Add(spec.Soak)
				}
			}
		}
		v.Stages = append(v.Stages, row)
	}
}

func windowsOf(strategy *rollout.Strategy, clusters []fleetv1.Cluster) *windows {
	if strategy.Err != nil || !strategy.HasWindows() {
		return nil
	}
	w, now := &windows{}, time.Now()
	for i := range clusters {
		opening, err := strategy.OpeningAt(&clusters[i], now)
		if err == nil && opening.WhyClosed == "" {
			w.Open++
		} else if w.Closed++; !opening.Until.IsZero() && (w.Next.IsZero() || opening.Until.Before(w.Next)) {
			w.Next = opening.Until
		}
	}
	return w
}
