package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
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
	// Reason is that of its rollout, or why it has none.
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

func rowOf(so *fleetv1.SyncedObject) releaseRow {
	row := releaseRow{
		Name: so.Name, Release: so.ReleaseName(), Selects: view.DescribeTarget(&so.Spec), Chart: so.Annotations[fleetv1.ChartAnnotation],
		Counts: so.Status.Clusters, Reason: "Pending", Message: view.SyncedObjectMessage(so),
	}
	if current, err := view.RolloutOf(so); err == nil {
		row.Revision, row.Reason = current.Revision, current.Reason
	} else if so.DeletionTimestamp != nil {
		row.Reason = "Deleting"
	}
	if attention, shown := view.AttentionOf(so); shown {
		row.Reason, row.Message = attention.Reason, attention.Message
	}
	return row
}

func (s *server) releasesPage(r request) (*releasesView, error) {
	if r.fleet.objects.loading() {
		return nil, errLoading
	}
	v := &releasesView{Releases: []releaseRow{}}
	const maxListed = 200
	objects, search := r.fleet.objects.List(), strings.ToLower(strings.TrimSpace(r.query.Get("q")))
	for i := range objects {
		if so := &objects[i]; !strings.Contains(so.Name+" "+so.Spec.Release, search) {
			continue
		} else if len(v.Releases) == maxListed {
			v.More++
		} else {
			v.Releases = append(v.Releases, rowOf(so))
		}
	}
	return v, nil
}

type releaseView struct {
	releaseRow
	Stable   int32      `json:"stable,omitempty"`
	Strategy string     `json:"strategy,omitempty"`
	Stages   []stageRow `json:"stages"`
	// Windows is nil if the strategy has no window or freeze.
	Windows *windows    `json:"windows,omitempty"`
	Waits   []view.Wait `json:"waits"`
	Causes  []causeRow  `json:"causes"`
	// History is newest first.
	History []revisionRow `json:"history"`
	// Actions has an entry for each verb: an empty one if it can be carried out, and otherwise why not.
	Actions map[string]string `json:"actions"`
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
	so := r.fleet.objects.Get(r.fleet.namespace, r.PathValue("name"))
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
	v := &releaseView{releaseRow: rowOf(so), Stages: []stageRow{}, Waits: []view.Wait{}, History: []revisionRow{}, Actions: map[string]string{}}
	v.addHistory(so, r.fleet.revisions.List(), clusters)
	clusters = slices.DeleteFunc(clusters, func(cluster fleetv1.Cluster) bool {
		return !slices.ContainsFunc(cluster.Status.Delivery.Releases, func(release fleetv1.ReleaseStatus) bool { return release.SyncedObject == so.Name })
	})
	summary := view.NewSummary()
	for i := range clusters {
		summary.Add(clusters[i].Name, &clusters[i], time.Now())
	}
	summary.Sort()
	v.Causes = causeRows(slices.DeleteFunc(summary.Causes, func(cause view.Cause) bool { return cause.Release != v.Release }))

	current, whyNone := view.RolloutOf(so)
	for _, request := range []view.Request{view.Approve, view.Promote, view.Abort} {
		err := whyNone
		if err == nil {
			_, err = request.Effect(so, current)
		}
		v.Actions[request.Verb] = textOf(err)
	}
	if whyNone != nil {
		return v, nil
	}
	var strategy *rollout.Strategy
	if object := r.fleet.strategies.Get(so.Namespace, cmp.Or(current.Strategy, so.Spec.RolloutStrategy, fleetv1.DefaultRolloutStrategy)); object != nil {
		strategy = rollout.Parse(object)
		v.Windows = windowsOf(strategy, clusters)
	}
	v.addStages(current, strategy)
	v.Waits = view.HoldupsOf(so.Name, current.Revision, clusters).Waits
	v.Waits = v.Waits[:min(len(v.Waits), maxRows)]
	return v, nil
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (v *releaseView) addHistory(so *fleetv1.SyncedObject, all []fleetv1.SyncedObjectRevision, clusters []fleetv1.Cluster) {
	revisions, hash := view.RevisionsOf(so, all), revision.Hash(&so.Spec)
	for _, past := range slices.Backward(revisions.Summaries(clusters)) {
		v.History = append(v.History, revisionRow{RevisionSummary: past, Live: past.Hash == hash})
	}
	_, err := revisions.Previous()
	v.Actions[undo] = textOf(err)
}

func (v *releaseView) addStages(current *view.Rollout, strategy *rollout.Strategy) {
	v.Stable, v.Strategy = current.Stable, current.Strategy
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
