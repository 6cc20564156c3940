package ops

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Way is how a change of a release reaches a cluster.
type Way string

// The ways. With the last three, the cluster gets nothing new.
const (
	AtOnce   Way = "AtOnce"
	InStages Way = "Stages"
	ByRamp   Way = "Ramp"
	Held     Way = "Held"
	// Orphaned and Removed say that the release stops selecting the cluster, which keeps or loses its objects.
	Orphaned Way = "Orphaned"
	Removed  Way = "Removed"
)

// Spread is the clusters on which one release would change in one way.
type Spread struct {
	Release string `json:"release"`
	Way     Way    `json:"way"`
	// Strategy names the RolloutStrategy that the change follows, if any.
	Strategy string   `json:"strategy,omitempty"`
	Clusters []string `json:"clusters"`
	// Rounds is about how many a ramp takes for those of them that are connected.
	Rounds int `json:"rounds,omitempty"`
	// MaxConcurrent is how many may change at once, if the strategy limits that. Windows says that each also waits for its window.
	MaxConcurrent int  `json:"maxConcurrent,omitempty"`
	Windows       bool `json:"windows,omitempty"`

	connected int
}

// spreader works out how the changes of a Preview would spread.
type spreader struct {
	planner    *planner
	strategies map[string]*rollout.Strategy
	// objects are the SyncedObjects as they would be, and revised says which of them would get a new revision.
	objects map[string]*fleetv1.SyncedObject
	revised map[string]bool
	spreads []*Spread
}

func newSpreader(p *planner, strategies map[string]*rollout.Strategy) *spreader {
	return &spreader{planner: p, strategies: strategies, objects: byName(p.SyncedObjects), revised: map[string]bool{}}
}

// edit puts an edited SyncedObject in the place of the one on the hub, which is nil if there is none.
func (s *spreader) edit(old, obj *fleetv1.SyncedObject) {
	s.objects[obj.Name], s.revised[obj.Name] = obj, old == nil || Edit{Old: old, New: obj}.ChangesContent()
}

// add takes in the changes between two plans of a cluster. old is nil for a new Cluster.
func (s *spreader) add(old, cluster *fleetv1.Cluster, before, after []plan.Goal, changes []diff.ReleaseChange) {
	goalOf := func(goals []plan.Goal, release string) plan.Goal {
		if at := slices.IndexFunc(goals, func(goal plan.Goal) bool { return goal.Release == release }); at >= 0 {
			return goals[at]
		}
		return plan.Goal{}
	}
	for _, change := range changes {
		was, is := goalOf(before, change.Release), goalOf(after, change.Release)
		way, strategy := s.wayOf(&was, &is)
		s.count(change.Release, way, strategy, cluster)
	}
	// The plans have what Tender has generated so far, which does not follow an edit of the Cluster yet.
	logs := s.objects[goalOf(after, fleetv1.FluentBitRelease).SyncedObject]
	if old != nil && old != cluster && logs != nil && logs.IsGenerated() && !cluster.Spec.Paused {
		if way := s.wayOfFluentBit(old, cluster); way != "" {
			s.count(fleetv1.FluentBitRelease, way, s.strategies[fleetv1.DefaultRolloutStrategy], cluster)
		}
	}
}

func (s *spreader) wayOf(was, is *plan.Goal) (Way, *rollout.Strategy) {
	obj := s.objects[is.SyncedObject]
	switch {
	case obj == nil:
		return Orphaned, nil
	case is.Hold.Holds():
		return Held, nil
	case is.Empty:
		return Removed, nil
	}
	status := cmp.Or(obj.Status.Rollout, &fleetv1.RolloutStatus{Phase: fleetv1.RolloutComplete})
	if s.revised[obj.Name] {
		next, _ := rollout.Current(obj.Status.Rollout, nil, revision.Hash(obj.Resolved()))
		status = &next
	}
	switch strategy := rollout.StrategyFor(obj.Spec.RolloutStrategy, status, s.strategies); {
	case strategy == nil && !obj.IsGenerated():
		return AtOnce, nil
	case strategy != nil && strategy.Err != nil:
		return Held, nil
	case was.SyncedObject == is.SyncedObject && !was.Empty && (!s.revised[obj.Name] || obj.IsGenerated()):
		return ByRamp, strategy
	case status.Phase != fleetv1.RolloutComplete && !obj.IsGenerated():
		return InStages, strategy
	default:
		return AtOnce, strategy
	}
}

// wayOfFluentBit says what an edit of a Cluster does to its Fluent Bit configuration. It is empty if that is nothing, or unknown.
func (s *spreader) wayOfFluentBit(old, cluster *fleetv1.Cluster) Way {
	for _, manager := range s.planner.managers {
		settings, filter := manager.Config.Controllers.Cluster, manager.Config.Cache.WatchFilter
		selector, err := metav1.LabelSelectorAsSelector(&settings.FluentBit.ClusterSelector)
		watched := filter == "" || filter == cluster.Labels[fleetv1.WatchFilterLabel]
		if err != nil || !watched || !settings.Enabled || !settings.FluentBit.Enabled || !selector.Matches(labels.Set(cluster.Labels)) {
			continue
		}
		was, errBefore := fluentbit.Build(old, settings.FluentBit)
		switch is, err := fluentbit.Build(cluster, settings.FluentBit); {
		case err != nil && errBefore == nil:
			return Held
		case err == nil && (errBefore != nil || !was.Equal(is)):
			return ByRamp
		}
	}
	return ""
}

func (s *spreader) count(release string, way Way, strategy *rollout.Strategy, cluster *fleetv1.Cluster) {
	wanted := Spread{Release: release, Way: way}
	if strategy != nil && way != Held {
		wanted.Strategy, wanted.Windows = strategy.Name, strategy.HasWindows()
	}
	at := slices.IndexFunc(s.spreads, func(other *Spread) bool { return compareSpreads(other, &wanted) == 0 })
	if at < 0 {
		at, s.spreads = len(s.spreads), append(s.spreads, &wanted)
	}
	spread := s.spreads[at]
	spread.Clusters = append(spread.Clusters, cluster.Name)
	if view.IsConnected(cluster) {
		spread.connected++
	}
}

func compareSpreads(a, b *Spread) int {
	return cmp.Or(cmp.Compare(a.Release, b.Release), cmp.Compare(a.Way, b.Way), cmp.Compare(a.Strategy, b.Strategy))
}

// result returns the spreads in order of their releases.
func (s *spreader) result() []*Spread {
	for _, spread := range s.spreads {
		strategy, all := s.strategies[spread.Strategy], 0
		for i := range s.planner.Clusters {
			if view.ReleaseOf(&s.planner.Clusters[i], spread.Release).Name != "" {
				all++
			}
		}
		if limit := strategy.MaxConcurrent(max(all, len(spread.Clusters))); limit < len(spread.Clusters) {
			spread.MaxConcurrent = limit
		}
		if spread.Way == ByRamp {
			spread.Rounds = ramp.Rounds(spread.connected, all, strategy)
		}
	}
	slices.SortFunc(s.spreads, compareSpreads)
	return s.spreads
}
