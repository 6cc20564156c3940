package simulated

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// alert is the spec of an Alert, which selects the events that notification-controller sends.
type alert struct {
	EventSeverity string        `yaml:"eventSeverity"`
	EventSources  []eventSource `yaml:"eventSources"`
	InclusionList []string      `yaml:"inclusionList"`
	ExclusionList []string      `yaml:"exclusionList"`
}

type eventSource struct {
	Kind, Name  string
	MatchLabels map[string]flux.Role `yaml:"matchLabels"`
}

// joinAlert is the one that the join has created.
var joinAlert = alert{EventSources: []eventSource{
	{"Kustomization", "*", map[string]flux.Role{flux.RoleLabel: flux.RoleIndex}},
	{"Kustomization", "*", map[string]flux.Role{flux.RoleLabel: flux.RoleRelease}},
}}

// Sends returns how many Alerts select an event. Each of them sends it.
func (f *Flux) Sends(event *state.Event) (times int) {
	role := f.roleOf(event.InvolvedObject.Kind, event.InvolvedObject.Name)
	for _, a := range append([]*alert{&joinAlert}, f.alerts...) {
		if a.selects(event, role) {
			times++
		}
	}
	return times
}

func (f *Flux) roleOf(kind, name string) flux.Role {
	if object := f.indexObjects[kind+"/"+flux.Namespace+"/"+name]; object.entry != nil && object.role() != "" {
		return object.role()
	}
	if strings.HasPrefix(name, flux.ReleasePrefix) {
		return ""
	}
	return flux.RoleIndex
}

func (a *alert) selects(event *state.Event, role flux.Role) bool {
	about := event.InvolvedObject
	isSource := func(source eventSource) bool {
		return source.Kind == about.Kind && (source.Name == about.Name || source.Name == "*" && source.MatchLabels[flux.RoleLabel] == role)
	}
	matches := func(pattern string) bool { return compiled(pattern).MatchString(event.Message) }
	return (a.EventSeverity != "error" || event.Severity == "error") && slices.ContainsFunc(a.EventSources, isSource) &&
		(len(a.InclusionList) == 0 || slices.ContainsFunc(a.InclusionList, matches)) && !slices.ContainsFunc(a.ExclusionList, matches)
}

// patterns has a *regexp.Regexp for each text, because thousands of clusters have the same Alerts.
var patterns sync.Map

func compiled(pattern string) *regexp.Regexp {
	known, ok := patterns.Load(pattern)
	if !ok {
		known, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return known.(*regexp.Regexp)
}
