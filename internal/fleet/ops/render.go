package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Moment says which of a cluster's objects to render.
type Moment int

// A cluster is Offered some revisions now, is Running those that it last reported, and gets the Newest once every rollout has reached it.
const (
	Offered Moment = iota
	Running
	Newest
)

// Rendering is the objects of one cluster.
type Rendering struct {
	Cluster  string
	Releases []RenderedRelease
	// Warnings say how it may not be what a person expects.
	Warnings []string
}

// RenderedRelease is one release of a cluster. Origin names its SyncedObject, and its revision unless that is the newest.
type RenderedRelease struct {
	Name, Origin string
	// Documents are its objects as YAML, with today's values filled in and Secrets masked.
	Documents []string

	objects []manifest.Object
}

// clusterRenderer is one run of Render.
type clusterRenderer struct {
	fleet   Fleet
	planner *planner
	// written are the SyncedObjects that Tender does not generate.
	written []fleetv1.SyncedObject
	// only are the releases that were asked for, and missing those of them that no cluster has had so far.
	only, missing []string
	// unfinished is the result of unfinishedRollouts.
	unfinished []view.Offer
	// revisions caches the revisions that have been read, by their objects' names.
	revisions map[string]*render.Source
	// secretErr is why a Secret could not be read, and warnings are those that have not been shown yet.
	secretErr error
	warnings  []string
}

// Render calls show with the objects of each cluster in turn. only names the releases to render, and is empty for all.
func (f Fleet) Render(ctx context.Context, clusters []fleetv1.Cluster, moment Moment, only []string, show func(Rendering)) (err error) {
	r := &clusterRenderer{fleet: f, only: only, missing: slices.Clone(only), revisions: map[string]*render.Source{}}
	if r.planner, err = f.newPlanner(ctx, nil, f.realSecrets(ctx, &r.secretErr), []byte(rand.Text())); err != nil {
		return err
	}
	r.written = slices.DeleteFunc(slices.Clone(r.planner.SyncedObjects), func(so fleetv1.SyncedObject) bool { return so.IsGenerated() })
	if moment == Offered {
		if r.unfinished, err = r.unfinishedRollouts(ctx); err != nil {
			return err
		}
	}
	secrets := diff.SecretValuesOf(r.written)
	for i := range clusters {
		cluster := &clusters[i]
		releases, err := r.releasesOf(ctx, cluster, moment)
		if err != nil {
			return err
		}
		for at, release := range releases {
			for _, object := range release.objects {
				if object.IsLeftOut() {
					continue
				}
				text, err := secrets.MaskedYAML(object, cluster)
				if err != nil {
					return err
				}
				releases[at].Documents = append(releases[at].Documents, text)
			}
		}
		show(Rendering{Cluster: cluster.Name, Releases: releases, Warnings: r.warnings})
		r.warnings = nil
	}
	if len(r.missing) > 0 {
		return fmt.Errorf("there is no release %s here: `tenderctl status cluster/%s` lists them", r.missing[0], clusters[0].Name)
	}
	return nil
}

func (r *clusterRenderer) releasesOf(ctx context.Context, cluster *fleetv1.Cluster, moment Moment) ([]RenderedRelease, error) {
	r.secretErr = nil
	switch planned := r.planner.plan(cluster, r.planner.sources); {
	case r.secretErr != nil:
		return nil, r.secretErr
	case moment == Running:
		return r.running(ctx, cluster, planned)
	case moment == Newest:
		return r.withOffers(ctx, cluster, planned, nil), nil
	default:
		return r.offered(ctx, cluster, planned), nil
	}
}

func (r *clusterRenderer) warnf(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// wants reports whether a release was asked for, and notes that it exists.
func (r *clusterRenderer) wants(release string) bool {
	r.missing = slices.DeleteFunc(r.missing, func(name string) bool { return name == release })
	return len(r.only) == 0 || slices.Contains(r.only, release)
}

func originOf(offer view.Offer) string {
	return fmt.Sprintf("%s, revision %d", offer.SyncedObject, offer.Number)
}

// revision returns the content of the revision that an offer names.
func (r *clusterRenderer) revision(ctx context.Context, offer view.Offer) (*render.Source, error) {
	name := fleetv1.RevisionName(offer.SyncedObject, offer.Number)
	if r.revisions[name] == nil {
		var stored fleetv1.SyncedObjectRevision
		if err := r.fleet.Get(ctx, r.fleet.Key(name), &stored); err != nil {
			return nil, err
		}
		source, err := revision.Parse(&stored, offer.Release)
		if err != nil {
			return nil, err
		}
		r.revisions[name] = source
	}
	return r.revisions[name], nil
}

// renderOffer returns the objects of the revision that a cluster is offered, with today's values and Secrets.
func (r *clusterRenderer) renderOffer(ctx context.Context, cluster *fleetv1.Cluster, offer view.Offer) ([]manifest.Object, error) {
	source, err := r.revision(ctx, offer)
	if err != nil {
		return nil, err
	}
	r.secretErr = nil
	objects, _, err := source.Render(cluster, r.planner.secrets, r.planner.hashKey)
	return objects, cmp.Or(r.secretErr, err)
}
