package install

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// ConfigChange says what happens to the configuration.
type ConfigChange struct {
	// Before and After are the text, in UTF-8 even if the ConfigMap holds UTF-16.
	Before, After string
	// Restored is true if the ConfigMap has no configuration, and Before is the manager's last good copy.
	Restored bool
	// Summary says where After comes from.
	Summary  string
	Warnings []string
	// Live is the ConfigMap as the hub has it, or nil.
	Live *corev1.ConfigMap

	config *configv1.ControllerManagerConfiguration
	// from and to are the releases that Before and After are written for.
	from, to string
}

// storedConfig is what the hub has of a manager's configuration.
type storedConfig struct {
	// configMap is nil if it does not exist.
	configMap *corev1.ConfigMap
	// text is written for release. If restored is true, it is the last good copy, because the ConfigMap has no text.
	text, release string
	restored      bool
	// previous is the text that the last upgrade or downgrade replaced, and is written for previousRelease.
	previous, previousRelease string
	// edited is true if the text has been edited since then.
	edited bool
}

// restoredWarning tells the user what the last good copy does and does not hold.
const restoredWarning = "ConfigMap " + manifests.ConfigMap + " has no configuration, so it is restored from the last good copy in ConfigMap " +
	configstatus.ConfigMap + "; that copy lacks your comments, and any edit that was rejected or was waiting for a restart"

// planConfig works out the text for this release from what the hub has, if anything.
func (d Distribution) planConfig(stored storedConfig, installed record, options Options, upgrade bool) (*ConfigChange, error) {
	defaults := d.Loader.DefaultFile()
	c := &ConfigChange{
		Before: stored.text, Restored: stored.restored && options.Config == nil, Live: stored.configMap,
		from: installed.version, to: d.Version,
	}
	oldDefaults := []byte(installed.defaults)
	// The text may be for another release than the record, if a run was interrupted between writing the two.
	if stored.release != "" && stored.release != c.from && (stored.restored || stored.release == d.Version || stored.previousRelease == c.from) {
		c.from, oldDefaults = stored.release, nil
	}
	if len(oldDefaults) == 0 {
		oldDefaults = defaults
	}

	source, origin, base := []byte(c.Before), "ConfigMap "+manifests.ConfigMap, oldDefaults
	current, unreadable := d.Loader.Load(source)
	alreadyDowngraded := c.from == d.Version && isNewer(stored.previousRelease, d.Version)
	switch {
	case options.Config != nil:
		source, origin, base, c.Summary = options.Config, "--config", defaults, "taken from --config"
	case c.Before == "":
		source, base, c.Summary = defaults, nil, "the defaults"
		if installed.version != "" && (stored.configMap != nil || upgrade) {
			c.Warnings = append(c.Warnings, "the hub has neither a configuration nor a last good copy, so the defaults are used: give yours with --config")
		}
	case isNewer(c.from, d.Version) && stored.previous != "" && !stored.edited && (stored.previousRelease == d.Version || unreadable != nil):
		source, origin, base, c.Summary, c.Restored = []byte(stored.previous), PreviousKey, nil, "restored from "+PreviousKey, false
	case !upgrade && bytes.Equal(oldDefaults, defaults) && (!c.Restored || c.from == c.to), alreadyDowngraded:
		// There is nothing to merge for init, or for the second run of a downgrade.
		base, c.Summary = nil, "kept"
	default:
		c.Summary = "merged with this release's defaults"
	}
	if c.Restored {
		origin, c.Summary = "the last good copy in ConfigMap "+configstatus.ConfigMap, "restored from the last good copy, and "+c.Summary
		c.Warnings = append(c.Warnings, restoredWarning)
	}
	if err := d.writeNewText(c, source, base, options.URL); err != nil {
		advice := ""
		if options.Config == nil {
			advice = "\nCorrect it, or give a valid one with --config"
		}
		return nil, fmt.Errorf("%s is not a valid configuration for Tender %s:\n%w%s", origin, d.Version, err, advice)
	}

	if !upgrade && options.Config != nil && !stored.restored && c.Before != "" && c.Before != string(oldDefaults) && unreadable == nil {
		if !reflect.DeepEqual(current.Config, c.config) {
			return nil, fmt.Errorf("ConfigMap %s already holds another configuration: "+
				"leave out --config to keep it, or replace it with `tenderctl upgrade apply --config`", manifests.ConfigMap)
		}
		c.After, c.Summary = c.Before, "kept"
	}
	return c, nil
}

// restoreOnly returns the change that puts the last good copy back as it is, for the release that is installed.
func (stored storedConfig) restoreOnly(installedVersion string) *ConfigChange {
	release := cmp.Or(stored.release, installedVersion)
	return &ConfigChange{
		Before: stored.text, After: stored.text, Restored: true, Summary: "restored from the last good copy",
		Warnings: []string{restoredWarning}, Live: stored.configMap, from: release, to: release,
	}
}

// writeNewText sets c.After from source. It merges that with the old defaults in base, unless base is nil, and sets the URL if there is one.
func (d Distribution) writeNewText(c *ConfigChange, source, base []byte, url string) error {
	text := source
	if base != nil {
		merged, warnings, err := d.Loader.Merge(source, base)
		if err != nil {
			return err
		}
		text, c.Warnings = merged, append(c.Warnings, warnings...)
	}
	if url != "" {
		var err error
		if text, err = d.Loader.Set(text, "delivery.url="+url); err != nil {
			return fmt.Errorf("setting --url: %w", err)
		}
	}
	loaded, err := d.Loader.Load(text)
	if err != nil {
		return err
	}
	if base == nil {
		c.Warnings = append(c.Warnings, loaded.Warnings...)
	}
	c.After, c.config = string(text), loaded.Config
	return nil
}
