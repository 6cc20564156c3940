package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
)

// planner works out what a namespace's clusters get, with the code that the hub does it with.
type planner struct {
	fleet  fleet
	byName map[string]*bundle.Source
	// A large fleet has thousands of SyncedObjects that are each for one cluster, and a few for many.
	forOne  map[string][]*bundle.Source
	forMany []*bundle.Source
	secrets map[string]*corev1.Secret
}

func newPlanner(ctx context.Context, f fleet) (*planner, error) {
	var objects fleetv1.SyncedObjectList
	if err := f.List(ctx, &objects, client.InNamespace(f.namespace)); err != nil {
		return nil, err
	}
	p := &planner{fleet: f, byName: map[string]*bundle.Source{}, forOne: map[string][]*bundle.Source{}, secrets: map[string]*corev1.Secret{}}
	for i := range objects.Items {
		source := bundle.Parse(&objects.Items[i])
		if p.byName[source.Name] = source; source.ClusterName != "" {
			p.forOne[source.ClusterName] = append(p.forOne[source.ClusterName], source)
		} else {
			p.forMany = append(p.forMany, source)
		}
	}
	return p, nil
}

// plan returns a cluster's releases. If edited is not nil, it takes the place of the Source of its name.
func (p *planner) plan(ctx context.Context, cluster *fleetv1.Cluster, edited *bundle.Source) ([]bundle.Release, error) {
	previous := cluster.Status.Delivery.Releases
	sources := slices.Concat(p.forMany, p.forOne[cluster.Name])
	for _, release := range previous {
		if source := p.byName[release.SyncedObject]; source != nil && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if edited != nil {
		sources = append(slices.DeleteFunc(sources, func(source *bundle.Source) bool { return source.Name == edited.Name }), edited)
	}
	var unread error
	releases := bundle.Plan(bundle.Input{Cluster: cluster, Sources: sources, Previous: previous, Secrets: func(name string) *corev1.Secret {
		secret, err := p.secret(ctx, name)
		unread = errors.Join(unread, err)
		return secret
	}})
	return releases, unread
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
