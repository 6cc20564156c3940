package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Source is a SyncedObject, parsed once for all its clusters. It is immutable.
type Source struct {
	// Name is the SyncedObject's, and Release is what it supplies.
	Name, Release string
	// ClusterName is set if it selects that one Cluster.
	ClusterName string
	// Deleting says that the SyncedObject is being deleted, and Removes that its deletionPolicy is Delete.
	Deleting, Removes bool
	// Paused is the spec's.
	Paused bool
	// Err is why it is invalid: an *Error, or nil.
	Err error
	// Objects are as written, with their namespace and without substitution.
	Objects []Object

	// selector is nil with ClusterName, and if it is invalid.
	selector  labels.Selector
	priority  int32
	options   Options
	templates map[int]*template
	secrets   []secretRef
	// places has the place of each of Objects.
	places []Place
	// key identifies the release's content, for a cluster that gets Objects as they are.
	key contentKey
}

// Options are how Flux applies a release.
type Options struct {
	Wait      bool
	Timeout   time.Duration
	DependsOn []string
}

const (
	defaultTimeout   = 2 * time.Minute
	defaultNamespace = "default"
)

// Validate returns why a SyncedObject is invalid: an *Error, or nil.
func Validate(so *fleetv1.SyncedObject) error { return Parse(so).Err }

// Parse reads a SyncedObject. An invalid one gives a Source too, with Err set, so that its clusters keep what they have.
func Parse(so *fleetv1.SyncedObject) *Source {
	spec := &so.Spec
	s := &Source{
		Name: so.Name, Release: so.ReleaseName(), ClusterName: spec.ClusterName,
		Deleting: so.DeletionTimestamp != nil, Removes: spec.DeletionPolicy == fleetv1.DeletionPolicyDelete,
		Paused: spec.Paused, priority: spec.Priority,
	}
	for _, step := range []func(*fleetv1.SyncedObjectSpec) error{s.readSelector, s.readOptions, checkSize, s.readObjects, s.readSecretRefs} {
		if s.Err = step(spec); s.Err != nil {
			s.Objects = nil
			return s
		}
	}
	s.key = keyOf(s.Objects, s.options)
	return s
}

// Selects reports whether the SyncedObject selects this cluster. Another of the same release may still outrank it.
func (s *Source) Selects(cluster *fleetv1.Cluster) bool {
	if s.ClusterName != "" {
		return s.ClusterName == cluster.Name
	}
	return s.selector != nil && s.selector.Matches(labels.Set(cluster.Labels))
}

// outranks reports whether s wins over another Source of its release.
func (s *Source) outranks(other *Source) bool {
	return s.priority > other.priority || s.priority == other.priority && s.Name < other.Name
}

func invalid(field, format string, args ...any) error {
	return &Error{Place: Place{Field: field}, Cause: fmt.Sprintf(format, args...)}
}

func (s *Source) readSelector(spec *fleetv1.SyncedObjectSpec) error {
	switch {
	case spec.ClusterName != "":
	case spec.AllClusters:
		s.selector = labels.Everything()
	case spec.ClusterSelector == nil || len(spec.ClusterSelector.MatchLabels)+len(spec.ClusterSelector.MatchExpressions) == 0:
		return invalid("spec", "set exactly one of clusterSelector, clusterName and allClusters: true")
	default:
		selector, err := metav1.LabelSelectorAsSelector(spec.ClusterSelector)
		if err != nil {
			return invalid("spec.clusterSelector", "%v", err)
		}
		s.selector = selector
	}
	return nil
}

func (s *Source) readOptions(spec *fleetv1.SyncedObjectSpec) error {
	s.options = Options{Wait: spec.Wait == nil || *spec.Wait, Timeout: defaultTimeout}
	if spec.Timeout != nil {
		s.options.Timeout = max(spec.Timeout.Round(time.Second), time.Second)
	}
	for _, dependency := range spec.DependsOn {
		if dependency.Name == s.Release {
			return invalid("spec.dependsOn", "the release %s depends on itself: take it out of the list", s.Release)
		}
		s.options.DependsOn = append(s.options.DependsOn, dependency.Name)
	}
	slices.Sort(s.options.DependsOn)
	return nil
}

