package plan_test

import (
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestASourceThatIsReadLateAfterARestoreIsNoEdit(t *testing.T) {
	known := rollout.Known{Restore: rollout.Restore{Suspected: true}}
	for _, step := range []struct {
		// read is the version that the source has, if the hub has read it.
		read string
		want plan.Action
	}{{"", plan.Keep}, {"1", plan.KeepOrInstall}, {"", plan.Keep}, {"1", plan.KeepOrInstall}, {"2", plan.Pin}} {
		source := fixture.Parse("", func(so *fleetv1.SyncedObject) {
			so.Spec.SourceRef = &fleetv1.SourceRef{Kind: "GitRepository", Name: "apps"}
			if step.read != "" {
				so.Status.Source = &fleetv1.SourceStatus{Ref: *so.Spec.SourceRef, Content: manifest.Compress(build.ConfigMaps(step.read, "a"))}
			}
		})
		d := fixture.Decide(plan.Input{
			Cluster: build.Cluster("stores", "store-1"), Sources: []*render.Source{source}, DigestOf: artifact.NewBuilder().DigestOf, Now: time.Now(),
			Previous: []fleetv1.ReleaseStatus{{Name: "app", SyncedObject: "app"}}, Known: func(string) rollout.Known { return known },
		})[0]
		if known.KeptAt = d.KeptAt; d.Action != step.want {
			t.Fatalf("with %q read, the action is %s, want %s: %s", step.read, d.Action, step.want, d.Why.Message)
		}
	}
}
