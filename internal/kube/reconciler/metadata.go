package reconciler

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// EachMetadata visits the metadata of a namespace's objects of one of Tender's kinds, holding a page or two at a time.
// The label selector may be empty.
func EachMetadata(ctx context.Context, uncached client.Reader, namespace, kind, selector string, visit func(metav1.Object)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(kind + "List"))
		paging := &client.ListOptions{Namespace: namespace, Limit: options.Limit, Continue: options.Continue, Raw: &options}
		return page, uncached.List(ctx, page, paging)
	})
	pages.PageBufferSize = 0
	err := pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		visit(item.(metav1.Object))
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing each %s of namespace %s: %w", kind, namespace, err)
	}
	return nil
}
