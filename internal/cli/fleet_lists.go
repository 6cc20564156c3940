package cli

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// forReport returns a client whose lists of a large fleet come from the API server's cache, which may be a moment behind.
// With an etcd older than 3.5.13, any other list has the API server decode every object again, and takes three times as long.
func (f fleet) forReport(ctx context.Context) fleet {
	const largeFleet = 500
	var first fleetv1.ClusterList
	// If this fails, so does the list that follows, and that reports it.
	if f.List(ctx, &first, client.InNamespace(f.namespace), client.Limit(1)) == nil && ptr.Deref(first.RemainingItemCount, 0) >= largeFleet {
		f.listVersion = "0"
	}
	return f
}

// wholeList returns the options for a list that is not read in pages.
func (f fleet) wholeList() *client.ListOptions {
	return &client.ListOptions{Namespace: f.namespace, Raw: &metav1.ListOptions{ResourceVersion: f.listVersion}}
}

// listClusters decodes each Cluster as it arrives. A typed list would wait for the whole response, and then scan it several times.
func (f fleet) listClusters(ctx context.Context, selector labels.Selector) (clusters []fleetv1.Cluster, err error) {
	options := metav1.ListOptions{LabelSelector: selector.String(), ResourceVersion: f.listVersion}
	body, err := f.rest.Get().NamespaceIfScoped(f.namespace, f.namespace != "").Resource("clusters").
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the Clusters: %w", err)
	}
	defer body.Close()
	decoder := json.NewDecoder(body)
	for token := json.Token(nil); err == nil && token != json.Delim('['); { // The items are the only array of a list.
		token, err = decoder.Token()
	}
	for err == nil && decoder.More() {
		clusters = append(clusters, fleetv1.Cluster{})
		err = decoder.Decode(&clusters[len(clusters)-1])
	}
	if err == nil {
		_, err = decoder.Token() // This fails if the response was cut off.
	}
	if err != nil {
		return nil, fmt.Errorf("reading the list of Clusters: %w", err)
	}
	return clusters, nil
}

// listSyncedObjects returns those that users wrote. The Clusters' statuses tell all about the thousands that Tender generates.
func (f fleet) listSyncedObjects(ctx context.Context) ([]fleetv1.SyncedObject, error) {
	var written fleetv1.SyncedObjectList
	if err := f.List(ctx, &written, f.wholeList(), client.MatchingLabelsSelector{Selector: view.WrittenByUsers()}); err != nil {
		return nil, fmt.Errorf("listing the SyncedObjects: %w", err)
	}
	return written.Items, nil
}
