package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/fleet/chart"
	"github.com/tenderfleet/tender/internal/fleet/diff"
)

// predictor predicts a chart's objects with the user's helm, and these arguments for `helm template`.
// That is never told of an upgrade, at which many charts insist on finding their earlier passwords on the cluster.
func predictor(ctx context.Context, args []string) diff.Predict {
	return func(release *render.Helm, objects []manifest.Object) ([]manifest.Object, error) {
		return chart.Predict(ctx, release, objects, args...)
	}
}

// TryChart renders the chart of an edit, if it has one, for the first cluster that it selects. It returns an error if Helm is sure to fail
// on the clusters, and a warning if that depends on them.
func (f Fleet) TryChart(ctx context.Context, edit Edit) (warnings []string, err error) {
	source := render.Parse(edit.New)
	if source.Helm == nil {
		return nil, nil
	}
	objects, subject := source.Objects, "the chart "+source.Helm.Chart.Name
	if source.VariesByCluster() || source.CopiesSecrets() {
		clusters, err := f.Metadata(ctx, fleetv1.ClusterKind)
		at := slices.IndexFunc(clusters, func(c metav1.PartialObjectMetadata) bool {
			return source.Selects(&fleetv1.Cluster{ObjectMeta: c.ObjectMeta})
		})
		if at < 0 {
			return nil, err
		}
		cluster := &fleetv1.Cluster{}
		if err := f.Get(ctx, f.Key(clusters[at].Name), cluster); err != nil {
			return nil, err
		}
		if objects, _, err = source.Render(cluster, render.StandIn, nil); err != nil {
			return nil, nil // That cluster is held, and its status says why.
		}
		subject += ", with the values of the cluster " + cluster.Name + ","
	}
	failure := chart.Try(ctx, source.Helm, objects, edit.HelmArgs...)
	if failure == nil {
		return nil, nil
	}
	says := func(text string) bool { return strings.Contains(failure.Error(), text) }
	asksCluster := says("kubeVersion") || chart.WithoutCluster(source.Helm.Chart) != nil && !says("specifications of the schema")
	if !says("parse error at") && (source.VariesByCluster() || source.CopiesSecrets() || asksCluster) {
		return []string{fmt.Sprintf("%s cannot be rendered here, and may fail on the clusters too: %v", subject, failure)}, nil
	}
	return nil, chart.NotRendered(source.Helm.Chart, failure)
}
