package plugins

import (
	"github.com/tenderfleet/tender/internal/config"
)

// Registry lists the plugins that a binary was built with, in the order in which they run.
type Registry []Registration

// Loader returns a configuration loader that knows the settings of these plugins.
func (r Registry) Loader() config.Loader {
	var loader config.Loader
	for _, registration := range r {
		loader.Plugins = append(loader.Plugins, config.Plugin{Name: registration.Name, Summary: registration.Summary, Settings: registration.Settings})
	}
	return loader
}
