// Package render turns a SyncedObject into the objects that one cluster gets. [Parse] does the work that all clusters share,
// and [Source.Render] fills in a cluster's values and copies its Secrets.
package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// Source is a SyncedObject, parsed once for all its clusters. It is immutable.
type Source struct {
	// Name is the SyncedObject's name, and Release is the name of the release that it supplies.
	Name, Release string
	// ClusterSelector says which clusters it selects. Another SyncedObject of the same release may still outrank it.
	ClusterSelector
	// Deleting says that the SyncedObject is being deleted, and Removes that its deletionPolicy is Delete.
	Deleting, Removes bool
	// Priority is spec.priority.
	Priority int32
	// Paused is spec.paused.
	Paused bool
	// Err says why the SyncedObject is invalid. It is a *manifest.Error, or nil.
	Err error
	// Objects are as written, with their namespace and without substitution.
	Objects []manifest.Object

	// Helm is nil unless the SyncedObject has spec.helm.
	Helm *Helm
	// AwaitsSource says that Err is only about the content of spec.sourceRef, which the hub has not read or cannot use.
	AwaitsSource bool

	// Options are zero if the SyncedObject is invalid and they were not read.
	Options Options

	secrets []secretRef
	// secretHashes says which data of the staged Secrets it delivers. Without any, that is today's.
	secretHashes fleetv1.SecretHashes
	// definitions has an entry for each of Objects, if perCluster is set.
	definitions []manifest.Definition
	// restarts is nil without spec.restartOnChange.
	restarts *restarts
	// perCluster says that the content has to be rendered for each cluster, because of a reference, a Secret or a keyed hash.
	perCluster bool
	// varies says that a reference is among the causes, so that clusters can get different objects.
	varies bool
	// maxSize bounds what one cluster gets.
	maxSize int
	// key identifies the release's content, for a cluster that gets Objects as they are.
	key ContentKey
	// contentHash is ContentHash without the Secrets' data, and specHash is the result of SpecHash.
	contentHash, specHash string
}

// Options are how Flux applies a release.
type Options struct {
	Wait      bool
	Timeout   time.Duration
	DependsOn []string
	// RepairInterval is zero unless the SyncedObject sets one.
	RepairInterval time.Duration
}

// Interval is how often Flux repairs the release, and reports on it.
func (o Options) Interval() time.Duration { return cmp.Or(o.RepairInterval, flux.ReportInterval) }

// Validate returns a *manifest.Error that says why a SyncedObject's spec is invalid, or nil. It does not look at what a source supplies.
func Validate(so *fleetv1.SyncedObject) error {
	if source := Parse(&fleetv1.SyncedObject{ObjectMeta: so.ObjectMeta, Spec: so.Spec}); !source.AwaitsSource {
		return source.Err
	}
	return nil
}

// Parse reads a SyncedObject. An invalid one gives a Source too, with Err set, so that its clusters keep what they have.
func Parse(so *fleetv1.SyncedObject) *Source { return parse(so, false) }

// ParsePacked is Parse for a Source that is kept for long. Its objects may be packed: see [manifest.Pack].
func ParsePacked(so *fleetv1.SyncedObject) *Source { return parse(so, true) }

func parse(so *fleetv1.SyncedObject, pack bool) *Source {
	spec := so.Resolved()
	s := &Source{
		Name: so.Name, Release: so.ReleaseName(),
		Deleting: so.DeletionTimestamp != nil, Removes: spec.DeletionPolicy == fleetv1.DeletionPolicyDelete,
		Paused: spec.Paused, Priority: spec.Priority, maxSize: manifest.MaxReleaseSize(spec),
	}
	steps := []func(*fleetv1.SyncedObjectSpec) error{s.readSelector, s.readOptions, checkSourceRef, s.readObjects, s.readHelm, s.readSecretRefs}
	for i := 0; i < len(steps) && s.Err == nil; i++ {
		s.Err = steps[i](spec)
	}
	if s.AwaitsSource = s.Err == nil && spec.SourceRef != nil; s.AwaitsSource {
		s.Err = unreadSource(so)
	}
	if s.Err != nil {
		s.Objects, s.definitions, s.Helm = nil, nil, nil
		return s
	}
	if spec.RestartOnChange {
		s.restarts = restartsOf(s.Objects)
	}
	s.perCluster = s.perCluster || len(s.secrets) > 0 || s.restarts != nil && len(s.restarts.workloads) > 0
	s.varies = s.perCluster && UsesClusterValues(spec)
	s.key = KeyOf(s.Objects, s.Options)
	refs, _ := json.Marshal(spec.SecretRefs) // What the API server has stored always encodes.
	if spec.Helm != nil {
		from, _ := json.Marshal(spec.Helm.ValuesFrom)
		refs = append(refs, from...)
	}
	s.contentHash = shortHash(fmt.Sprintf("%x %s %t %t", s.key, refs, spec.Substitute, spec.RestartOnChange))
	s.specHash = shortHash(fmt.Sprintf("%s %s %v", s.contentHash, s.ClusterName, s.selector))
	if pack {
		manifest.Pack(spec, s.definitions)
		for i := range s.definitions {
			s.Objects[i] = s.definitions[i].Object
		}
	}
	if !s.perCluster {
		s.definitions = nil
	}
	return s
}

