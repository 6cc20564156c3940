package v1alpha1

// PluginStatus says whether a plugin still keeps the objects that it created for a Cluster up to date.
type PluginStatus struct {
	// Name is the plugin's name.
	Name string `json:"name"`

	// State is Active if the plugin runs on the Cluster. Otherwise it is Disabled, NotSelected or NotInstalled:
	// what the plugin created is still there, but is no longer kept current.
	State PluginState `json:"state"`
}

// PluginState says whether a plugin runs on a Cluster, or why it does not.
type PluginState string

// The states of a plugin on a Cluster.
const (
	// PluginActive means that the plugin is enabled and selects the Cluster.
	PluginActive PluginState = "Active"
	// PluginDisabled means that the plugin is disabled in the manager's configuration.
	PluginDisabled PluginState = "Disabled"
	// PluginNotSelected means that the plugin's clusterSelector does not match the Cluster.
	PluginNotSelected PluginState = "NotSelected"
	// PluginNotInstalled means that the manager was built without the plugin.
	PluginNotInstalled PluginState = "NotInstalled"
)
