package manager

import "github.com/tenderfleet/tender/internal/config"

// Loader reads configurations for a manager with the registered plugins.
func Loader() config.Loader { return config.Loader{} }