// ContentHash identifies what a valid Source delivers, with its staged Secrets. Comments, layout and the selector do not count.
func (s *Source) ContentHash() string {
	if len(s.secretHashes) == 0 {
		return s.contentHash
	}
	return shortHash(fmt.Sprintf("%s %v", s.contentHash, s.secretHashes))
}

// SpecHash identifies a valid spec's content and selector. Comments, layout and the data of Secrets do not count.
func (s *Source) SpecHash() string { return s.specHash }

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// Outranks reports whether s wins over another Source of its release: by a higher priority, or else by the earlier name.
func (s *Source) Outranks(other *Source) bool {
	return s.Priority > other.Priority || s.Priority == other.Priority && s.Name < other.Name
}

func (s *Source) readSelector(spec *fleetv1.SyncedObjectSpec) (err error) {
	s.ClusterSelector, err = ParseSelector(spec)
	return err
}

func (s *Source) readOptions(spec *fleetv1.SyncedObjectSpec) error {
	s.Options = Options{Wait: spec.Wait == nil || *spec.Wait, Timeout: flux.DefaultTimeout}
	if spec.Timeout != nil {
		s.Options.Timeout = max(spec.Timeout.Round(time.Second), time.Second)
	}
	if spec.RepairInterval != nil {
		s.Options.RepairInterval = spec.RepairInterval.Round(time.Second)
		if interval := s.Options.RepairInterval; interval < fleetv1.MinRepairInterval || interval > fleetv1.MaxRepairInterval {
			return manifest.Errorf("spec.repairInterval", "%s is out of range: choose between 10s and 24h", spec.RepairInterval.Duration)
		}
	}
	for _, dependency := range spec.DependsOn {
		if dependency.Name == s.Release {
			return manifest.Errorf("spec.dependsOn", "the release %s depends on itself: take it out of the list", s.Release)
		}
		s.Options.DependsOn = append(s.Options.DependsOn, dependency.Name)
	}
	slices.Sort(s.Options.DependsOn)
	return nil
}

func (s *Source) readObjects(spec *fleetv1.SyncedObjectSpec) error {
	definitions, err := manifest.Parse(spec)
	if err != nil {
		return err
	}
	if len(definitions)+len(spec.SecretRefs) == 0 && spec.Helm == nil && spec.SourceRef == nil {
		return manifest.Errorf("spec", "there is nothing to deliver: add objects, manifests, helm, sourceRef or secretRefs, "+
			"or remove the release with `tenderctl unsync`")
	}
	s.define(definitions...)
	return nil
}

func (s *Source) define(definitions ...manifest.Definition) {
	s.definitions = append(s.definitions, definitions...)
	for i := range definitions {
		s.Objects = append(s.Objects, definitions[i].Object)
		s.perCluster = s.perCluster || definitions[i].HasReferences()
	}
}

// UsesClusterValues reports whether what a SyncedObject delivers may depend on a Cluster's labels and values.
func UsesClusterValues(spec *fleetv1.SyncedObjectSpec) bool {
	var texts []string
	for _, ref := range spec.SecretRefs {
		texts = append(texts, ref.Name, ref.TargetNamespace, ref.TargetName)
	}
	if chart := spec.Helm; chart != nil {
		for _, from := range chart.ValuesFrom {
			texts = append(texts, from.SecretName)
		}
		if chart.Values != nil {
			texts = append(texts, string(chart.Values.Raw))
		}
	}
	return spec.Substitute || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "${") })
}
