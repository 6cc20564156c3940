package manager

import (
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/plugins/agentmonitoring"
	"github.com/tenderfleet/tender/internal/plugins/clusterinfo"
)

// registerPlugins lists the plugins, in the order in which they run.
func registerPlugins() []plugins.Registration {
	return []plugins.Registration{
		plugins.Register(clusterinfo.New, "Delivers a ConfigMap with the Cluster's name, labels and values, for Flux's substituteFrom."),
		plugins.Register(agentmonitoring.New, "Gives each cluster a Google service account for its logs and metrics, through Config Connector."),
	}
}

// Loader reads configurations for a manager with the registered plugins.
func Loader() config.Loader {
	var loader config.Loader
	for _, plugin := range registerPlugins() {
		loader.Plugins = append(loader.Plugins, config.Plugin{Name: plugin.Name, Summary: plugin.Summary, Settings: plugin.Settings})
	}
	return loader
}
