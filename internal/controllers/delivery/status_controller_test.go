package delivery

import (
	"reflect"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestAStatusThatWasReadBackIsNotWrittenAgain(t *testing.T) {
	for field := range reflect.TypeFor[fleetv1.ReleaseStatus]().Fields() {
		if field.Type.Kind() != reflect.Pointer {
			continue
		}
		written := &fleetv1.DeliveryStatus{Releases: make([]fleetv1.ReleaseStatus, 1)}
		reflect.ValueOf(&written.Releases[0]).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		if differs(written.DeepCopy(), written) {
			t.Errorf("a release with %s differs from its copy", field.Name)
		}
	}
}
