package revision_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/test/build"
)

func syncedObject(options ...build.Option) *fleetv1.SyncedObject {
	return build.SyncedObject("stores", "pos", build.ConfigMaps("1", "pos"), options...)
}

// A hash that changed with a release of Tender would start a rollout of every SyncedObject.
func TestHashNeverChanges(t *testing.T) {
	spec := fleetv1.SyncedObjectSpec{Manifests: "kind: ConfigMap", AllClusters: true, TargetNamespace: "default"}
	if got, want := revision.Hash(&spec), "bd3c77457b091c45"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHashCoversOnlyContentAndSelector(t *testing.T) {
	for name, test := range map[string]struct {
		option  build.Option
		changes bool
	}{
		"the selector": {build.Selecting("ring=lab"), true}, "a Secret": {build.Copying("a", "b"), true}, "dependsOn": {build.DependingOn("a"), true},
		"paused": {build.Paused, false}, "deletionPolicy": {build.Removing, false}, "the priority": {build.Release("pos", 5), false},
	} {
		if changes := revision.Hash(&syncedObject(test.option).Spec) != revision.Hash(&syncedObject().Spec); changes != test.changes {
			t.Errorf("%s changes the hash: %t", name, changes)
		}
	}
}

func TestContentComesBackWholeOrNotAtAll(t *testing.T) {
	so := syncedObject(build.Selecting("ring=lab"), build.Paused, build.Removing)
	object := revision.New(so, 3, "ada", time.Now())
	if content, err := revision.Content(object); err != nil || !reflect.DeepEqual(revision.Merge(content, so.Spec), so.Spec) {
		t.Errorf("got %+v, %v", content, err)
	}
	other := revision.New(syncedObject(), 3, "ada", time.Now()).Spec.Content
	for _, content := range [][]byte{nil, object.Spec.Content[:20], other} {
		object.Spec.Content = content
		if _, err := revision.Content(object); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("with %d wrong bytes: got %v", len(content), err)
		}
	}
}

func TestExpired(t *testing.T) {
	var history revision.History
	for number := range int32(6) {
		history = append(history, revision.New(syncedObject(), number+1, "", time.Now()))
	}
	for _, complete := range history[:2] {
		complete.Labels[fleetv1.OutcomeLabel] = string(fleetv1.RolloutComplete)
	}
	for _, test := range []struct {
		limit       int
		inUse, want []int32
	}{{limit: 10}, {limit: 6}, {limit: 2, want: []int32{1, 3, 4}}, {limit: 0, want: []int32{1, 3, 4, 5}}, {2, []int32{1, 4}, []int32{3}}} {
		var got []int32
		for _, object := range history.Expired(test.limit, sets.New(test.inUse...)) {
			got = append(got, object.Spec.Number)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestAuthors(t *testing.T) {
	entry := func(manager, fields string, second int64) (e metav1.ManagedFieldsEntry) {
		e.Manager, e.Time, e.FieldsV1 = manager, new(metav1.Unix(second, 0)), &metav1.FieldsV1{}
		if err := e.FieldsV1.UnmarshalJSON([]byte(fields)); err != nil {
			t.Fatal(err)
		}
		return e
	}
	so := syncedObject()
	so.Annotations = map[string]string{fleetv1.AuthorAnnotation: revision.AuthorAnnotationValue("abc", "Ada L")}
	so.ManagedFields = []metav1.ManagedFieldsEntry{
		entry("argocd", `{"f:spec":{"f:manifests":{}}}`, 2), entry("tenderctl", `{"f:spec":{"f:allClusters":{}}}`, 1),
		entry("kubectl", `{"f:spec":{"f:paused":{}}}`, 3), entry("tender", `{"f:status":{}}`, 4),
	}
	got := []string{revision.AdmittedAuthor(so, "abc"), revision.AdmittedAuthor(so, "ab"), revision.FieldManager(so)}
	if want := []string{"Ada L", "", "argocd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
