package install

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/manifests"
)

// Delete carries out a removal. It stops the controllers before it deletes any CRD. Otherwise they would see their objects being deleted, and
// delete the infrastructure behind them.
func (i *Installer) Delete(ctx context.Context, r *Removal) error {
	for _, ref := range r.Objects {
		remove := i.delete
		if ref.isWorkload() {
			remove = i.deleteWorkload
		}
		if err := remove(ctx, ref); err != nil {
			return err
		}
	}
	if r.record.provider == "" {
		// An interrupted run may have deleted the Deployment without waiting for its pods to end.
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{manifests.NameLabel: manifests.Deployment}}
		if err := i.waitForPods(ctx, i.Namespace, selector); err != nil {
			return err
		}
	}
	// Every CRD is marked for deletion before any finalizer is removed. A manager that still runs elsewhere then knows that Tender is being
	// uninstalled.
	for _, loss := range r.CRDs {
		if err := i.delete(ctx, loss.CRD); err != nil {
			return err
		}
	}
	for _, loss := range r.CRDs {
		if err := i.waitUntilGone(ctx, loss.CRD, func() error { return i.removeFinalizers(ctx, loss.kind) }); err != nil {
			return err
		}
	}
	for _, ref := range r.Namespaces {
		if err := errors.Join(i.delete(ctx, ref), i.waitUntilGone(ctx, ref, func() error { return nil })); err != nil {
			return err
		}
	}
	if r.record.provider != "" && len(r.record.objects) > 0 {
		return i.writeConfigMap(ctx, configMapOf(r.record))
	}
	return i.delete(ctx, r.record.configMap())
}

// deleteWorkload deletes a workload and waits for its pods to end.
func (i *Installer) deleteWorkload(ctx context.Context, ref Ref) error {
	live, err := i.get(ctx, ref)
	if live == nil {
		return err
	}
	var selector metav1.LabelSelector
	fields := membersAt(live.Object, "spec.selector").values
	if err := errors.Join(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector), i.delete(ctx, ref)); err != nil {
		return err
	}
	return i.waitForPods(ctx, ref.Namespace, &selector)
}

func (i *Installer) waitForPods(ctx context.Context, namespace string, selector *metav1.LabelSelector) error {
	return i.poll(ctx, func() (string, error) {
		pods, err := i.listPods(ctx, namespace, selector)
		if len(pods) == 0 {
			return "", err
		}
		return fmt.Sprintf("pod %s/%s has not ended", namespace, pods[0].Name), nil
	})
}

func (i *Installer) waitUntilGone(ctx context.Context, ref Ref, unblock func() error) error {
	return i.poll(ctx, func() (string, error) {
		if live, err := i.get(ctx, ref); live == nil {
			return "", err
		}
		return ref.String() + " is still being deleted", unblock()
	})
}

// removeFinalizers removes the finalizers from every object of a kind, because their controller no longer runs.
func (i *Installer) removeFinalizers(ctx context.Context, kind schema.GroupVersionKind) error {
	err := i.forEachObject(ctx, kind, func(ctx context.Context, obj *unstructured.Unstructured) error {
		if len(obj.GetFinalizers()) == 0 {
			return nil
		}
		return client.IgnoreNotFound(i.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	})
	if err != nil && !isAbsent(err) {
		return fmt.Errorf("removing the finalizers of each %s: %w", kind.Kind, err)
	}
	return nil
}
