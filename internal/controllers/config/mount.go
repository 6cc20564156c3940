package config

import (
	"context"
	"fmt"
	"math/bits"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// RefreshAnnotation is changed on the manager's own pod. Any change of a pod makes the kubelet refresh its mounts.
const RefreshAnnotation = fleetv1.Group + "/config-refresh"

// mountRefreshTimeout is how long an edit may take to reach the mounted file before the replica reports that it is behind.
const mountRefreshTimeout = 10 * time.Second

// observedEdit identifies the ConfigMap's latest text, and says when this replica first saw it.
type observedEdit struct {
	// digest is empty if there is no text.
	digest, resourceVersion string
	at                      time.Time
	observed                bool
}

func (e *observedEdit) observe(configMap *corev1.ConfigMap, inPod bool, now time.Time) {
	digest := ""
	if text, ok := configstatus.Text(configMap); ok {
		digest = configstatus.Digest(text)
	}
	if e.observed && digest == e.digest {
		return
	}
	// Outside a pod, no kubelet is about to copy the text found at start-up to the file, so there is nothing to wait for.
	if e.observed || inPod {
		e.at = now
	}
	e.digest, e.resourceVersion, e.observed = digest, configMap.ResourceVersion, true
}

func (e *observedEdit) isRecent(now time.Time) bool { return now.Sub(e.at) < mountRefreshTimeout }

// isUnreadBy reports whether the ConfigMap has a text that the replica has not read.
func (e *observedEdit) isUnreadBy(replica configstatus.Replica) bool {
	return e.digest != "" && e.digest != replica.File
}

// requestMountRefresh changes an annotation on the pod, which makes the kubelet refresh its mounts. The kubelet's cached ConfigMap may still
// be the old one, so this is repeated after 1, 2, 4 and 8 seconds.
func (r *Reconciler) requestMountRefresh(ctx context.Context, configMap *corev1.ConfigMap, replica configstatus.Replica, now time.Time) error {
	if !replica.InPod || !r.lastEdit.isUnreadBy(replica) || r.mountedWithSubPath() {
		return nil
	}
	var pod corev1.Pod
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: replica.Name}, &pod); err != nil {
		return client.IgnoreNotFound(err)
	}
	attempt := bits.Len(uint(min(now.Sub(r.lastEdit.at), mountRefreshTimeout) / time.Second))
	value := fmt.Sprintf("%s-%d", r.lastEdit.resourceVersion, attempt)
	if pod.Annotations[RefreshAnnotation] == value {
		return nil
	}
	log.FromContext(ctx).V(1).Info("The file is behind the ConfigMap; asking the kubelet to refresh it", "resourceVersion", configMap.ResourceVersion,
		"attempt", attempt)
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, RefreshAnnotation, value)
	if err := r.client.Patch(ctx, &pod, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("annotating pod %s: %w", pod.Name, err)
	}
	return nil
}

// whyBehind explains why the file differs from the ConfigMap. It is empty if they are equal, or if the file may still catch up.
func (r *Reconciler) whyBehind(configMap *corev1.ConfigMap, replica configstatus.Replica, now time.Time) string {
	behind := fmt.Sprintf("%s is behind ConfigMap %s", r.File, configMap.Name)
	switch {
	case !r.lastEdit.isUnreadBy(replica):
		return ""
	case r.mountedWithSubPath():
		return behind + ": it is mounted with subPath, which the kubelet never updates; mount the whole folder, or restart the pod after each edit"
	case r.lastEdit.isRecent(now):
		return ""
	case configstatus.Digest(config.Read(r.File).Text) == r.lastEdit.digest:
		return "" // The file has followed, and the replica is still busy with the edit before it.
	case !replica.InPod:
		return behind + ": this process has no pod, so no kubelet copies the ConfigMap there; edit the file itself"
	}
	return fmt.Sprintf("%s: the kubelet has not refreshed it; check that the pod mounts that ConfigMap at %s, and that its node is ready",
		behind, filepath.Dir(r.File))
}

// mountedWithSubPath reports whether the innermost volume mount that holds the file uses subPath.
func (r *Reconciler) mountedWithSubPath() bool {
	if r.Container == nil {
		return false
	}
	var innermost corev1.VolumeMount
	for _, mount := range r.Container.VolumeMounts {
		holds := strings.HasPrefix(filepath.Clean(r.File)+"/", filepath.Clean(mount.MountPath)+"/")
		if holds && len(mount.MountPath) > len(innermost.MountPath) {
			innermost = mount
		}
	}
	return innermost.SubPath != "" || innermost.SubPathExpr != ""
}
