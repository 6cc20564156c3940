package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// clusterChoice holds the flags with which the cluster commands select Clusters, as an alternative to naming them.
type clusterChoice struct {
	selector string
	all      bool
}

func (a *app) addClusterChoice(cmd *cobra.Command, choice *clusterChoice) {
	cmd.Flags().StringVarP(&choice.selector, "selector", "l", "", "The Clusters that have these labels, such as ring=canary")
	cmd.Flags().BoolVar(&choice.all, "all", false, "Every Cluster of the namespace")
	cmd.ValidArgsFunction = a.CompleteNames(fleetv1.ClusterKind, "")
	cmd.Args = func(_ *cobra.Command, names []string) error {
		if command.CountTrue(len(names) > 0, choice.selector != "", choice.all) != 1 {
			return errors.New("say which Clusters, in one way: by name, with --selector, or with --all")
		}
		return nil
	}
}

// chosenClusters connects to the hub and returns at least one Cluster, in order of name.
func (a *app) chosenClusters(ctx context.Context, choice clusterChoice, names []string) (ops.Fleet, []fleetv1.Cluster, error) {
	selector, err := labels.Parse(choice.selector)
	if err != nil {
		return ops.Fleet{}, nil, fmt.Errorf("reading --selector: %w", err)
	}
	f, err := a.Fleet()
	if err != nil {
		return f, nil, err
	}
	if len(names) > 0 {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		clusters := make([]fleetv1.Cluster, len(names))
		for i, name := range names {
			if err := f.Find(ctx, name, &clusters[i]); err != nil {
				return f, nil, err
			}
		}
		return f, clusters, nil
	}
	switch clusters, err := f.ListClusters(ctx, selector); {
	case err != nil || len(clusters) > 0:
		return f, clusters, err
	case choice.all:
		return f, nil, fmt.Errorf("there is no Cluster in namespace %s: name another with --namespace", f.Namespace)
	default:
		return f, nil, fmt.Errorf("no Cluster in namespace %s has the labels %s", f.Namespace, selector)
	}
}
