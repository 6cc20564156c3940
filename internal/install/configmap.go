package install

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// PreviousKey is the key of the configuration's ConfigMap that holds the text which the last upgrade or downgrade replaced.
const PreviousKey = configstatus.PreviousKey

// These annotations name the release that each of the two texts is written for. They change in the same write as the texts,
// so a second run knows what the first has done. The Deployment has releaseAnnotation too.
const (
	releaseAnnotation         = configstatus.ReleaseAnnotation
	previousReleaseAnnotation = fleetv1.Group + "/previous-release"
)

// upgradeFieldManager writes the text for another release. It owns the text until someone edits it, and the policy tender-downgrade
// goes by that too.
const upgradeFieldManager = fieldManager + "-upgrade"

func configRef(namespace string) Ref { return coreRef("ConfigMap", namespace, manifests.ConfigMap) }

// getConfigMap returns a ConfigMap, or nil if it does not exist.
func (i *Installer) getConfigMap(ctx context.Context, ref Ref) (*corev1.ConfigMap, error) {
	live := &corev1.ConfigMap{}
	if err := i.Client.Get(ctx, ref.ObjectKey, live); isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return live, nil
}

// readConfig returns the configuration of the manager that a record describes. If the ConfigMap has none, it returns the last good copy.
func (i *Installer) readConfig(ctx context.Context, installed record) (storedConfig, error) {
	live, err := i.getConfigMap(ctx, configRef(installed.namespace))
	if err != nil {
		return storedConfig{}, err
	}
	stored := storedConfig{configMap: live}
	if live != nil {
		stored.text, stored.release = configstatus.DecodedText(live, manifests.ConfigKey), live.Annotations[releaseAnnotation]
		stored.previous, stored.previousRelease = configstatus.DecodedText(live, PreviousKey), live.Annotations[previousReleaseAnnotation]
	}
	if stored.text != "" {
		writtenByUpgrade := slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == upgradeFieldManager && slices.Contains(fieldsOf(entry, nil), fieldPath("data", manifests.ConfigKey))
		})
		stored.edited = stored.text != stored.previous && !writtenByUpgrade
		return stored, nil
	}
	statusConfigMap, err := i.getConfigMap(ctx, coreRef("ConfigMap", installed.namespace, configstatus.ConfigMap))
	if statusConfigMap == nil {
		return stored, err
	}
	status := configstatus.Of(statusConfigMap)
	if release, found := chooseLastGood(status, installed.version); found {
		stored.text, stored.release, stored.restored = status.LastGood(release), release, true
	}
	return stored, nil
}

// chooseLastGood returns the release whose last good copy is to be restored. There are several copies after an upgrade.
// The leader's is the one in force; without a leader it is the installed release's, or else the newest release's.
func chooseLastGood(status configstatus.Status, installedVersion string) (release string, found bool) {
	var candidates []string
	for _, replica := range status.Replicas() {
		if replica.Leader {
			candidates = append(candidates, replica.Release)
		}
	}
	others := status.LastGoodReleases()
	slices.SortStableFunc(others, func(a, b string) int { return compareVersions(b, a) })
	for _, release := range slices.Concat(candidates, []string{installedVersion}, others) {
		if status.LastGood(release) != "" {
			return release, true
		}
	}
	return "", false
}

// configMap returns the ConfigMap as it is after the change.
func (c *ConfigChange) configMap(namespace string) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: manifests.ConfigMap}}
	if c.Live != nil {
		configMap = c.Live.DeepCopy()
	}
	configMap.APIVersion, configMap.Kind = "v1", "ConfigMap"
	// A change within one release does not overwrite the previous text, which a rollback to the release before still needs.
	otherRelease := c.from != "" && c.from != c.to
	if c.Before != "" && (otherRelease || c.Before != c.After && configstatus.DecodedText(configMap, PreviousKey) == "") {
		configstatus.SetText(configMap, PreviousKey, c.Before)
		metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, previousReleaseAnnotation, c.from)
	}
	// A text that does not change keeps its encoding.
	if configstatus.DecodedText(configMap, manifests.ConfigKey) != c.After {
		configstatus.SetText(configMap, manifests.ConfigKey, c.After)
	}
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, releaseAnnotation, c.to)
	return configMap
}

// writeConfig creates or updates the ConfigMap. It does not use server-side apply, so that an edit made since the plan causes a conflict.
func (i *Installer) writeConfig(ctx context.Context, c *ConfigChange) error {
	owner := client.FieldOwner(fieldManager)
	if c.from != "" && c.from != c.to {
		owner = upgradeFieldManager
	}
	var err error
	switch configMap := c.configMap(i.Namespace); {
	case c.Live == nil:
		err = i.Client.Create(ctx, configMap, owner)
	case !equalValues(configMap.Data, c.Live.Data) || !equalValues(configMap.BinaryData, c.Live.BinaryData) ||
		!equalValues(configMap.Annotations, c.Live.Annotations):
		err = i.Client.Update(ctx, configMap, owner)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", configRef(i.Namespace), err)
	}
	return nil
}
