package manager

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/probation"
)

// healthCache holds what probation reads of the Clusters. It runs only in the leader, and only while probation is on.
type healthCache struct {
	hub    *rest.Config
	client *http.Client
	// cache is nil if nothing is watched. err then says why the last Watch failed, if it did.
	cache      cache.Cache
	err        error
	namespaces []string
	stop       context.CancelFunc
}

// Watch implements [probation.Fleet].
func (h *healthCache) Watch(ctx context.Context, cfg *configuration) {
	if h.cache != nil {
		if cfg != nil && slices.Equal(h.namespaces, cfg.Cache.Namespaces) {
			return
		}
		h.stop()
	}
	if *h = (healthCache{hub: h.hub, client: h.client}); cfg != nil {
		h.err = h.start(ctx, cfg)
	}
}

func (h *healthCache) start(ctx context.Context, cfg *configuration) error {
	options := cacheOptions(cfg)
	options.Scheme, options.HTTPClient, options.DefaultTransform = healthScheme(), h.client, keepHealthOnly
	clusters, err := cache.New(h.hub, options)
	if err != nil {
		return err
	}
	if _, err := clusters.GetInformer(ctx, &clusterHealth{}); err != nil {
		return err
	}
	ctx, h.stop = context.WithCancel(ctx)
	h.cache, h.namespaces = clusters, cfg.Cache.Namespaces
	go func() { _ = clusters.Start(ctx) }() // It fails only if it is started twice.
	return nil
}

// Clusters implements [probation.Fleet]. If it gives up waiting, the watch goes on loading for the next call.
func (h *healthCache) Clusters(ctx context.Context) (iter.Seq[*fleetv1.Cluster], error) {
	if h.cache == nil {
		return nil, cmp.Or(h.err, errors.New("they are not being watched"))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if !h.cache.WaitForCacheSync(ctx) {
		return nil, errors.New("the API server has not listed them yet")
	}
	var list clusterHealthList
	err := h.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return func(yield func(*fleetv1.Cluster) bool) {
		var cluster fleetv1.Cluster
		for i := range list.Items {
			list.Items[i].into(&cluster)
			if !yield(&cluster) {
				return
			}
		}
	}, err
}

// clusterHealth is the part of a Cluster that probation reads. The watch is sent whole Clusters, and decodes only this.
type clusterHealth struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
		Delivery   struct {
			Releases []releaseHealth `json:"releases"`
		} `json:"delivery"`
	} `json:"status"`
}

// releaseHealth is the part of a ReleaseStatus that probation reads.
type releaseHealth struct {
	Name         string               `json:"name"`
	SyncedObject string               `json:"syncedObject"`
	State        fleetv1.ReleaseState `json:"state"`
	Message      string               `json:"message"`
	Offered      int32                `json:"offered"`

	Reason           fleetv1.ReleaseReason `json:"reason"`
	BlockedBy        fleetv1.ReleaseReason `json:"blockedBy"`
	ChangedInput     fleetv1.ChangedInput  `json:"changedInput"`
	StopsRamp        bool                  `json:"stopsRamp"`
	AppliedAt        metav1.Time           `json:"appliedAt"`
	NotReportedSince *metav1.Time          `json:"notReportedSince"`
}

// into overwrites a Cluster, and uses the memory of its releases again.
func (c *clusterHealth) into(cluster *fleetv1.Cluster) {
	cluster.ObjectMeta, cluster.Status.Conditions = c.ObjectMeta, c.Status.Conditions
	releases := cluster.Status.Delivery.Releases[:0]
	for _, release := range c.Status.Delivery.Releases {
		releases = append(releases, fleetv1.ReleaseStatus{
			Name: release.Name, State: release.State, Reason: release.Reason, Message: release.Message, BlockedBy: release.BlockedBy,
			ChangedInput: release.ChangedInput, StopsRamp: release.StopsRamp, AppliedAt: release.AppliedAt, NotReportedSince: release.NotReportedSince,
		})
	}
	cluster.Status.Delivery.Releases = releases
}

type clusterHealthList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []clusterHealth `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (c *clusterHealth) DeepCopyObject() runtime.Object {
	clone := &clusterHealth{TypeMeta: c.TypeMeta, ObjectMeta: *c.DeepCopy()}
	clone.Status.Conditions = slices.Clone(c.Status.Conditions)
	clone.Status.Delivery.Releases = slices.Clone(c.Status.Delivery.Releases)
	return clone
}

// DeepCopyObject implements runtime.Object.
func (l *clusterHealthList) DeepCopyObject() runtime.Object {
	clone := &clusterHealthList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		clone.Items = append(clone.Items, *l.Items[i].DeepCopyObject().(*clusterHealth))
	}
	return clone
}

// healthScheme reads the kind Cluster as a clusterHealth.
func healthScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(fleetv1.GroupVersion.WithKind(fleetv1.ClusterKind), &clusterHealth{})
	scheme.AddKnownTypeWithName(fleetv1.GroupVersion.WithKind(fleetv1.ClusterKind+"List"), &clusterHealthList{})
	metav1.AddToGroupVersion(scheme, fleetv1.GroupVersion)
	return scheme
}

// keepHealthOnly drops the metadata, conditions and releases that probation does not read.
func keepHealthOnly(obj any) (any, error) {
	cluster, ok := obj.(*clusterHealth)
	if !ok {
		return obj, nil
	}
	kept := metav1.ObjectMeta{
		Namespace: cluster.Namespace, Name: cluster.Name, ResourceVersion: cluster.ResourceVersion, DeletionTimestamp: cluster.DeletionTimestamp,
	}
	if filter, ok := cluster.Labels[fleetv1.WatchFilterLabel]; ok {
		kept.Labels = map[string]string{fleetv1.WatchFilterLabel: filter}
	}
	var conditions []metav1.Condition
	for _, conditionType := range probation.HealthConditions {
		if condition := meta.FindStatusCondition(cluster.Status.Conditions, conditionType); condition != nil {
			conditions = append(conditions, *condition)
		}
	}
	cluster.ObjectMeta, cluster.Status.Conditions = kept, compactConditions(conditions)
	var generated []releaseHealth
	for _, release := range cluster.Status.Delivery.Releases {
		// A user's SyncedObject may have such a name too, but it has numbered revisions.
		if release.SyncedObject == fleetv1.SyncedObjectName(cluster.Name, release.Name) && release.Offered == 0 {
			generated = append(generated, release)
		}
	}
	cluster.Status.Delivery.Releases = generated
	return cluster, nil
}
