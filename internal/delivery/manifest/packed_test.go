package manifest_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestAPackedArchiveIsDeliveredLikeAnUnpackedOne(t *testing.T) {
	var text strings.Builder
	text.WriteString(`{apiVersion: v1, kind: Namespace, metadata: {name: kept}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: pos, labels: {at: "${cluster.name}"}},
 spec: {template: {spec: {containers: [{envFrom: [{configMapRef: {name: own-0}}, {configMapRef: {name: common-1}}]}]}}}}
`)
	for i := range 40 {
		filler := strings.Repeat(fmt.Sprint("line ", i, " "), 1000)
		text.WriteString(build.ConfigMaps(filler, fmt.Sprint("common-", i)))
		text.WriteString(build.ConfigMaps(filler+"${cluster.values.id}", fmt.Sprint("own-", i)))
	}
	for name, spec := range map[string]fleetv1.SyncedObjectSpec{
		"the same everywhere": {},
		"with values":         {Substitute: true},
		"with restarts":       {Substitute: true, RestartOnChange: true},
	} {
		so := build.SyncedObject("stores", "app", "")
		spec.AllClusters, spec.Archive = true, build.Gzip(text.String())
		so.Spec = spec
		source := render.ParsePacked(so)
		want, got := fixture.Render(render.Parse(so), "id=7"), fixture.Render(source, "id=7")
		if want.Hold.Message != "" || got.Hold.Message != "" || source.Objects[2].JSON != nil || got.Objects[3].JSON != nil {
			t.Fatalf("%s: it is not packed, or held: %q, %q", name, want.Hold.Message, got.Hold.Message)
		}
		runtime.GC() // This drops the unpacked blocks.
		wanted, packed := artifact.NewBuilder().Release(&want.Content), artifact.NewBuilder().Release(&got.Content)
		if wanted.Digest != packed.Digest || !bytes.Equal(wanted.Layer(), packed.Layer()) {
			t.Errorf("%s: the artifacts differ", name)
		}
		if want, got := fixture.Render(render.Parse(so)).Hold.Message, fixture.Render(source).Hold.Message; got != want {
			t.Errorf("%s: a cluster without the value is held with %q, want %q", name, got, want)
		}
	}
}
