package diff_test

import (
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestOnlyTheValuesThatFillASecretAreMasked(t *testing.T) {
	obj := build.SyncedObject("stores", "pos", `
apiVersion: v1
kind: Secret
metadata: {name: "pay-${cluster.values.store}"}
stringData: {pin: "${cluster.values.pin:-0}"}
---
apiVersion: a.io/v1
kind: Till
metadata: {name: a}
spec:
  store: ${cluster.values.store}
  number: ${cluster.values.pin|json}
  joined: x${cluster.values.pin}x
  copied: pin=256
  image: till@sha256
  size: 1256
`, build.Substituting)
	cluster := build.Cluster("stores", "a", "store=north", "pin=256")
	objects, _, err := render.Parse(obj).Render(cluster, nil, nil)
	harness.Must(t, err)
	got, err := diff.SecretValuesOf([]fleetv1.SyncedObject{*obj}).MaskedYAML(objects[1], cluster)
	harness.Must(t, err)
	if _, spec, _ := strings.Cut(got, "spec:\n"); spec != `  copied: pin=***
  image: till@sha256
  joined: x***x
  number: '***'
  size: 1256
  store: north
` {
		t.Errorf("got:\n%s", got)
	}
}

func TestEveryValueOfAnInvalidSyncedObjectMayBeSecret(t *testing.T) {
	obj := build.SyncedObject("stores", "pos", "a: [\nstringData: {pin: '${cluster.values.pin}'}", build.Substituting)
	if secrets := diff.SecretValuesOf([]fleetv1.SyncedObject{*obj}); !secrets.Has("pin") || secrets.Has("store") {
		t.Errorf("got %v", secrets)
	}
}
