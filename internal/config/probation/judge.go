package probation

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
)

const (
	// CheckInterval is how often the fleet is compared with the baseline during a probation.
	CheckInterval = 500 * time.Millisecond
	// minObservation is how long the controllers must have run with an edit before it passes, even if its deadline came while no leader ran.
	minObservation = 10 * time.Second
)

// Edit is a valid configuration file, together with what it replaces.
type Edit struct {
	// File is the digest of its text, and Config is what it puts in force.
	File   string
	Config *configuration
	// LastGood is nil if there is no last good configuration, as at the first start of a release.
	LastGood *configuration
	// RunningSince is when this process's controllers began to run with Config. It is zero if they do not.
	RunningSince time.Time
}

// Ruling tells a replica how to treat an Edit. It is zero for an edit that has no probation.
type Ruling struct {
	Record
	// ReturnTo is the configuration before the edit. It is nil unless the verdict is Pending or Undone.
	ReturnTo *configuration
}

// Fleet reads the Clusters with a watch of its own, because an edit may have taken them out of the controllers' caches.
type Fleet interface {
	// Watch starts to watch the Clusters in cfg's namespaces, unless it does so already. It does not wait for them. A nil cfg ends the watch.
	Watch(ctx context.Context, cfg *configuration)
	// Clusters waits until the watched Clusters are loaded, and returns them. They must be neither changed nor kept.
	// They need only their names, their watch-filter label, their deletion time and their HealthConditions.
	// Their status lists no releases but the generated ones.
	Clusters(ctx context.Context) (iter.Seq[*fleetv1.Cluster], error)
}

// Judge decides whether edits stay in force. It is not safe for concurrent use.
type Judge struct {
	// Client must not read from a cache.
	Client    client.Client
	Namespace string
	Loader    config.Loader
	Fleet     Fleet
	Now       func() time.Time
	// StoppedRamps is the rule by which the commands and the dashboard call a release's ramp stopped, which is in a layer above.
	StoppedRamps func(iter.Seq[*fleetv1.Cluster]) sets.Set[types.NamespacedName]

	// last is the result of the last call of Rule, whichever file it is about.
	last Ruling
	// stopSeen is since when the statuses have shown a ramp that the edit has stopped. It is zero while they show none.
	stopSeen time.Time
}

// Follow returns the leader's ruling on a file, and changes nothing. It is for a replica that does not lead.
func (j *Judge) Follow(ctx context.Context, file string) (Ruling, error) {
	stored, err := j.read(ctx)
	if err != nil || stored.acceptedFile == file {
		return Ruling{}, err
	}
	return stored.about(file), nil
}

// about returns the ruling if it applies to the file, and otherwise the zero Ruling.
func (r Ruling) about(file string) Ruling {
	if r.File != file || r.Verdict == configstatus.Closed {
		return Ruling{}
	}
	if r.baseline = nil; !r.isOpen() {
		r.ReturnTo = nil
	}
	return r
}

// Rule begins, continues or ends the probation of an edit, and stores the result. The leader calls it before it puts the edit in force,
// when the stored record or the accepted text changes, and when Due returns true.
func (j *Judge) Rule(ctx context.Context, edit Edit) (Ruling, error) {
	stored, err := j.read(ctx)
	if err != nil {
		return Ruling{}, err
	}
	current := stored
	if stored.Verdict == "" && j.last.isOpen() {
		current.Ruling = j.last // The record was deleted or damaged, which must not put an undone edit back in force.
	}
	next, err := j.advance(ctx, current, edit)
	if err != nil {
		return Ruling{}, err
	}
	if next.differsFrom(stored.Record) {
		if err := j.write(ctx, stored.configMap, next.Record); err != nil {
			return Ruling{}, err
		}
	}
	j.last = next

	// While probation is on, the watch stays open between edits, so that the next one does not wait for a list of the whole fleet.
	switch {
	case next.isOpen():
		j.Fleet.Watch(ctx, next.ReturnTo)
	case edit.Config.Reload.Probation.Duration > 0:
		j.Fleet.Watch(ctx, edit.Config)
	default:
		j.Fleet.Watch(ctx, nil)
	}
	return next.about(edit.File), nil
}

// advance returns what the stored ruling should become.
func (j *Judge) advance(ctx context.Context, stored storedState, edit Edit) (Ruling, error) {
	hash, sameFile, accepted := impact.ClusterHash(edit.Config), stored.File == edit.File, stored.acceptedFile == edit.File
	if sameFile && (stored.Verdict == configstatus.Undone && !accepted || stored.Verdict == configstatus.Passed && stored.Hash == hash) {
		return stored.Ruling, nil
	}

	before, continued := edit.LastGood, stored.isContinuedBy(edit)
	if continued {
		before = stored.ReturnTo
	}
	stillPending := continued && stored.Verdict == configstatus.Pending
	settings := stored.Settings
	if before != nil && !stillPending {
		settings = impact.ProbationSettings(before, edit.Config)
	}
	if accepted || before == nil || impact.ClusterHash(before) == hash || settings.Probation.Duration == 0 {
		return stored.closed(edit), nil
	}

	j.Fleet.Watch(ctx, before)
	clusters, err := j.Fleet.Clusters(ctx)
	if err != nil {
		return Ruling{}, fmt.Errorf("reading the Clusters: %w", err)
	}
	next := stored.Ruling
	if !stillPending || stored.Hash != hash {
		healthy := newBaseline(before, clusters, stored.recentlyUndone(j.Now()))
		if stillPending {
			healthy = stored.baseline.extendedBy(healthy)
		}
		if len(healthy) == 0 { // There is nothing to harm, as on a new hub.
			return stored.closed(edit), nil
		}
		if next, err = j.begin(before, edit.Config, settings, healthy); err != nil {
			return Ruling{}, err
		}
	} else if next.baseline == nil {
		next.baseline = newBaseline(before, clusters, nil)
	}
	next.File, next.Changed = edit.File, config.Paths(config.Diff(before, edit.Config))
	next.Verdict, next.Harm = j.verdict(next, edit, clusters)
	return next, nil
}

