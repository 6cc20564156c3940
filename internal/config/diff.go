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
	before := flatten(old)
	var changes []Change
	for _, change := range flatten(next) {
		if i := slices.IndexFunc(before, func(was Change) bool { return was.Path == change.Path }); i >= 0 {
			change.Old = before[i].New
			before = slices.Delete(before, i, i+1)
		}
		if change.Old != change.New {
			changes = append(changes, change.Masked())
		}
	}
	for _, gone := range before {
		changes = append(changes, Change{Path: gone.Path, Class: gone.Class, Old: gone.New}.Masked())
	}
	return changes
}

// Paths returns the path of each change.
func Paths(changes []Change) []string {
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

// SplitByRestart splits changes into those that apply now and those that wait for a restart.
func SplitByRestart(changes []Change) (applied, pending []Change) {
	for _, change := range changes {
		if change.Class == configv1.Restart {
			pending = append(pending, change)
		} else {
			applied = append(applied, change)
		}
	}
	return applied, pending
}

// Hash identifies a configuration by its values: two have the same hash if Diff finds nothing between them.
func Hash(cfg *configv1.ControllerManagerConfiguration) string {
	hash := sha256.New()
	for _, s := range flatten(cfg) {
		fmt.Fprintf(hash, "%q=%q\n", s.Path, s.New)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// KeepRestartFields returns a copy of next that has running's value for every field of class restart.
func KeepRestartFields(running, next *configv1.ControllerManagerConfiguration) *configv1.ControllerManagerConfiguration {
	kept := next.DeepCopy()
	from := settingsOf(reflect.ValueOf(running.DeepCopy()).Elem(), "", "")
	for i, s := range settingsOf(reflect.ValueOf(kept).Elem(), "", "") {
		if s.Class == configv1.Restart {
			s.value.Set(from[i].value)
		}
	}
	return kept
}

// flatten returns each setting as the Change that would add it.
func flatten(cfg *configv1.ControllerManagerConfiguration) []Change {
	var all []Change
	for _, s := range settingsOf(reflect.ValueOf(cfg).Elem(), "", "") {
		if s.Path != "plugins" {
			all = append(all, Change{Path: s.Path, Class: s.Class, New: s.text()})
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(cfg.Plugins)) {
			for _, p := range settingsOf(reflect.ValueOf(cfg.Plugins[name]), joinPath(s.Path, name), s.Class) {
				if hasOwnJSONForm(p.value.Type()) {
					all = append(all, flattenRaw(encode(p.value), p.Path, p.Class)...)
				} else {
					all = append(all, Change{Path: p.Path, Class: p.Class, New: p.text()})
				}
			}
		}
	}
	return all
}

// flattenRaw lists a plugin's settings. It does not know their Go type, so it treats each key of a map as a setting.
func flattenRaw(node *yaml.Node, path string, class configv1.Class) []Change {
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return []Change{{Path: path, Class: class, New: oneLine(node)}}
	}
	var all []Change
	for _, e := range entriesOf(node) {
		all = append(all, flattenRaw(e.value, joinPath(path, e.key.Value), class)...)
	}
	return all
}
