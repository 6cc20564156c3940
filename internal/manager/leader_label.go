package manager

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=pods,verbs=get;list;watch;patch

// leaderLabel keeps the label that the delivery Service selects on the leader's pod, and off every other.
type leaderLabel struct {
	client client.Client
	ownPod string
	// exclusive is false without leader election. Every replica then leads, and they would keep removing each other's label.
	exclusive bool
	// serving ends when this replica can answer every cluster.
	serving context.Context
}

// setupLeaderLabel adds a controller that starts when the process takes the lease.
func setupLeaderLabel(serving context.Context, mgr ctrl.Manager, options controller.Options, pod string, exclusive bool) error {
	return ctrl.NewControllerManagedBy(mgr).Named("leaderLabel").WithOptions(options).
		For(&corev1.Pod{}).
		Complete(leaderLabel{client: mgr.GetClient(), ownPod: pod, exclusive: exclusive, serving: serving})
}

func (l leaderLabel) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// The label stays where it is until then, because the leader before this one may still be answering.
	select {
	case <-l.serving.Done():
	case <-ctx.Done():
		return ctrl.Result{}, nil
	}
	var pod corev1.Pod
	if err := l.client.Get(ctx, request.NamespacedName, &pod); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	patch := client.MergeFrom(pod.DeepCopy())
	switch labelled := pod.Labels[manifests.LeaderLabel] == "true"; {
	case pod.Name == l.ownPod && !labelled:
		metav1.SetMetaDataLabel(&pod.ObjectMeta, manifests.LeaderLabel, "true")
	case pod.Name != l.ownPod && labelled && l.exclusive:
		delete(pod.Labels, manifests.LeaderLabel)
	default:
		return ctrl.Result{}, nil
	}
	if err := l.client.Patch(ctx, &pod, patch); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("changing the label %s of pod %s: %w", manifests.LeaderLabel, pod.Name, err)
	}
	log.FromContext(ctx).Info("Moved the leader's label", "pod", pod.Name, "leader", pod.Name == l.ownPod)
	return ctrl.Result{}, nil
}
