package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/manifests"
)

// fleet is a client for the Clusters and SyncedObjects of one namespace of the hub, or of all namespaces if namespace is empty.
type fleet struct {
	client.WithWatch
	namespace string
	// rest makes requests for Tender's kinds that the client cannot.
	rest rest.Interface
	// listVersion is the resourceVersion that long lists ask for. It is empty for the current one.
	listVersion string
	// freshness says whether a manager keeps the statuses up to date.
	freshness *freshness.Checker
}

// fleet connects to the hub, and checks that Tender is installed there.
func (a *app) fleet() (fleet, error) { return a.fleetWithWarnings(a.warningWriter()) }

// fleetWithWarnings is fleet for a command that handles the API server's warnings itself.
func (a *app) fleetWithWarnings(warnings rest.WarningHandler) (fleet, error) {
	hub, err := a.clientWithWarnings(warnings)
	if err != nil {
		return fleet{}, err
	}
	// It is easy to run a command in the context of a member cluster by mistake.
	if _, err := hub.RESTMapper().RESTMapping(fleetv1.GroupVersion.WithKind(fleetv1.ClusterKind).GroupKind()); meta.IsNoMatchError(err) {
		return fleet{}, errors.New("this is not a hub, because it has no Cluster kind: name the hub with --context, or install Tender with `tenderctl init`")
	} else if err != nil {
		return fleet{}, fmt.Errorf("reaching the hub: %w", err)
	}
	f := fleet{WithWatch: hub}
	restConfig, err := a.restConfig()
	if err == nil {
		f.freshness, err = freshness.NewChecker(restConfig, manifests.Namespace)
	}
	if err == nil {
		restConfig.APIPath, restConfig.GroupVersion = "/apis", &fleetv1.GroupVersion
		restConfig.NegotiatedSerializer = serializer.NewCodecFactory(hub.Scheme()).WithoutConversion()
		f.rest, err = rest.RESTClientFor(restConfig)
	}
	if err == nil {
		f.namespace, err = a.namespace()
	}
	return f, err
}

func (f fleet) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: f.namespace, Name: name}
}

// find reads a Cluster or a SyncedObject. If it does not exist, the error suggests a similar name or another namespace.
func (f fleet) find(ctx context.Context, name string, obj client.Object) error {
	err := f.Get(ctx, f.key(name), obj)
	if !apierrors.IsNotFound(err) {
		return err
	}
	gvk, err := f.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	missing := fmt.Sprintf("there is no %s %q in namespace %s", gvk.Kind, name, f.namespace)
	// The suggestion is optional, so it does not matter if the user may not list.
	everywhere, _ := fleet{WithWatch: f.WithWatch}.metadata(ctx, gvk.Kind)
	if i := slices.IndexFunc(everywhere, func(other metav1.PartialObjectMetadata) bool { return other.Name == name }); i >= 0 {
		return fmt.Errorf("%s: did you mean --namespace %s?", missing, everywhere[i].Namespace)
	}
	nearest, distance := "", 3
	for _, other := range everywhere {
		if d := levenshtein.ComputeDistance(name, other.Name); d < distance && other.Namespace == f.namespace {
			nearest, distance = other.Name, d
		}
	}
	if nearest != "" {
		return fmt.Errorf("%s: did you mean %s?", missing, nearest)
	}
	return errors.New(missing)
}

// metadata lists the objects of a kind without their specs, which can be large.
func (f fleet) metadata(ctx context.Context, kind string) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(kind + "List"))
	err := f.List(ctx, list, client.InNamespace(f.namespace))
	return list.Items, err
}

// clusterChoice holds the flags with which the cluster commands select Clusters, as an alternative to naming them.
type clusterChoice struct {
	selector string
	all      bool
}

func (a *app) addClusterChoice(cmd *cobra.Command, choice *clusterChoice) {
	cmd.Flags().StringVarP(&choice.selector, "selector", "l", "", "The Clusters that have these labels, such as ring=canary")
	cmd.Flags().BoolVar(&choice.all, "all", false, "Every Cluster of the namespace")
	cmd.ValidArgsFunction = a.completeNames(fleetv1.ClusterKind, "")
	cmd.Args = func(_ *cobra.Command, names []string) error {
		if countTrue(len(names) > 0, choice.selector != "", choice.all) != 1 {
			return errors.New("say which Clusters, in one way: by name, with --selector, or with --all")
		}
		return nil
	}
}

// chosenClusters connects to the hub and returns at least one Cluster, in order of name.
func (a *app) chosenClusters(ctx context.Context, choice clusterChoice, names []string) (fleet, []fleetv1.Cluster, error) {
	selector, err := labels.Parse(choice.selector)
	if err != nil {
		return fleet{}, nil, fmt.Errorf("reading --selector: %w", err)
	}
	f, err := a.fleet()
	if err != nil {
		return f, nil, err
	}
	if len(names) > 0 {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		clusters := make([]fleetv1.Cluster, len(names))
		for i, name := range names {
			if err := f.find(ctx, name, &clusters[i]); err != nil {
				return f, nil, err
			}
		}
		return f, clusters, nil
	}
	var list fleetv1.ClusterList
	switch err := f.List(ctx, &list, client.InNamespace(f.namespace), client.MatchingLabelsSelector{Selector: selector}); {
	case err != nil:
		return f, nil, err
	case len(list.Items) > 0:
		return f, list.Items, nil
	case choice.all:
		return f, nil, fmt.Errorf("there is no Cluster in namespace %s: name another with --namespace", f.namespace)
	default:
		return f, nil, fmt.Errorf("no Cluster in namespace %s has the labels %s", f.namespace, selector)
	}
}

// completeNames returns a shell completion for the names of a kind's objects, each with a prefix.
func (a *app) completeNames(kind, prefix string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		f, err := a.fleet()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		objects, _ := f.metadata(cmd.Context(), kind)
		var names []cobra.Completion
		for _, obj := range objects {
			if name := prefix + obj.Name; strings.HasPrefix(name, typed) && !slices.Contains(given, name) {
				names = append(names, name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// manifestOf returns an object as YAML to keep in Git: its name, namespace and spec, and no annotations but those given.
func manifestOf[Spec fleetv1.ClusterSpec | fleetv1.SyncedObjectSpec](kind string, obj metav1.Object, spec Spec, annotations map[string]string) (string, error) {
	text, err := yaml.Marshal(struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            Spec              `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: fleetv1.GroupVersion.String(), Kind: kind},
		metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName(), Annotations: annotations},
		spec,
	})
	return string(text), err
}

func countTrue(facts ...bool) (n int) {
	for _, fact := range facts {
		if fact {
			n++
		}
	}
	return n
}
