package config

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// ForeignPlugins returns the plugins that have a section in a text, and that the loader does not know.
func (l Loader) ForeignPlugins(text string) []string {
	src, err := parseSource([]byte(text))
	if err != nil {
		return nil
	}
	var names []string
	for _, e := range entriesOf(valueAt(src.root, "plugins")) {
		if !slices.ContainsFunc(l.Plugins, func(plugin Plugin) bool { return plugin.Name == e.key.Value }) {
			names = append(names, e.key.Value)
		}
	}
	return names
}

// WithPluginsOf returns a loader that also knows the plugins of a text that a manager has run on. It keeps their settings unchecked.
func (l Loader) WithPluginsOf(text string) Loader {
	for _, name := range l.ForeignPlugins(text) {
		l.Plugins = append(slices.Clip(l.Plugins), Plugin{Name: name, Settings: reflect.TypeFor[runtime.RawExtension]()})
	}
	return l
}

// HasForeignPlugins reports whether WithPluginsOf has added a plugin.
func (l Loader) HasForeignPlugins() bool {
	return slices.ContainsFunc(l.Plugins, func(plugin Plugin) bool { return plugin.Settings == reflect.TypeFor[runtime.RawExtension]() })
}
