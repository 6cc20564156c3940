// Package revision converts between a SyncedObject and its SyncedObjectRevisions, and says which revisions to keep. It is pure.
package revision

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// Merge returns the spec that has a revision's content and selector, and the live spec's other fields.
func Merge(content, live fleetv1.SyncedObjectSpec) fleetv1.SyncedObjectSpec {
	content.Release, content.Priority, content.Paused, content.DeletionPolicy = live.Release, live.Priority, live.Paused, live.DeletionPolicy
	content.RolloutStrategy, content.RevisionHistoryLimit = live.RolloutStrategy, live.RevisionHistoryLimit
	return content
}

// encode returns the part of a spec that a revision holds, as JSON.
func encode(spec *fleetv1.SyncedObjectSpec) []byte {
	text, _ := json.Marshal(Merge(*spec, fleetv1.SyncedObjectSpec{})) // What the API server has stored always encodes.
	return text
}

// Hash identifies a spec's content and selector. The spec must have the API server's defaults, and be resolved.
// Revisions and annotations store the hash, so the way in which it is computed must never change.
func Hash(spec *fleetv1.SyncedObjectSpec) string { return hashOf(encode(spec)) }

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// New returns the revision with that number for a SyncedObject's current spec.
func New(so *fleetv1.SyncedObject, number int32, author string, now time.Time) *fleetv1.SyncedObjectRevision {
	content := encode(so.Resolved())
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(content) // Writes to memory do not fail.
	_ = zipper.Close()

	revision := &fleetv1.SyncedObjectRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: so.Namespace, Name: fleetv1.RevisionName(so.Name, number),
			Labels:          map[string]string{fleetv1.SyncedObjectLabel: fleetv1.SyncedObjectLabelValue(so.Name)},
			OwnerReferences: []metav1.OwnerReference{OwnerReference(so)},
		},
		Spec: fleetv1.SyncedObjectRevisionSpec{
			SyncedObject: so.Name, Number: number, Hash: hashOf(content), Author: message.Printable(author), CreatedAt: metav1.NewTime(now),
			ClusterSelector: so.Spec.ClusterSelector.DeepCopy(), ClusterName: so.Spec.ClusterName, AllClusters: so.Spec.AllClusters,
			Content: zipped.Bytes(),
		},
	}
	annotations := map[string]string{fleetv1.ChangeCauseAnnotation: so.Annotations[fleetv1.ChangeCauseAnnotation], fleetv1.ChartAnnotation: ChartOf(so)}
	if read := so.ReadSource(); read != nil {
		annotations[fleetv1.SourceRevisionAnnotation] = read.Revision
	}
	for key, value := range annotations {
		if value != "" {
			metav1.SetMetaDataAnnotation(&revision.ObjectMeta, key, message.Printable(value))
		}
	}
	return revision
}

// ChartOf returns the name and the version of the chart that a SyncedObject has, or that it was rendered from. It is empty if there is none.
func ChartOf(so *fleetv1.SyncedObject) string {
	if spec := so.Resolved(); spec.Helm != nil {
		if chart, err := helm.Read(spec.Helm.Chart); err == nil {
			return chart.String()
		}
	}
	return so.Annotations[fleetv1.ChartAnnotation]
}

// OwnerReference has a revision deleted together with its SyncedObject.
func OwnerReference(so *fleetv1.SyncedObject) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: fleetv1.GroupVersion.String(), Kind: fleetv1.SyncedObjectKind, Name: so.Name, UID: so.UID, Controller: new(true)}
}

// Content returns the spec that a revision holds. Use [Merge] to add the fields that it does not.
func Content(revision *fleetv1.SyncedObjectRevision) (fleetv1.SyncedObjectSpec, error) {
	var spec fleetv1.SyncedObjectSpec
	var content []byte
	unzipped, err := gzip.NewReader(bytes.NewReader(revision.Spec.Content))
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(unzipped, manifest.MaxExpandedSize))
	}
	if err != nil || hashOf(content) != revision.ContentHash() || json.Unmarshal(content, &spec) != nil {
		return spec, fmt.Errorf("the content of SyncedObjectRevision %s/%s is damaged: delete it, and restore it from a backup",
			revision.Namespace, revision.Name)
	}
	return spec, nil
}

// Parse returns a revision's content, ready to be rendered. release is the one that its SyncedObject supplies.
func Parse(revision *fleetv1.SyncedObjectRevision, release string) (*render.Source, error) {
	return parseWith(render.Parse, revision, release)
}

// ParsePacked is Parse with [render.ParsePacked].
func ParsePacked(revision *fleetv1.SyncedObjectRevision, release string) (*render.Source, error) {
	return parseWith(render.ParsePacked, revision, release)
}

func parseWith(parse func(*fleetv1.SyncedObject) *render.Source, revision *fleetv1.SyncedObjectRevision, release string) (*render.Source, error) {
	spec, err := Content(revision)
	if err != nil {
		return nil, err
	}
	spec.Release = release
	source := parse(&fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: revision.Namespace, Name: revision.Spec.SyncedObject}, Spec: spec})
	if source.Err != nil {
		return nil, fmt.Errorf("the SyncedObjectRevision %s/%s is invalid: %w", revision.Namespace, revision.Name, source.Err)
	}
	return source.WithSecrets(revision.Secrets), nil
}
