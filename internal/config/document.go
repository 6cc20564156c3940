package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// document is a configuration as its file has it. The API's type holds the
// plugins as a map of raw JSON; a document's has a field for each plugin, of that
// plugin's own type. So nothing that walks a document needs to know of plugins.
type document struct{ reflect.Value }

const pluginsField, settingsField = "Plugins", "Config"

// newDocument returns a document at its defaults.
func (l Loader) newDocument() document {
	var plugins []reflect.StructField
	for i, plugin := range l.Plugins {
		settings := plugin.Settings
		if settings == nil {
			settings = reflect.TypeFor[struct{}]()
		}
		plugins = append(plugins, reflect.StructField{
			Name: fmt.Sprintf("Plugin%d", i),
			Type: withField(reflect.TypeFor[configv1.Plugin](), settingsField, settings),
			Tag:  reflect.StructTag(fmt.Sprintf("json:%q summary:%q", plugin.Name, plugin.Summary)),
		})
	}
	d := document{newValue(withField(reflect.TypeFor[configv1.ControllerManagerConfiguration](), pluginsField, reflect.StructOf(plugins)))}
	d.setHeader()
	return d
}

func (d document) setHeader() {
	d.FieldByName("TypeMeta").Set(reflect.ValueOf(metav1.TypeMeta{APIVersion: configv1.GroupVersion.String(), Kind: configv1.Kind}))
}

// withField returns a struct like t, in which one field has another type.
func withField(t reflect.Type, name string, replacement reflect.Type) reflect.Type {
	var fields []reflect.StructField
	for f := range t.Fields() {
		if f.Name == name {
			f.Type = replacement
		}
		tag := fmt.Sprintf("%s declaration:%q", f.Tag, declarationOf(t, f))
		fields = append(fields, reflect.StructField{Name: f.Name, Type: f.Type, Tag: reflect.StructTag(tag)})
	}
	return reflect.StructOf(fields)
}

// copyFields copies between a struct and its twin from withField, all but the field that differs.
func copyFields(to, from reflect.Value, except string) {
	for f, value := range from.Fields() {
		if f.Name != except {
			to.FieldByName(f.Name).Set(value)
		}
	}
}

// config returns the document in the API's type.
func (d document) config() *configv1.ControllerManagerConfiguration {
	cfg := &configv1.ControllerManagerConfiguration{Plugins: map[string]configv1.Plugin{}}
	copyFields(reflect.ValueOf(cfg).Elem(), d.Value, pluginsField)
	plugins := d.FieldByName(pluginsField)
	for _, m := range membersOf(plugins.Type()) {
		var plugin configv1.Plugin
		copyFields(reflect.ValueOf(&plugin).Elem(), m.in(plugins), settingsField)
		plugin.Config.Raw = []byte(jsonOf(encode(m.in(plugins).FieldByName(settingsField))))
		cfg.Plugins[m.key] = plugin
	}
	return cfg
}

// documentOf is the inverse of config. Plugins and settings that cfg lacks are at their defaults.
func (l Loader) documentOf(cfg *configv1.ControllerManagerConfiguration, f *findings) document {
	d := l.newDocument()
	copyFields(d.Value, reflect.ValueOf(cfg.DeepCopy()).Elem(), pluginsField)
	d.setHeader()
	plugins := d.FieldByName(pluginsField)
	for _, name := range slices.Sorted(maps.Keys(cfg.Plugins)) {
		path := field.NewPath("plugins", name)
		m, ok := memberOf(plugins.Type(), name)
		if !ok {
			f.refuse(path, "unknown plugin: %s", choose(name, keysOf(plugins.Type())))
			continue
		}
		plugin := cfg.Plugins[name]
		copyFields(m.in(plugins), reflect.ValueOf(plugin.DeepCopy()).Elem(), settingsField)
		decoder{findings: f, root: d.Type()}.decode(nodeOfJSON(plugin.Config.Raw), m.in(plugins).FieldByName(settingsField), path.Child("config"))
	}
	return d
}
