package histories

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenderfleet/tender/internal/kube/scheme"
)

var (
	kinds   = scheme.New()
	errDown = errors.New("the API server does not answer")
)

// apiServer stores objects with versions, generations, finalizers and owners. A stored object is never changed.
type apiServer struct {
	mu      sync.Mutex
	objects map[objectKey]client.Object
	// journal has every change so far. A change's resourceVersion is its position, counted from 1.
	journal []change
	// held are the kinds whose watches deliver nothing for now.
	held sets.Set[string]
	// news is closed and replaced when a watch may have more to deliver.
	news chan struct{}
	// down makes every read fail.
	down atomic.Bool
}

type objectKey struct {
	kind string
	types.NamespacedName
}

// change is one write. before is nil for a creation, and after for a deletion.
type change struct {
	objectKey
	before, after client.Object
	at            time.Time
}

func newAPIServer() *apiServer {
	return &apiServer{objects: map[objectKey]client.Object{}, news: make(chan struct{})}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func kindOf(object runtime.Object) string {
	return strings.TrimSuffix(must(apiutil.GVKForObject(object, kinds)).Kind, "List")
}

func keyOf(object client.Object) objectKey {
	return objectKey{kindOf(object), client.ObjectKeyFromObject(object)}
}

func (k objectKey) resource() schema.GroupResource { return schema.GroupResource{Resource: k.kind} }

func clone[T runtime.Object](object T) T { return object.DeepCopyObject().(T) }

// decodeLike returns an object of the same type as another, from JSON.
func decodeLike(like client.Object, text []byte) (client.Object, error) {
	object := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	return object, json.Unmarshal(text, object)
}

func field(object client.Object, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}

// copyAs returns a copy of a stored object, or of its metadata if that is what the example is.
func copyAs(example runtime.Object, stored client.Object) client.Object {
	if partial, ok := example.(*metav1.PartialObjectMetadata); ok {
		metadata := field(stored, "ObjectMeta").Addr().Interface().(*metav1.ObjectMeta)
		return &metav1.PartialObjectMetadata{TypeMeta: partial.TypeMeta, ObjectMeta: *metadata.DeepCopy()}
	}
	return clone(stored)
}

func copyInto(target, stored client.Object) {
	reflect.ValueOf(target).Elem().Set(reflect.ValueOf(copyAs(target, stored)).Elem())
}

// Get implements client.Reader.
func (a *apiServer) Get(_ context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := objectKey{kindOf(into), name}
	if a.down.Load() {
		return errDown
	}
	if a.objects[key] == nil {
		return apierrors.NewNotFound(key.resource(), name.Name)
	}
	copyInto(into, a.objects[key])
	return nil
}

// List implements client.Reader. It returns everything in one page.
func (a *apiServer) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := new(client.ListOptions).ApplyOptions(opts)
	byField := fields.ParseSelectorOrDie(options.AsListOptions().FieldSelector)
	byLabel := must(labels.Parse(options.AsListOptions().LabelSelector))
	kind := kindOf(list)
	if a.down.Load() {
		return errDown
	}
	var example runtime.Object
	if partial, ok := list.(*metav1.PartialObjectMetadataList); ok {
		example = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: partial.APIVersion, Kind: kind}}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	var items []runtime.Object
	for _, object := range a.sorted(func(key objectKey, _ client.Object) bool { return key.kind == kind }) {
		inNamespace := options.Namespace == "" || options.Namespace == object.GetNamespace()
		named := byField.Matches(fields.Set{metav1.ObjectNameField: object.GetName()})
		if inNamespace && named && byLabel.Matches(labels.Set(object.GetLabels())) {
			items = append(items, copyAs(example, object))
		}
	}
	list.SetResourceVersion(strconv.Itoa(len(a.journal)))
	return meta.SetList(list, items)
}

func (a *apiServer) sorted(match func(objectKey, client.Object) bool) (found []client.Object) {
	for key, object := range a.objects {
		if match(key, object) {
			found = append(found, object)
		}
	}
	slices.SortFunc(found, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	return found
}

// create stores a new object, and updates it with what the API server adds.
func (a *apiServer) create(object client.Object) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := keyOf(object)
	if a.objects[key] != nil {
		return apierrors.NewAlreadyExists(key.resource(), key.Name)
	}
	next := must(decodeLike(object, must(json.Marshal(object)))) // This rounds its times.
	next.SetUID(types.UID(fmt.Sprintf("%08d", len(a.journal))))
	next.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	next.SetGeneration(1)
	a.store(key, next)
	copyInto(object, next)
	return nil
}

// update replaces an object with what edit makes of a copy, and puts the result in target.
// It fails if edit leaves a resourceVersion that is not the stored one.
func (a *apiServer) update(target client.Object, edit func(client.Object) (client.Object, error)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := keyOf(target)
	old := a.objects[key]
	if old == nil {
		return apierrors.NewNotFound(key.resource(), key.Name)
	}
	next, err := edit(clone(old))
	if err != nil {
		return err
	}
	if next.GetResourceVersion() != old.GetResourceVersion() {
		return apierrors.NewConflict(key.resource(), key.Name, errors.New("the object has been modified"))
	}
	if spec := field(old, "Spec"); spec.IsValid() && !equality.Semantic.DeepEqual(spec.Interface(), field(next, "Spec").Interface()) {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	switch {
	case next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0:
		a.remove(key)
	case !equality.Semantic.DeepEqual(old, next):
		a.store(key, next)
	}
	copyInto(target, next)
	return nil
}

// delete removes an object once it has no finalizers. uid, if it is set, is a precondition.
func (a *apiServer) delete(target client.Object, uid *types.UID) error {
	return a.update(clone(target), func(object client.Object) (client.Object, error) {
		if uid != nil && *uid != object.GetUID() {
			return nil, apierrors.NewConflict(keyOf(target).resource(), target.GetName(), errors.New("it has another UID"))
		}
		if object.GetDeletionTimestamp() == nil {
			object.SetDeletionTimestamp(new(metav1.Now().Rfc3339Copy()))
			object.SetGeneration(object.GetGeneration() + 1)
		}
		return object, nil
	})
}

// remove takes an object away, with those that it owns.
func (a *apiServer) remove(key objectKey) {
	owner := a.objects[key]
	a.store(key, nil)
	for _, owned := range a.sorted(func(_ objectKey, object client.Object) bool { return metav1.IsControlledBy(object, owner) }) {
		a.remove(keyOf(owned))
	}
}

func (a *apiServer) store(key objectKey, next client.Object) {
	a.journal = append(a.journal, change{objectKey: key, before: a.objects[key], after: next, at: time.Now()})
	if next == nil {
		delete(a.objects, key)
	} else {
		next.SetResourceVersion(strconv.Itoa(len(a.journal)))
		a.objects[key] = next
	}
	a.announce()
}

func (a *apiServer) announce() {
	close(a.news)
	a.news = make(chan struct{})
}

// hold has the watches of those kinds lag, and lets the others catch up.
func (a *apiServer) hold(kinds ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = sets.New(kinds...)
	a.announce()
}

// changesAfter returns the changes that follow a resourceVersion.
func (a *apiServer) changesAfter(version int) []change {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.journal[version:]
}

// nextChange returns the first change of a kind after a resourceVersion, with its own. If a watch may deliver none yet,
// it returns a channel to wait on.
func (a *apiServer) nextChange(kind string, version int) (next change, nextVersion int, wait <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for !a.held.Has(kind) && version < len(a.journal) {
		version++
		if next = a.journal[version-1]; next.kind == kind {
			return next, version, nil
		}
	}
	return change{}, version, a.news
}
