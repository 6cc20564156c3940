package cli

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// fleetSnapshot is a namespace of the hub, read in order to preview an edit. It has no Secret's data.
type fleetSnapshot struct {
	clusters []fleetv1.Cluster
	objects  []fleetv1.SyncedObject
	sources  view.Sources
	// samples has one generated SyncedObject for each release. It stands in for that of a Cluster that does not exist yet.
	samples  map[string]*render.Source
	managers managerConfigs
	// syncable are the Secrets that may be copied. It is nil if the user may not list them, and each is then taken to exist.
	syncable            sets.Set[string]
	assumedSecretsExist bool
	builder             *artifact.Builder
	// keyed has the current revision of each Source whose digest depends on a Secret or on the hub's key.
	keyed map[*render.Source]int32
}

// snapshot reads the fleet. That includes every generated SyncedObject, because an edit may override any, depend on it or clash with it.
func (f fleet) snapshot(ctx context.Context) (*fleetSnapshot, error) {
	s := &fleetSnapshot{samples: map[string]*render.Source{}, builder: artifact.NewBuilder(), keyed: map[*render.Source]int32{}}
	f = f.forReport(ctx)
	var objects fleetv1.SyncedObjectList
	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { s.clusters, err = f.listClusters(readCtx, labels.Everything()); return err })
	reads.Go(func() error { return f.List(readCtx, &objects, f.wholeList()) })
	reads.Go(func() (err error) { s.managers, err = f.readManagerConfigs(readCtx); return err })
	reads.Go(func() (err error) { s.syncable, err = f.listSyncableSecrets(readCtx); return err })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	s.objects, s.sources = objects.Items, view.ParseSources(objects.Items)
	for i := range s.objects {
		so := &s.objects[i]
		if so.IsGenerated() && s.samples[so.ReleaseName()] == nil {
			s.samples[so.ReleaseName()] = s.sources.Get(so.Name)
		}
		if status := so.Status.Rollout; (len(so.Spec.SecretRefs) > 0 || so.Spec.RestartOnChange) && status != nil && status.Hash == revision.Hash(&so.Spec) {
			s.keyed[s.sources.Get(so.Name)] = status.Revision
		}
	}
	return s, nil
}

func (f fleet) listSyncableSecrets(ctx context.Context) (sets.Set[string], error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	if err := f.List(ctx, list, f.wholeList(), client.MatchingLabels{fleetv1.SyncableLabel: "true"}); apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the names of the Secrets that may be copied: %w", err)
	}
	names := sets.New[string]()
	for _, secret := range list.Items {
		names.Insert(secret.Name)
	}
	return names, nil
}

// secret returns a Secret that stands in for the one of that name. Its one value differs between two Secrets, and is masked in any diff.
func (s *fleetSnapshot) secret(name string) *corev1.Secret {
	if s.syncable == nil {
		s.assumedSecretsExist = true
	} else if !s.syncable.Has(name) {
		return nil
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{fleetv1.SyncableLabel: "true"}},
		Data:       map[string][]byte{"(all of " + name + ")": []byte(name)},
	}
}

// plan returns what a cluster gets from some SyncedObjects, once every rollout is complete.
func (s *fleetSnapshot) plan(cluster *fleetv1.Cluster, from view.Sources) []plan.Goal {
	sources := from.For(cluster)
	for release, sample := range s.samples {
		name := fleetv1.SyncedObjectName(cluster.Name, release)
		if isNew := cluster.UID == ""; isNew && from.Get(name) == nil {
			standIn := *sample
			standIn.Name, standIn.ClusterName, standIn.Paused = name, cluster.Name, false
			sources = append(sources, &standIn)
		}
	}
	return plan.Goals(plan.Input{
		Cluster: cluster, Sources: sources, Previous: cluster.Status.Delivery.Releases, WithholdSecrets: s.managers.withholdSecretsFrom(cluster),
		DigestOf: func(content *plan.Content) string { return s.digestOf(cluster, content) }, Secrets: s.secret,
	})
}

// digestOf returns the digest of a planned release. One that only the hub can work out is taken from the status, if that is of the same revision.
func (s *fleetSnapshot) digestOf(cluster *fleetv1.Cluster, content *plan.Content) string {
	if number := s.keyed[content.Source]; number > 0 {
		for _, status := range cluster.Status.Delivery.Releases {
			if status.SyncedObject == content.Revision.SyncedObject && status.Running == number && status.RunningFrom == "" {
				return status.Revision
			}
		}
	}
	return s.builder.DigestOf(content)
}

// warnOfGuesses says what a preview had to assume.
func (a *app) warnOfGuesses(s *fleetSnapshot) {
	if s.assumedSecretsExist {
		a.warnf("you may not list Secrets, so this takes each one that secretRefs names to exist")
	}
}
