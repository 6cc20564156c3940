package probation

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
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
	edited, err := j.get(ctx, manifests.ConfigMap)
	if err != nil {
		return storedState{}, err
	}
	text, _ := configstatus.Text(edited)
	stored := storedState{latestFile: configstatus.Digest(text), acceptedFile: edited.Annotations[configstatus.AcceptedAnnotation]}
	if stored.configMap, err = j.get(ctx, ConfigMap); err != nil {
		return storedState{}, err
	}
	record := readWithBaseline(stored.configMap)
	if before, err := j.Loader.Load([]byte(record.Before)); err == nil {
		stored.Ruling = Ruling{Record: record, ReturnTo: before.Config}
	}
	return stored, nil
}

// get returns an empty ConfigMap in place of one that does not exist.
func (j *Judge) get(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: j.Namespace, Name: name}}
	if err := j.Client.Get(ctx, client.ObjectKeyFromObject(configMap), configMap); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", name, err)
	}
	return configMap, nil
}

func (j *Judge) write(ctx context.Context, configMap *corev1.ConfigMap, record Record) error {
	err := record.writeTo(configMap)
	switch {
	case err != nil:
	case configMap.ResourceVersion == "":
		configMap.Labels = map[string]string{fleetv1.ComponentLabel: "config"}
		err = j.Client.Create(ctx, configMap)
	default:
		err = j.Client.Update(ctx, configMap)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s: %w", ConfigMap, err)
	}
	return nil
}
