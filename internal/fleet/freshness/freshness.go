// Package freshness says whether a manager still keeps the statuses up to date. A status cannot say that itself, because
// nothing is written at rest. The evidence is the manager's Lease, and the configuration that it has in force.
package freshness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Reason says why statuses are stale.
type Reason string

// The reasons.
const (
	// ManagerDown means that no replica holds the manager's Lease and renews it.
	ManagerDown Reason = "ManagerDown"
	// ManagerStarting means that the leader has not started its controllers.
	ManagerStarting Reason = "ManagerStarting"
	// ControllerDisabled means that a controller that writes the statuses is switched off.
	ControllerDisabled Reason = "ControllerDisabled"
	// NotWatched means that cache.namespaces or cache.watchFilter leaves Clusters out.
	NotWatched Reason = "NotWatched"
	// SeveralManagers means that two managers watch one namespace.
	SeveralManagers Reason = "SeveralManagers"
)

// Staleness is one cause of statuses that are not kept up to date.
type Staleness struct {
	Reason Reason `json:"reason"`
	// Manager is the namespace of the manager that it is about, if it is about one.
	Manager string `json:"manager,omitempty"`
	// Since is zero if the hub has no record of when it began.
	Since   metav1.Time `json:"since,omitzero"`
	Message string      `json:"message"`
}

func (s Staleness) String() string {
	if s.Since.IsZero() {
		return "the status is stale: " + s.Message
	}
	return fmt.Sprintf("the status is stale since %s: %s", s.Since.UTC().Format(time.RFC3339), s.Message)
}

// Report is the result of a check. It is empty if the statuses are known to be kept up to date.
type Report struct {
	Stale []Staleness `json:"stale,omitempty"`
	// Unchecked says why it is not known whether they are.
	Unchecked string `json:"unchecked,omitempty"`
}

// Warnings returns a sentence for each finding.
func (r Report) Warnings() (warnings []string) {
	for _, stale := range r.Stale {
		warnings = append(warnings, stale.String())
	}
	if r.Unchecked != "" {
		warnings = append(warnings, "it is not known whether the status is current: "+r.Unchecked)
	}
	return warnings
}

func (r *Report) add(other Report) {
	r.Unchecked = cmp.Or(r.Unchecked, other.Unchecked)
	for _, stale := range other.Stale {
		if !slices.ContainsFunc(r.Stale, func(known Staleness) bool { return known.Message == stale.Message }) {
			r.Stale = append(r.Stale, stale)
		}
	}
}

func stale(reason Reason, manager string, since time.Time, format string, args ...any) Report {
	message := fmt.Sprintf(format, args...)
	return Report{Stale: []Staleness{{Reason: reason, Manager: manager, Since: metav1.NewTime(since), Message: message}}}
}

// Fleet checks the statuses of some Clusters, and of the SyncedObjects in their namespaces and in the named ones.
// It never fails: what keeps it from checking is part of the report.
func (c *Checker) Fleet(ctx context.Context, clusters []fleetv1.Cluster, namespaces ...string) Report {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	managers, all, err := c.Managers(ctx)
	if err != nil {
		return Report{Unchecked: err.Error()}
	}

	// For each namespace, this has the name of one Cluster for each value of the watch-filter label.
	examples := map[string]map[string]string{}
	for _, namespace := range namespaces {
		examples[namespace] = map[string]string{}
	}
	delete(examples, metav1.NamespaceAll)
	for i := range clusters {
		cluster := &clusters[i]
		if examples[cluster.Namespace] == nil {
			examples[cluster.Namespace] = map[string]string{}
		}
		// A Cluster that no manager has ever looked at has no status that could be stale.
		if len(cluster.Status.Conditions) > 0 {
			byLabel, label := examples[cluster.Namespace], cluster.Labels[fleetv1.WatchFilterLabel]
			byLabel[label] = min(cmp.Or(byLabel[label], cluster.Name), cluster.Name)
		}
	}

	check := fleetCheck{Checker: c, managers: managers, all: all, reports: map[string]Report{}}
	var report Report
	for _, namespace := range slices.Sorted(maps.Keys(examples)) {
		report.add(check.namespace(ctx, namespace, examples[namespace]))
	}
	return report
}

// fleetCheck is one run of [Checker.Fleet].
type fleetCheck struct {
	*Checker
	// managers are those that the user may see, and all says that there are no others.
	managers []Manager
	all      bool
	// reports has the results of manager, by each manager's namespace.
	reports map[string]Report
}

func (c fleetCheck) namespace(ctx context.Context, namespace string, examples map[string]string) Report {
	watchesNamespace := func(config *configuration) bool { return watches(config, namespace) }
	working, report := c.working(ctx, watchesNamespace,
		fmt.Sprintf("no manager watches namespace %s: add it to a manager's cache.namespaces", namespace))
	if len(working) == 0 {
		return report
	}
	if len(working) > 1 {
		report.add(stale(SeveralManagers, "", time.Time{}, "the managers in %s and %s both watch namespace %s, "+
			"and a SyncedObject's status follows only one of them: give each its own cache.namespaces", working[0], working[1], namespace))
	}
	for _, label := range slices.Sorted(maps.Keys(examples)) {
		watchesClusters := func(config *configuration) bool {
			return watchesNamespace(config) && (config.Cache.WatchFilter == "" || config.Cache.WatchFilter == label)
		}
		_, filtered := c.working(ctx, watchesClusters, fmt.Sprintf("cache.watchFilter leaves out Clusters such as %s/%s: "+
			"change it, or their label %s", namespace, examples[label], fleetv1.WatchFilterLabel))
		report.add(filtered)
	}
	return report
}

// working returns the namespaces of the managers that are responsible for something, and not known to have stopped working.
// If there is none, the report says why, with the message unwatched if no manager is responsible.
func (c fleetCheck) working(ctx context.Context, responsible func(*configuration) bool, unwatched string) ([]string, Report) {
	var working []string
	var ofWorking, ofOthers Report
	for _, m := range c.managers {
		if !responsible(m.Config) {
			continue
		}
		if report := c.manager(ctx, m); len(report.Stale) > 0 {
			ofOthers.add(report)
		} else {
			working = append(working, m.Namespace)
			ofWorking.add(report)
		}
	}
	switch {
	case len(working) > 0:
		return working, ofWorking
	case len(ofOthers.Stale) > 0:
		return nil, ofOthers
	case !c.all:
		return nil, Report{Unchecked: mayNotFindManagers}
	}
	var since time.Time
	for _, m := range c.managers {
		if ended := c.endOf(ctx, m, responsible); ended.After(since) {
			since = ended
		}
	}
	return nil, stale(NotWatched, "", since, "%s", unwatched)
}

// manager says whether a manager runs the controllers that write the statuses.
func (c fleetCheck) manager(ctx context.Context, m Manager) Report {
	if report, known := c.reports[m.Namespace]; known {
		return report
	}
	report := c.Running(ctx, m)
	for _, controller := range []struct {
		name    string
		enabled func(*configuration) bool
	}{
		{"delivery", func(config *configuration) bool { return config.Controllers.Delivery.Enabled }},
		{"syncedObject", func(config *configuration) bool { return config.Controllers.SyncedObject.Enabled }},
	} {
		if !controller.enabled(m.Config) {
			report.add(stale(ControllerDisabled, m.Namespace, c.endOf(ctx, m, controller.enabled),
				"the manager in %s has its %s controller switched off: set controllers.%[2]s.enabled to true", m.Namespace, controller.name))
		}
	}
	c.reports[m.Namespace] = report
	return report
}

type configuration = configv1.ControllerManagerConfiguration
