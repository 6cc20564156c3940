// Package plugins keeps the list of the plugins that a binary was built with, and runs them on Clusters.
// The interface that they implement is in apis/plugin, and each built-in plugin is a package below this one.
package plugins

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/config"
)

// Registration describes a plugin, and constructs it from its settings.
type Registration struct {
	config.Plugin

	// construct takes the settings as the loader writes them: in JSON, with every default filled in.
	construct func(settings []byte) (plugin.ClusterRegistrationPlugin, error)
	// err says why the plugin cannot be used.
	err error
}

// Register describes a plugin by its constructor. The summary is the comment above the plugin's key in the configuration.
// If the plugin cannot be used, the error comes from [Registry.With].
func Register[Settings any, P plugin.ClusterRegistrationPlugin](constructor func(Settings) P, summary string) Registration {
	r := Registration{Plugin: config.Plugin{Summary: strings.Join(strings.Fields(summary), " "), Settings: reflect.TypeFor[Settings]()}}
	r.construct = func(raw []byte) (plugin.ClusterRegistrationPlugin, error) {
		var settings Settings
		// JSON is not decoded over the defaults, because the entries of a default map would then be added to the user's.
		if len(raw) == 0 {
			settings = *configv1.DefaultOf[Settings]()
		} else if err := json.Unmarshal(raw, &settings); err != nil {
			return nil, fmt.Errorf("reading its settings: %w", err)
		}
		return constructor(settings), nil
	}
	err := config.CheckSettingsType(r.Settings)
	if err == nil {
		err = catchPanic("its constructor or its Component method", func() error {
			r.Name = constructor(*configv1.DefaultOf[Settings]()).Component()
			return nil
		})
	}
	if err != nil {
		r.err = fmt.Errorf("cannot register the plugin of type %s: %w", reflect.TypeFor[P](), err)
	}
	return r
}

// Registry lists the plugins that a binary was built with, in the order in which they run.
type Registry []Registration

// With returns a registry that has more plugins, or an error about the first of them that cannot be used.
func (r Registry) With(added ...Registration) (Registry, error) {
	r = slices.Clone(r)
	for _, registration := range added {
		if registration.err != nil {
			return nil, registration.err
		}
		if err := r.checkAddition(registration); err != nil {
			return nil, fmt.Errorf("cannot register the plugin %q: %w", registration.Name, err)
		}
		r = append(r, registration)
	}
	return r, nil
}

func (r Registry) checkAddition(added Registration) error {
	const advice = "return another name from its Component method"
	switch problems := validation.IsDNS1123Label(added.Name); {
	case len(problems) > 0:
		return fmt.Errorf("the name must be at most 63 lower-case letters, digits and hyphens, with no hyphen at either end: %s", advice)
	case slices.Contains(configv1.ControllerNames(), added.Name):
		return fmt.Errorf("a built-in controller has that name: %s", advice)
	case slices.ContainsFunc(r, func(other Registration) bool { return other.Name == added.Name }):
		return fmt.Errorf("another plugin has that name: register it only once, or %s", advice)
	}
	// Every configuration contains the defaults of the plugins that it does not mention, so bad defaults would make all of them invalid.
	loader := Registry{added}.Loader()
	loaded, err := loader.Load([]byte("apiVersion: " + configv1.GroupVersion.String() + "\nkind: " + configv1.Kind + "\n"))
	if err != nil {
		return fmt.Errorf("its default settings are not valid; report a missing setting from Reconcile instead:\n%w", err)
	}
	_, err = added.construct(loaded.Config.Plugins[added.Name].Config.Raw)
	return err
}

// Loader returns a configuration loader that knows the settings of these plugins.
func (r Registry) Loader() config.Loader {
	var loader config.Loader
	for _, registration := range r {
		loader.Plugins = append(loader.Plugins, registration.Plugin)
	}
	return loader
}

// catchPanic calls into a plugin's code, and turns a panic into an error.
func catchPanic(what string, call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%s panicked: %v", what, value)
		}
	}()
	return call()
}
