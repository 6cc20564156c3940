package config

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,resourceNames=tender-config-history,verbs=update

// historyRetryInterval is the wait after the history could not be written.
const historyRetryInterval = 30 * time.Second

// recordHistory adds the leader's configuration to the history, if it is not the newest revision already.
func (r *Reconciler) recordHistory(ctx context.Context, state State, now time.Time) error {
	if state.Current == nil {
		return nil
	}
	statusConfigMap, err := configstatus.Get(ctx, r.client, r.Namespace, configstatus.ConfigMap)
	if err != nil {
		return err
	}
	recorder := history.Recorder{
		Loader: r.Loader, Release: state.Release, Now: now, Admissions: state.Admitted,
		FieldManager: func(file string) string { return r.fieldManager(ctx, file) },
	}
	for _, replica := range configstatus.Of(statusConfigMap).Replicas() {
		// Without leader election every replica is a leader. Only the first records, or each would keep adding its own file.
		if replica.Leader && replica.Name < state.Name {
			return nil
		}
		recorder.Admissions = slices.Concat(recorder.Admissions, replica.Admitted)
	}

	configMap, err := configstatus.Get(ctx, r.client, r.Namespace, history.ConfigMap)
	if err != nil {
		return err
	}
	revisions := history.Of(configMap)
	if fileIsOutdated(state, revisions) {
		return nil
	}
	recorder.Record(revisions, *state.Current)
	if revisions.Trim(state.HistoryLimit); maps.Equal(revisions, configMap.Data) {
		return nil
	}
	log.FromContext(ctx).V(2).Info("Writing the history", "file", state.File)
	_, err = r.writeConfigMap(ctx, configMap, revisions)
	return err
}

// fileIsOutdated reports whether the history already has the ConfigMap's text, which has yet to reach this pod. That happens when a replica
// takes the lease just after an edit. Its own file is then not a rollback.
func fileIsOutdated(state State, h history.History) bool {
	if !state.InPod || state.File == state.ConfigMap {
		return false
	}
	revisions, _ := h.Revisions()
	return len(revisions) > 0 && revisions[len(revisions)-1].File == state.ConfigMap
}

// fieldManager returns the field manager that last wrote the configuration's text. It is empty if the ConfigMap has another text by now.
func (r *Reconciler) fieldManager(ctx context.Context, file string) string {
	var configMap corev1.ConfigMap
	// The cache drops managed fields.
	if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: manifests.ConfigMap}, &configMap); err != nil {
		log.FromContext(ctx).V(1).Info("Cannot tell who edited the configuration", "cause", err.Error())
		return ""
	}
	if configstatus.FileDigest(&configMap) != file {
		return ""
	}
	var latest metav1.ManagedFieldsEntry
	for _, entry := range configMap.ManagedFields {
		if ownsText(entry) && !entry.Time.Before(latest.Time) {
			latest = entry
		}
	}
	return latest.Manager
}

func ownsText(entry metav1.ManagedFieldsEntry) bool {
	var owned struct {
		Data       map[string]struct{} `json:"f:data"`
		BinaryData map[string]struct{} `json:"f:binaryData"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
		return false
	}
	const key = "f:" + manifests.ConfigKey
	_, inData := owned.Data[key]
	_, inBinaryData := owned.BinaryData[key]
	return inData || inBinaryData
}
