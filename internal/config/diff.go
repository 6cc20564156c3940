package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// Change is a setting that differs between two configurations. A list, a map or a selector is one setting.
type Change struct {
	Path  string         `json:"path"`
	Class configv1.Class `json:"class"`
	// Old and New are one line each, and empty where a configuration lacks the setting.
	Old string `json:"old"`
	New string `json:"new"`
}

// String returns the change in the form that the log uses.
func (c Change) String() string {
	return fmt.Sprintf("%s: %s -> %s (%s)", c.Path, c.Old, c.New, c.Class)
}

// Diff returns the settings that differ, in the order of the file. Their credentials are hidden.
func Diff(old, next *configv1.ControllerManagerConfiguration) []Change {
	before, after := flatten(old), flatten(next)
	var changes []Change
	for _, n := range after {
		change := Change{Path: n.path, Class: n.class, New: n.text}
		if i := slices.IndexFunc(before, func(o settingText) bool { return o.path == n.path }); i >= 0 {
			change.Old = before[i].text
			before = slices.Delete(before, i, i+1)
		}
		if change.Old != change.New {
			changes = append(changes, change.Masked())
		}
	}
	for _, o := range before {
		changes = append(changes, Change{Path: o.path, Class: o.class, Old: o.text}.Masked())
	}
	return changes
}

// Hash identifies a configuration by its values: two have the same hash if Diff finds nothing between them.
func Hash(cfg *configv1.ControllerManagerConfiguration) string {
	hash := sha256.New()
	for _, s := range flatten(cfg) {
		fmt.Fprintf(hash, "%q=%q\n", s.path, s.text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// KeepRestartFields returns a copy of next that has running's value for every field of class restart.
func KeepRestartFields(running, next *configv1.ControllerManagerConfiguration) *configv1.ControllerManagerConfiguration {
	kept := next.DeepCopy()
	from := settingsOf(reflect.ValueOf(running.DeepCopy()).Elem(), "", "")
	for i, s := range settingsOf(reflect.ValueOf(kept).Elem(), "", "") {
		if s.class == configv1.Restart {
			s.value.Set(from[i].value)
		}
	}
	return kept
}

// settingText is a setting with its value as text.
type settingText struct {
	path  string
	class configv1.Class
	text  string
}

func flatten(cfg *configv1.ControllerManagerConfiguration) []settingText {
	var all []settingText
	for _, s := range settingsOf(reflect.ValueOf(cfg).Elem(), "", "") {
		plugins, ok := reflect.TypeAssert[map[string]configv1.Plugin](s.value)
		if !ok {
			all = append(all, settingText{s.path, s.class, oneLine(encode(s.value))})
		}
		for _, name := range slices.Sorted(maps.Keys(plugins)) {
			for _, p := range settingsOf(reflect.ValueOf(plugins[name]), joinPath(s.path, name), s.class) {
				if hasOwnJSONForm(p.value.Type()) {
					all = append(all, flattenRaw(encode(p.value), p.path, p.class)...)
				} else {
					all = append(all, settingText{p.path, p.class, oneLine(encode(p.value))})
				}
			}
		}
	}
	return all
}

// flattenRaw lists a plugin's settings. It does not know their Go type, so it treats each key of a map as a setting.
func flattenRaw(node *yaml.Node, path string, class configv1.Class) []settingText {
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return []settingText{{path, class, oneLine(node)}}
	}
	var all []settingText
	for _, e := range entriesOf(node) {
		all = append(all, flattenRaw(e.value, joinPath(path, e.key.Value), class)...)
	}
	return all
}
