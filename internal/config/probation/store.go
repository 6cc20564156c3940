package probation

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,verbs=get;create
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=configmaps,resourceNames=tender-config-probation,verbs=update

// storedState is what the API server holds about probation.
type storedState struct {
	// Ruling is zero if the record is missing or damaged.
	Ruling
	// configMap holds the record. It has no resourceVersion if it does not exist.
	configMap *corev1.ConfigMap
	// latestFile is the digest of the text in the configuration's ConfigMap, and acceptedFile is that of the text that a user has accepted.
	latestFile, acceptedFile string
}

func (j *Judge) read(ctx context.Context) (storedState, error) {
	edited, err := configstatus.Get(ctx, j.Client, j.Namespace, manifests.ConfigMap)
	if err != nil {
		return storedState{}, err
	}
	stored := storedState{latestFile: configstatus.FileDigest(edited), acceptedFile: edited.Annotations[configstatus.AcceptedAnnotation]}
	if stored.configMap, err = configstatus.Get(ctx, j.Client, j.Namespace, ConfigMap); err != nil {
		return storedState{}, err
	}
	record := readWithBaseline(stored.configMap)
	if before, err := j.Loader.Load([]byte(record.Before)); err == nil {
		stored.Ruling = Ruling{Record: record, ReturnTo: before.Config}
	}
	return stored, nil
}

func (j *Judge) write(ctx context.Context, configMap *corev1.ConfigMap, record Record) error {
	if err := record.writeTo(configMap); err != nil {
		return err
	}
	return configstatus.Put(ctx, j.Client, configMap)
}