// closed returns what the stored ruling becomes for an edit that has no probation.
func (s storedState) closed(edit Edit) Ruling {
	// A new leader's file can be behind the ConfigMap. The stored ruling is then about the file that is yet to arrive.
	fileIsBehind := s.File != edit.File && s.File == s.latestFile
	if s.Verdict != "" && !fileIsBehind {
		s.Verdict = configstatus.Closed
	}
	return s.Ruling
}

// isContinuedBy reports whether an edit is judged against the same earlier configuration as this ruling.
func (r Ruling) isContinuedBy(edit Edit) bool {
	switch {
	case !r.isOpen():
		return false
	case r.File == edit.File:
		return true
	case edit.LastGood != nil:
		return r.Verdict == configstatus.Pending
	}
	// An upgrade rewrites the file, and the new release has no last good configuration yet. That must not let the edit escape.
	return slices.ContainsFunc(config.Diff(r.ReturnTo, edit.Config), func(change config.Change) bool { return slices.Contains(r.Changed, change.Path) })
}

// recentlyUndone returns the baseline of an edit that was undone so recently that the fleet may still be recovering, or nil.
func (r Record) recentlyUndone(now time.Time) baseline {
	if r.Verdict != configstatus.Undone || now.After(r.Deadline.Add(r.Settings.Probation.Duration)) {
		return nil
	}
	return r.baseline
}

// begin returns a probation that starts now.
func (j *Judge) begin(before, after *configuration, settings configv1.Reload, healthy baseline) (Ruling, error) {
	text, err := j.Loader.Marshal(before)
	if err != nil {
		return Ruling{}, fmt.Errorf("encoding the configuration before the edit: %w", err)
	}
	record := Record{Hash: impact.ClusterHash(after), Settings: settings, Began: j.Now().UTC(), Before: string(text), baseline: healthy}
	j.stopSeen = time.Time{}
	ruling := Ruling{Record: record, ReturnTo: before}
	ruling.Deadline = j.Now().Add(max(settings.Probation.Duration, ruling.observation(after))).UTC()
	return ruling, nil
}

// observation is how long the controllers must have run with the edit before it passes.
func (r Ruling) observation(after *configuration) time.Duration {
	least := min(minObservation, r.Settings.Probation.Duration)
	if impact.CanBreakTheLink(r.ReturnTo, after) && r.baseline.hasConnectedCluster() {
		return max(least, r.silence())
	}
	return least
}

// silence is how long it takes until a cluster that says nothing counts as disconnected, and its status says so.
func (r Ruling) silence() time.Duration { return r.ReturnTo.Delivery.DisconnectAfter() * 5 / 4 }

func (j *Judge) verdict(ruling Ruling, edit Edit, clusters iter.Seq[*fleetv1.Cluster]) (configstatus.Verdict, Harm) {
	c := comparison{ruling.baseline, ruling.ReturnTo, edit.Config, j.hasEnded(ruling, edit, clusters)}
	stoppedRamps := j.StoppedRamps(clusters)
	ramps := c.ramps(clusters, stoppedRamps, ruling.Began)
	if c.final && slices.ContainsFunc(ramps, (*ramp).awaitsFirstResult) {
		c.final = false
		ramps = c.ramps(clusters, stoppedRamps, ruling.Began)
	}
	switch stopped := slices.IndexFunc(ramps, (*ramp).stoppedByEdit); {
	case stopped < 0:
		j.stopSeen = time.Time{}
	case j.stopSeen.IsZero():
		j.stopSeen = j.Now()
	case j.Now().Sub(j.stopSeen) >= stopSettleTime:
		return configstatus.Undone, ramps[stopped].harm
	}
	for _, harm := range c.harms(clusters) {
		if harm.exceeds(ruling.Settings) {
			return configstatus.Undone, harm
		}
	}
	if c.final && j.stopSeen.IsZero() {
		return configstatus.Passed, Harm{}
	}
	return configstatus.Pending, Harm{}
}

// hasEnded reports whether any harm has had the time to show. A cluster that polls rarely gets more time to report, but not for ever.
func (j *Judge) hasEnded(ruling Ruling, edit Edit, clusters iter.Seq[*fleetv1.Cluster]) bool {
	now := j.Now()
	if now.Before(ruling.Deadline) || edit.RunningSince.IsZero() {
		return false
	}
	running := now.Sub(edit.RunningSince)
	return running >= ruling.observation(edit.Config) && (running >= ruling.silence() || !awaitsAReport(clusters))
}

// Due reports whether Rule would now end the probation. It makes no request, so it can be called every CheckInterval.
func (j *Judge) Due(ctx context.Context, edit Edit) bool {
	if j.last.Verdict != configstatus.Pending {
		return false
	}
	clusters, err := j.Fleet.Clusters(ctx)
	if err != nil {
		return true // Rule reports the error.
	}
	verdict, _ := j.verdict(j.last, edit, clusters)
	return verdict != configstatus.Pending
}
