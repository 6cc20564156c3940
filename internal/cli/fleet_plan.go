package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// planner works out what a namespace's clusters get, with the function that the hub uses and the same inputs.
type planner struct {
	builder *artifact.Builder
	// hashKey stands in for the hub's. It is random, so that no output helps to guess a Secret.
	hashKey []byte
	fleet   fleet
	// written are the SyncedObjects that Tender does not generate.
	written  []fleetv1.SyncedObject
	sources  view.Sources
	managers managerConfigs
	// secrets caches the Secrets that have been read. One that does not exist is nil.
	secrets map[string]*corev1.Secret
	// revisions caches the revisions that have been read, by their objects' names.
	revisions map[string]*render.Source
}

func newPlanner(ctx context.Context, f fleet) (*planner, error) {
	var objects fleetv1.SyncedObjectList
	if err := f.List(ctx, &objects, client.InNamespace(f.namespace)); err != nil {
		return nil, err
	}
	managers, err := f.readManagerConfigs(ctx)
	if err != nil {
		return nil, err
	}
	return &planner{
		builder: artifact.NewBuilder(), hashKey: []byte(rand.Text()), fleet: f, sources: view.ParseSources(objects.Items),
		written:  slices.DeleteFunc(slices.Clone(objects.Items), func(obj fleetv1.SyncedObject) bool { return obj.IsGenerated() }),
		managers: managers, secrets: map[string]*corev1.Secret{}, revisions: map[string]*render.Source{},
	}, nil
}

// plan returns a cluster's releases.
func (p *planner) plan(ctx context.Context, cluster *fleetv1.Cluster) ([]plan.Goal, error) {
	sources := p.sources.For(cluster)
	var readErr error
	releases := plan.Goals(plan.Input{
		Cluster: cluster, Sources: sources, Previous: cluster.Status.Delivery.Releases, WithholdSecrets: p.managers.withholdSecretsFrom(cluster),
		DigestOf: p.builder.DigestOf, Secrets: p.secretReader(ctx, &readErr), HashKey: p.hashKey,
	})
	return releases, readErr
}

// isWritten reports whether there is a SyncedObject of that name that Tender does not generate.
func (p *planner) isWritten(name string) bool {
	return slices.ContainsFunc(p.written, func(so fleetv1.SyncedObject) bool { return so.Name == name })
}

// revision returns the content of the revision that an offer names.
func (p *planner) revision(ctx context.Context, offer view.Offer) (*render.Source, error) {
	name := fleetv1.RevisionName(offer.SyncedObject, offer.Number)
	if p.revisions[name] == nil {
		var stored fleetv1.SyncedObjectRevision
		if err := p.fleet.Get(ctx, p.fleet.key(name), &stored); err != nil {
			return nil, err
		}
		source, err := revision.Parse(&stored, offer.Release)
		if err != nil {
			return nil, err
		}
		p.revisions[name] = source
	}
	return p.revisions[name], nil
}

// renderOffer returns the objects of the revision that a cluster is offered, with today's values and Secrets.
func (p *planner) renderOffer(ctx context.Context, cluster *fleetv1.Cluster, offer view.Offer) ([]manifest.Object, error) {
	source, err := p.revision(ctx, offer)
	if err != nil {
		return nil, err
	}
	var readErr error
	objects, _, err := source.Render(cluster, p.secretReader(ctx, &readErr), p.hashKey)
	return objects, cmp.Or(readErr, err)
}

// secretReader reads Secrets for rendering, and adds its errors to readErr.
func (p *planner) secretReader(ctx context.Context, readErr *error) render.Secrets {
	return func(name string) *corev1.Secret {
		secret, err := p.secret(ctx, name)
		*readErr = errors.Join(*readErr, err)
		return secret
	}
}

func (p *planner) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	if secret, known := p.secrets[name]; known {
		return secret, nil
	}
	secret := &corev1.Secret{}
	if err := p.fleet.Get(ctx, p.fleet.key(name), secret); apierrors.IsNotFound(err) {
		secret = nil
	} else if err != nil {
		return nil, fmt.Errorf("reading a Secret that secretRefs names: %w", err)
	}
	p.secrets[name] = secret
	return secret, nil
}
