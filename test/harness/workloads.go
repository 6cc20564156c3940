package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Workloads stands in for the pods of one namespace, on an API server that has no kubelet. It writes the status that each workload would
// get. A Job or a Deployment fails if its image has the text [Unhealthy], or if its namespace has crashed.
type Workloads struct {
	server    *APIServer
	namespace string

	mu      sync.Mutex
	jobs    []string
	crashed bool
}

// RunWorkloads starts Workloads, which last until the test ends.
func (s *APIServer) RunWorkloads(t T, namespace string) *Workloads {
	w := &Workloads{server: s, namespace: namespace}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() { stop(); running.Wait() })
	running.Go(func() {
		for ticks := time.Tick(300 * time.Millisecond); ctx.Err() == nil; <-ticks {
			w.advance(ctx)
		}
	})
	return w
}

// Jobs returns the name and the image of each Job that has run, in order.
func (w *Workloads) Jobs() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.jobs)
}

// Crash says whether the pods of every Deployment are down.
func (w *Workloads) Crash(crashed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.crashed = crashed
}

// advance ignores errors, because the next call tries again.
func (w *Workloads) advance(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var (
		jobs         batchv1.JobList
		deployments  appsv1.DeploymentList
		statefulSets appsv1.StatefulSetList
		daemonSets   appsv1.DaemonSetList
		claims       corev1.PersistentVolumeClaimList
	)
	for _, list := range []client.ObjectList{&jobs, &deployments, &statefulSets, &daemonSets, &claims} {
		_ = w.server.List(ctx, list, client.InNamespace(w.namespace))
	}
	update := func(obj client.Object, edit func()) (written bool) {
		before := obj.DeepCopyObject()
		edit()
		return !equality.Semantic.DeepEqual(before, obj) && w.server.Status().Update(ctx, obj) == nil
	}
	for _, job := range jobs.Items {
		if image := job.Spec.Template.Spec.Containers[0].Image; job.Status.StartTime == nil && update(&job, func() { finish(&job, image) }) {
			w.jobs = append(w.jobs, fmt.Sprint(job.Name, " ", image))
		}
	}
	for _, d := range deployments.Items {
		wanted := ptr.Deref(d.Spec.Replicas, 1)
		ready := wanted
		if w.crashed || strings.Contains(d.Spec.Template.Spec.Containers[0].Image, Unhealthy) {
			ready = 0
		}
		update(&d, func() {
			d.Status = appsv1.DeploymentStatus{
				ObservedGeneration: d.Generation, Replicas: wanted, UpdatedReplicas: wanted, ReadyReplicas: ready, AvailableReplicas: ready,
				Conditions: []appsv1.DeploymentCondition{
					{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
					{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
				},
			}
		})
	}
	for _, s := range statefulSets.Items {
		n := ptr.Deref(s.Spec.Replicas, 1)
		update(&s, func() {
			s.Status = appsv1.StatefulSetStatus{ObservedGeneration: s.Generation, Replicas: n, ReadyReplicas: n, CurrentReplicas: n, UpdatedReplicas: n}
		})
	}
	for _, d := range daemonSets.Items {
		update(&d, func() { d.Status = appsv1.DaemonSetStatus{ObservedGeneration: d.Generation} })
	}
	for _, claim := range claims.Items {
		update(&claim, func() { claim.Status.Phase = corev1.ClaimBound })
	}
}

func finish(job *batchv1.Job, image string) {
	now, conditions := new(metav1.Now()), []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	if job.Status.StartTime = now; !strings.Contains(image, Unhealthy) {
		job.Status.CompletionTime, job.Status.Succeeded, conditions = now, 1, []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
	}
	for _, condition := range conditions {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: condition, Status: corev1.ConditionTrue})
	}
}
