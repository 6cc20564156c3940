package install

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// PreviousKey holds, beside the configuration, the text that the last upgrade or downgrade replaced.
const PreviousKey = "config.previous.yaml"

// These say which release each of the two texts was written for. They change in
// the same write as the texts, so a second run knows what the first has done.
// The Deployment has the first one too.
const (
	releaseAnnotation         = configstatus.ReleaseAnnotation
	previousReleaseAnnotation = fleetv1.Group + "/previous-release"
)

func configRef(namespace string) Ref { return coreRef("ConfigMap", namespace, manifests.ConfigMap) }

// ConfigChange is what becomes of the configuration.
type ConfigChange struct {
	Before, After string
	// Summary says where After comes from.
	Summary  string
	Warnings []string
	// Live is the ConfigMap that Before was read from, or nil.
	Live *corev1.ConfigMap

	config   *configv1.ControllerManagerConfiguration
	defaults []byte
	// from and to are the releases that Before and After are for.
	from, to string
}

// planConfig decides on the text for this release, given the ConfigMap and the record that the hub has, if any.
func (r Release) planConfig(live *corev1.ConfigMap, installed record, options Options, upgrade bool) (*ConfigChange, error) {
	defaults := r.Loader.DefaultFile()
	c := &ConfigChange{Live: live, defaults: defaults, from: installed.version, to: r.Version}
	oldDefaults, previous, previousRelease := []byte(installed.defaults), "", ""
	if live != nil {
		c.Before, previous, previousRelease = live.Data[manifests.ConfigKey], live.Data[PreviousKey], live.Annotations[previousReleaseAnnotation]
		if stamp := live.Annotations[releaseAnnotation]; stamp != "" && stamp != c.from && (stamp == r.Version || previousRelease == c.from) {
			// A run was interrupted between the configuration and the record.
			c.from, oldDefaults = stamp, nil
		}
	}
	if len(oldDefaults) == 0 {
		oldDefaults = defaults
	}

	source, origin, base := []byte(c.Before), "ConfigMap "+manifests.ConfigMap, oldDefaults
	_, unreadable := r.Loader.Load(source)
	switch downgrade := newer(c.from, r.Version); {
	case options.Config != nil:
		source, origin, base, c.Summary = options.Config, "--config", defaults, "taken from --config"
	case c.Before == "":
		source, base, c.Summary = defaults, nil, "the defaults"
	case downgrade && previous != "" && (previousRelease == r.Version || unreadable != nil):
		source, origin, base, c.Summary = []byte(previous), PreviousKey, nil, "restored from "+PreviousKey
		c.Warnings = append(c.Warnings, "edits made since the upgrade are not carried back: the text that has them moves to "+PreviousKey)
	case !upgrade && bytes.Equal(oldDefaults, defaults), previousRelease != "" && c.from == r.Version && newer(previousRelease, r.Version):
		// Neither init nor the second run of a downgrade has anything to merge.
		base, c.Summary = nil, "kept"
	default:
		c.Summary = "merged with this release's defaults"
	}
	if err := r.rewrite(c, source, base, options.URL); err != nil {
		if options.Config == nil {
			return nil, fmt.Errorf("%s is not a valid configuration for Tender %s:\n%w\nCorrect it, or give one that is with --config", origin, r.Version, err)
		}
		return nil, fmt.Errorf("%s is not a valid configuration for Tender %s:\n%w", origin, r.Version, err)
	}

	if !upgrade && options.Config != nil && c.Before != "" && c.Before != string(oldDefaults) && unreadable == nil {
		if current, _ := r.Loader.Load([]byte(c.Before)); !reflect.DeepEqual(current.Config, c.config) {
			return nil, fmt.Errorf("ConfigMap %s already holds another configuration: leave out --config to keep it, or replace it with `tenderctl upgrade apply --config`", manifests.ConfigMap)
		}
		c.After, c.Summary = c.Before, "kept"
	}
	return c, nil
}

// rewrite makes the new text from source: merged against base unless that is nil, and with the URL set.
func (r Release) rewrite(c *ConfigChange, source, base []byte, url string) error {
	text := source
	if base != nil {
		merged, warnings, err := r.Loader.Merge(source, base)
		if err != nil {
			return err
		}
		text, c.Warnings = merged, append(c.Warnings, warnings...)
	}
	if url != "" {
		var err error
		if text, err = r.Loader.Set(text, "delivery.url="+url); err != nil {
			return fmt.Errorf("setting --url: %w", err)
		}
	}
	loaded, err := r.Loader.Load(text)
	if err != nil {
		return err
	}
	if base == nil {
		c.Warnings = append(c.Warnings, loaded.Warnings...)
	}
	c.After, c.config = string(text), loaded.Config
	return nil
}

// configMap returns the ConfigMap as it is to be.
func (c *ConfigChange) configMap(namespace string) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: manifests.ConfigMap}}
	if c.Live != nil {
		configMap = c.Live.DeepCopy()
	}
	configMap.APIVersion, configMap.Kind = "v1", "ConfigMap"
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	// Within a release, the way back to the one before is worth more than the text of a moment ago.
	otherRelease := c.from != "" && c.from != c.to
	if c.Before != "" && (otherRelease || c.Before != c.After && configMap.Data[PreviousKey] == "") {
		configMap.Data[PreviousKey] = c.Before
		metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, previousReleaseAnnotation, c.from)
	}
	configMap.Data[manifests.ConfigKey] = c.After
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, releaseAnnotation, c.to)
	return configMap
}

// readConfig returns the ConfigMap of the manager in a namespace, or nil.
func (i *Installer) readConfig(ctx context.Context, namespace string) (*corev1.ConfigMap, error) {
	live, ref := &corev1.ConfigMap{}, configRef(namespace)
	if err := i.Client.Get(ctx, ref.ObjectKey, live); absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return live, nil
}

// writeConfig is no server-side apply: the text is the user's, and an edit made since the plan must not be lost.
func (i *Installer) writeConfig(ctx context.Context, c *ConfigChange) error {
	var err error
	switch configMap := c.configMap(i.Namespace); {
	case c.Live == nil:
		err = i.Client.Create(ctx, configMap, client.FieldOwner(fieldManager))
	case !maps.Equal(configMap.Data, c.Live.Data) || !maps.Equal(configMap.Annotations, c.Live.Annotations):
		err = i.Client.Update(ctx, configMap, client.FieldOwner(fieldManager))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", configRef(i.Namespace), err)
	}
	return nil
}