func checkSize(spec *fleetv1.SyncedObjectSpec) error {
	size := len(spec.Manifests)
	if size <= MaxSize {
		size = storedSize(spec.Manifests)
	}
	for _, object := range spec.Objects {
		size += len(object.Raw)
	}
	if size > MaxSize {
		return invalid("spec", "the objects take %d KiB, and the limit is %d KiB: split them over several SyncedObjects, ordered by dependsOn",
			size>>10, MaxSize>>10)
	}
	return nil
}

// storedSize is the length of a text as the API server encodes it.
func storedSize(text string) int {
	size := len(text)
	for _, b := range []byte(text) {
		switch b {
		case '"', '\\', '\n', '\r', '\t':
			size++
		case '<', '>', '&':
			size += len(`u003c`)
		}
	}
	return size
}

func (s *Source) readObjects(spec *fleetv1.SyncedObjectSpec) error {
	documents, err := documentsOf(spec)
	switch {
	case err != nil:
		return err
	case len(documents)+len(spec.SecretRefs) == 0:
		return invalid("spec", "there is nothing to deliver: add objects, manifests or secretRefs, or remove the release with `tenderctl unsync`")
	case len(documents) > MaxObjects:
		return invalid("spec", "there are %d objects, and the limit is %d: split them over several SyncedObjects", len(documents), MaxObjects)
	}
	scopes, places := scopesOf(documents), map[uint64]Place{}
	for i, document := range documents {
		object, err := newObject(document.content, scopes, cmp.Or(spec.TargetNamespace, defaultNamespace), spec.Substitute)
		var t *template
		if err == nil && spec.Substitute {
			t, err = newTemplate(object, document, scopes)
		}
		if err != nil {
			return document.locate(err)
		}
		if first, twice := places[object.buildSlot]; twice {
			return &Error{Place: document.Place, Cause: object.String() + " is defined twice: remove one of them", First: &first}
		}
		places[object.buildSlot] = document.Place
		s.Objects, s.places = append(s.Objects, object), append(s.places, document.Place)
		if t != nil {
			if s.templates == nil {
				s.templates = map[int]*template{}
			}
			s.templates[i] = t
		}
	}
	return nil
}

func documentsOf(spec *fleetv1.SyncedObjectSpec) ([]document, error) {
	var documents []document
	for i, object := range spec.Objects {
		raw, _ := object.MarshalJSON()
		inline, err := splitJSON(raw, Place{Field: fmt.Sprintf("spec.objects[%d]", i)})
		if err != nil {
			return nil, err
		}
		documents = append(documents, inline...)
	}
	text, err := split(spec.Manifests)
	return append(documents, text...), err
}

// placeOf returns the place of the object at an index of what render returns.
func (s *Source) placeOf(index int) Place {
	if index < len(s.places) {
		return s.places[index]
	}
	return Place{Field: fmt.Sprintf("spec.secretRefs[%d]", index-len(s.places))}
}

// render returns the objects that one cluster gets, and the key of that content.
func (s *Source) render(cluster *fleetv1.Cluster, secrets Secrets) ([]Object, contentKey, error) {
	if len(s.templates)+len(s.secrets) == 0 {
		return s.Objects, s.key, nil
	}
	total := len(s.Objects) + len(s.secrets)
	objects, seen, size := make([]Object, total), make(map[uint64]bool, total), 0
	for i := range objects {
		var err error
		switch {
		case i >= len(s.Objects):
			objects[i], err = s.secrets[i-len(s.Objects)].copy(cluster, secrets)
		case s.templates[i] != nil:
			objects[i], err = s.templates[i].fill(s.Objects[i], cluster)
		default:
			objects[i] = s.Objects[i]
		}
		size += len(objects[i].JSON)
		switch {
		case err != nil:
			return nil, contentKey{}, err
		case size > MaxExpandedSize:
			return nil, contentKey{}, errTooLarge
		case seen[objects[i].buildSlot]:
			cause := fmt.Sprintf("with this cluster's values, %s is defined twice: give one of them another name", objects[i].ID)
			return nil, contentKey{}, &Error{Place: s.placeOf(i), Cause: cause}
		}
		seen[objects[i].buildSlot] = true
	}
	return objects, keyOf(objects, s.options), nil
}
