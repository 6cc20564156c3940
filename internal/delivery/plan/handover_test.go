package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestHandover(t *testing.T) {
	type status = fleetv1.HelmStatus
	packed, err := helm.Files{helm.MetadataFile: []byte("{name: till, version: 1.0.0}")}.Pack()
	if err != nil {
		t.Fatal(err)
	}
	plain := func(so *fleetv1.SyncedObject) { so.Spec.TargetNamespace = "shop" }
	chartIn := func(namespace string) build.Option {
		return func(so *fleetv1.SyncedObject) {
			so.Spec.TargetNamespace, so.Spec.Helm = namespace, &fleetv1.HelmSpec{Chart: packed.Archive}
		}
	}
	chart := chartIn("shop")
	deleted := func(so *fleetv1.SyncedObject) { chart(so); build.Deleted(so) }
	const uninstall, settings = "OCIRepository HelmRelease:chart", "v1 ConfigMap shop settings-1"

	for name, test := range map[string]struct {
		// ran is the revision that the cluster has applied, if any, and wanted the one after it. Each has a ConfigMap.
		ran, wanted build.Option
		// last is nil if the cluster's last index lacked the release.
		last    *status
		failure fleetv1.ReleaseReason
		removed bool
		// paused is the Cluster's, and unapplied says that it has only failed on ran.
		paused, unapplied bool

		want    status
		objects string
	}{
		"a first install prunes nothing of an orphan": {wanted: chart, want: status{Namespace: "shop", Adopting: true}},
		"even if it was held at first":                {wanted: chart, last: &status{}, want: status{Namespace: "shop", Adopting: true}},
		"until Helm has run": {wanted: chart, last: &status{Namespace: "shop", Adopting: true}, failure: fleetv1.ReleaseHelmFailed,
			want: status{Namespace: "shop"}},
		"an upgrade": {ran: chart, wanted: chart, last: &status{Namespace: "shop"}, want: status{Namespace: "shop"}},
		"Helm adopts what Flux has applied": {ran: plain, wanted: chart, last: &status{},
			want: status{Namespace: "shop", Adopting: true}, objects: "Secret"},
		"another namespace retires the earlier one": {ran: chart, wanted: chartIn("till"), last: &status{Namespace: "shop"},
			want: status{Namespace: "till", Leaving: "shop"}, objects: "HelmRelease:retired"},
		"helm-controller may have come since": {wanted: plain, last: &status{Namespace: "shop"}, failure: fleetv1.ReleaseHelmMissing,
			want: status{Leaving: "shop"}, objects: "HelmRelease:retired"},
		"unless the cluster refuses that too": {wanted: plain, last: &status{Leaving: "shop"}, failure: fleetv1.ReleaseHelmMissing},
		"an uninstall keeps what its hooks may need": {ran: chart, wanted: deleted, last: &status{Namespace: "shop"},
			want: status{Leaving: "shop", Keeping: settings}, objects: uninstall + " ConfigMap"},
		"and what Helm has failed to adopt": {ran: plain, wanted: deleted, last: &status{Namespace: "shop", Adopting: true},
			want: status{Leaving: "shop", Keeping: settings}, objects: uninstall + " ConfigMap"},
		"which the status remembers without the revision": {wanted: deleted, last: &status{Leaving: "shop", Keeping: settings},
			want: status{Leaving: "shop", Keeping: settings}, objects: uninstall + " ConfigMap"},
		"even if the removal is held": {ran: chart, wanted: deleted, last: &status{Namespace: "shop"}, paused: true,
			want: status{Namespace: "shop", Keeping: settings}},
		"or the install has failed": {ran: chart, wanted: deleted, last: &status{Namespace: "shop"}, unapplied: true,
			want: status{Leaving: "shop", Keeping: settings}, objects: uninstall + " ConfigMap"},
		"but not what the cluster may have refused": {ran: plain, wanted: deleted, last: &status{Namespace: "shop"}, unapplied: true,
			want: status{Leaving: "shop"}, objects: uninstall},
		"a deletion uninstalls what no status lists":   {wanted: deleted, want: status{Leaving: "shop"}, objects: uninstall},
		"but not again once the cluster has confirmed": {wanted: deleted, removed: true},
	} {
		t.Run(name, func(t *testing.T) {
			source := func(version string, option build.Option) *render.Source {
				return fixture.Source("pos", fixture.WithManifests(build.ConfigMaps(version, "settings-"+version)), build.Removing, option)
			}
			builder, known := artifact.NewBuilder(), rollout.Known{Failure: test.failure}
			in := plan.Input{
				Cluster: build.Cluster("stores", "store-1"), Sources: []*render.Source{source("2", test.wanted)}, DigestOf: builder.DigestOf, Now: time.Now(),
				Known: func(string) rollout.Known { return known }, Revision: func(string, int32) *render.Source { return source("1", test.ran) },
			}
			if test.last != nil {
				in.Previous = []fleetv1.ReleaseStatus{{Name: "pos", SyncedObject: "pos", Helm: test.last}}
			}
			if test.ran != nil || test.removed {
				known.Has = &rollout.Version{SyncedObject: "pos", Number: 1, Empty: test.removed, Digest: "sha256:earlier"}
				known.Running, known.Applied = known.Has, true
			}
			if test.unapplied {
				known.Running, known.Applied = nil, false
			}
			in.Cluster.Spec.Paused = test.paused
			d := fixture.Decide(in)[0]
			got, objects := status{}, ""
			if d.Helm != nil {
				got = *d.Helm
			}
			if d.Handover != nil {
				for _, object := range d.Handover.Objects() {
					if objects += " " + object.Kind; object.Kind == "HelmRelease" {
						objects += fmt.Sprint(":", manifest.MetadataOf(object.Decode())["labels"].(manifest.Fields)[flux.RoleLabel])
					}
				}
			}
			if objects = strings.TrimSpace(objects); got != test.want || objects != test.objects {
				t.Errorf("got %+v with %q, want %+v with %q: %s %s", got, objects, test.want, test.objects, d.Action, d.Why.Message)
			}
		})
	}
}

func TestTheChartsOfAReleaseThatLeavesTheIndexAreSuspendedUnlessItIsBack(t *testing.T) {
	packed, err := helm.Files{helm.MetadataFile: []byte("{name: till, version: 1.0.0}")}.Pack()
	if err != nil {
		t.Fatal(err)
	}
	in := plan.Input{
		Cluster: build.Cluster("stores", "store-1"), DigestOf: artifact.NewBuilder().DigestOf, Known: func(string) rollout.Known { return rollout.Known{} },
		OrphanedCharts: []string{"tender-plain.shop", "tender-pos.shop"},
		Previous:       []fleetv1.ReleaseStatus{{Name: "gone", Helm: &fleetv1.HelmStatus{Namespace: "new", Leaving: "old"}}, {Name: "other"}},
		Sources: []*render.Source{
			fixture.Source("plain", fixture.WithManifests(build.ConfigMaps("1", "a"))),
			fixture.Source("pos", func(so *fleetv1.SyncedObject) {
				so.Spec.TargetNamespace, so.Spec.Helm = "shop", &fleetv1.HelmSpec{Chart: packed.Archive}
			}),
		},
	}
	if got, want := fmt.Sprint(plan.Decide(in).OrphanedCharts), "[tender-gone.new tender-gone.old tender-plain.shop]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
