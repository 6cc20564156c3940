// Package builtin lists the plugins that are part of every build of Tender.
package builtin

import (
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/plugins/agentmonitoring"
	"github.com/tenderfleet/tender/internal/plugins/clusterinfo"
)

// Registry returns the built-in plugins, in the order in which they run.
func Registry() plugins.Registry {
	return plugins.Registry{
		plugins.Register(clusterinfo.New, "Delivers a ConfigMap with the Cluster's name, labels and values, for Flux's substituteFrom."),
		plugins.Register(agentmonitoring.New, "Gives each cluster a Google service account for its logs and metrics, through Config Connector."),
	}
}

// Loader reads configurations that use only the built-in plugins. It is for generators and tests.
// The manager and tenderctl may have been built with more plugins, so they use the loader that they are given.
func Loader() config.Loader { return Registry().Loader() }
