// Package config decodes, upgrades, validates, compares and edits the manager's
// configuration. It knows no controller.
package config

import (
	"reflect"

	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// Plugin tells the loader of a plugin.
type Plugin struct {
	// Name is its key under plugins.
	Name string
	// Summary is the one-line comment above that key.
	Summary string
	// Settings is the struct type of its config, tagged like the configuration's own.
	Settings reflect.Type
}

// Loader reads configurations for a manager that has these plugins.
type Loader struct {
	Plugins []Plugin
}

// Result is a configuration that loaded.
type Result struct {
	// Config is in the newest version, with every default filled in, the plugins' too.
	Config *configv1.ControllerManagerConfiguration
	// From is the apiVersion that the text had.
	From string
	// Warnings name what was dropped, changed or looks unwise.
	Warnings []string
}

// Load reads the text of a configuration file.
func (l Loader) Load(data []byte) (*Result, error) {
	c := configv1.Default()
	if err := yaml.UnmarshalStrict(data, c); err != nil {
		return nil, err
	}
	return &Result{Config: c, From: c.APIVersion}, nil
}
