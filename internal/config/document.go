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

// document is a configuration in a struct type that is built at run time. The API's type
// holds the plugins as a map of raw JSON, but this type has a field for each plugin, with that
// plugin's own settings type. Code that walks a document therefore needs no special case for plugins.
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
			Tag:  reflect.StructTag(fmt.Sprintf("json:%q description:%q", plugin.Name, plugin.Summary)),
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

// copyFields copies between a struct and the variant that withField made of it, except for the field whose type differs.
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
	for _, m := range structFieldsOf(plugins.Type()) {
		var plugin configv1.Plugin
		copyFields(reflect.ValueOf(&plugin).Elem(), m.valueIn(plugins), settingsField)
		plugin.Config.Raw = []byte(jsonOf(encode(m.valueIn(plugins).FieldByName(settingsField))))
		cfg.Plugins[m.key] = plugin
	}
	return cfg
}

// documentOf is the inverse of config. Plugins and settings that cfg lacks are at their defaults.
func (l Loader) documentOf(cfg *configv1.ControllerManagerConfiguration, f *problemList) document {
	d := l.newDocument()
	copyFields(d.Value, reflect.ValueOf(cfg.DeepCopy()).Elem(), pluginsField)
	d.setHeader()
	plugins := d.FieldByName(pluginsField)
	for _, name := range slices.Sorted(maps.Keys(cfg.Plugins)) {
		path := field.NewPath("plugins", name)
		m, ok := structFieldByKey(plugins.Type(), name)
		if !ok {
			f.refuse(path, "%s", explainUnknownPlugin(name, keysOf(plugins.Type())))
			continue
		}
		plugin := cfg.Plugins[name]
		copyFields(m.valueIn(plugins), reflect.ValueOf(plugin.DeepCopy()).Elem(), settingsField)
		decoder{problemList: f, root: d.Type()}.decode(nodeOfJSON(plugin.Config.Raw), m.valueIn(plugins).FieldByName(settingsField), path.Child("config"))
	}
	return d
}
