package plan_test

import (
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestAHeldUpdateHoldsTheUpdatesThatDependOnIt(t *testing.T) {
	type sources = []*render.Source
	edited := func(name string) build.Option { return fixture.WithManifests(build.ConfigMaps("edited", name)) }
	migrate, api, web := fixture.Source("migrate"), fixture.Source("api", build.DependingOn("migrate")), fixture.Source("web", build.DependingOn("api"))
	newAPI, newWeb := fixture.Source("api", build.DependingOn("migrate"), edited("api")), fixture.Source("web", build.DependingOn("api"), edited("web"))
	pausedEdit := fixture.Source("migrate", build.Paused, edited("migrate"))
	applied := fixture.AppliedStatus(migrate, api, web)
	inState := func(state fleetv1.ReleaseState) []fleetv1.ReleaseStatus {
		statuses := slices.Clone(applied)
		statuses[1].State = state // That of migrate.
		return statuses
	}

	for name, test := range map[string]struct {
		sources  sources
		previous []fleetv1.ReleaseStatus
		waiting  []string
	}{
		"nothing is held":                        {sources{fixture.Source("migrate", edited("migrate")), newAPI, newWeb}, applied, nil},
		"paused at what the cluster runs":        {sources{fixture.Source("migrate", build.Paused), newAPI, newWeb}, applied, nil},
		"and still so once the status says Held": {sources{fixture.Source("migrate", build.Paused), newAPI, newWeb}, inState(fleetv1.ReleaseHeld), nil},
		"paused before the cluster applied it": {sources{fixture.Source("migrate", build.Paused), newAPI, web}, inState(fleetv1.ReleasePending),
			[]string{"api"}},
		"paused after it failed": {sources{fixture.Source("migrate", build.Paused), newAPI, web}, inState(fleetv1.ReleaseFailed),
			[]string{"api"}},
		"paused with an edit":               {sources{pausedEdit, newAPI, newWeb}, applied, []string{"api", "web"}},
		"invalid":                           {sources{fixture.Source("migrate", fixture.WithManifests("{")), newAPI, web}, applied, []string{"api"}},
		"unchanged dependents are not held": {sources{pausedEdit, api, web}, applied, nil},
		"through an unchanged release":      {sources{pausedEdit, api, newWeb}, applied, []string{"web"}},
		"with no record of the cluster":     {sources{fixture.Source("migrate", build.Paused), api, web}, nil, []string{"api", "web"}},
	} {
		t.Run(name, func(t *testing.T) {
			var waiting []string
			in := plan.Input{Cluster: build.Cluster("stores", "store-1"), Sources: test.sources, Previous: test.previous,
				DigestOf: artifact.NewBuilder().DigestOf}
			for _, release := range plan.Goals(in) {
				if release.Release == "migrate" || !release.Hold.Holds() {
					continue
				}
				waiting = append(waiting, release.Release)
				if !strings.HasPrefix(release.Hold.Message, "it waits for the release migrate, which is held: the SyncedObject is") {
					t.Errorf("%s is held: %s", release.Release, release.Hold.Message)
				}
			}
			if !slices.Equal(waiting, test.waiting) {
				t.Errorf("want %q held, got %q", test.waiting, waiting)
			}
		})
	}
}
