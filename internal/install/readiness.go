package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// waitForDeployment waits for a rollout. The ssa package's Wait would report only the status InProgress, and not why a pod cannot start.
func (i *Installer) waitForDeployment(ctx context.Context, ref Ref) error {
	i.progressf("Waiting for %s", ref)
	return i.poll(ctx, func() (string, error) {
		deployment := &appsv1.Deployment{}
		if err := i.Client.Get(ctx, ref.ObjectKey, deployment); err != nil || rolledOut(deployment) {
			return "", err
		}
		pods, err := i.listPods(ctx, ref.Namespace, deployment.Spec.Selector)
		return fmt.Sprintf("%s is not ready: %s", ref, whyNotReady(deployment, pods)), err
	})
}

func (i *Installer) listPods(ctx context.Context, namespace string, labels *metav1.LabelSelector) ([]corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(labels)
	if err != nil {
		return nil, err
	}
	var list corev1.PodList
	err = i.Client.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
	return list.Items, err
}

func rolledOut(d *appsv1.Deployment) bool {
	want, s := *d.Spec.Replicas, d.Status
	return s.ObservedGeneration >= d.Generation && s.Replicas == want && s.UpdatedReplicas == want && s.AvailableReplicas == want
}

// whyNotReady returns the most useful explanation: why pods cannot be created, or else what is wrong with the newest pod.
func whyNotReady(d *appsv1.Deployment, pods []corev1.Pod) string {
	if d.Status.ObservedGeneration < d.Generation {
		return "the hub's Deployment controller has not seen it yet"
	}
	for _, condition := range d.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range pods {
		if problem := podProblem(pod); problem != "" && pod.DeletionTimestamp == nil {
			return "pod " + pod.Name + " " + problem
		}
	}
	return fmt.Sprintf("%d of %d pods are updated, %d available", d.Status.UpdatedReplicas, *d.Spec.Replicas, d.Status.AvailableReplicas)
}

func podProblem(pod corev1.Pod) string {
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Message != "" {
		return "failed: " + pod.Status.Message
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "cannot be scheduled: " + condition.Message
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch ended, waiting := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated), container.State.Waiting; {
		case container.Ready:
		case ended != nil && ended.ExitCode != 0:
			return fmt.Sprintf("exited with %d: %s", ended.ExitCode, cmp.Or(strings.TrimSpace(ended.Message), ended.Reason))
		case waiting != nil && waiting.Message != "":
			return fmt.Sprintf("cannot start (%s): %s", waiting.Reason, waiting.Message)
		case waiting != nil:
			return "is starting (" + waiting.Reason + ")"
		case container.State.Running != nil:
			return "runs, but has not passed its probes"
		}
	}
	return ""
}
