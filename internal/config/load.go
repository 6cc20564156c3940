// Package config decodes, upgrades, validates, compares and edits the manager's
// configuration. It does not depend on any controller.
package config

import (
	"reflect"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// Plugin describes a plugin's settings to the loader.
type Plugin struct {
	// Name is its key under plugins.
	Name string
	// Summary is the one-line comment above that key.
	Summary string
	// Settings is the struct type of its config, tagged like the configuration's own.
	Settings reflect.Type
}

// Loader reads configurations for a manager that has these plugins.
type Loader struct {
	Plugins []Plugin
	// Comment returns the comment of a field, named as package.Type.Field by its
	// import path. Only the generator sets it; nil is the comments it last wrote.
	Comment func(declaration string) string
}

// Result is a configuration that loaded.
type Result struct {
	// Config is in the newest version, with every default filled in, the plugins' too.
	Config *configv1.ControllerManagerConfiguration
	// From is the apiVersion that the text had.
	From string
	// Moves name the fields of an older version that have a new place.
	Moves []string
	// Warnings name what was dropped, changed or looks unwise.
	Warnings []string
}

// Load reads the text of a configuration file of any version, or of a ConfigMap
// that holds one. The error is a [Problems].
func (l Loader) Load(data []byte) (*Result, error) {
	r, err := l.read(data)
	if err != nil {
		return nil, err
	}
	return r.finish()
}

// Default returns the configuration with every field at its default, the plugins' too.
func (l Loader) Default() *configv1.ControllerManagerConfiguration {
	return l.newDocument().config()
}

// partialResult is a text that has been decoded and upgraded, but not yet validated.
type partialResult struct {
	*problemList
	document document
	from     string
	moves    []string
}

// read decodes and upgrades a text. It returns an error only if the text cannot be read at
// all. Errors in single fields are collected in the result's problemList.
func (l Loader) read(data []byte) (*partialResult, error) {
	src, err := parseSource(data)
	if err != nil {
		return nil, err
	}
	version, err := identify(src)
	if err != nil {
		return nil, err
	}
	r := &partialResult{problemList: newProblemList(src), from: scalarAt(src.root, "apiVersion")}
	r.checkNotTruncated(src.root)
	if version.empty == nil {
		r.document = l.newDocument()
		r.decodeRoot(src.root, r.document.Value, version.lenient)
	} else {
		r.document = l.documentOf(r.upgrade(version), r.problemList)
	}
	return r, nil
}

// finish validates what was read.
func (r *partialResult) finish() (*Result, error) {
	r.validate(r.document.Value, nil, "")
	cfg := r.document.config()
	r.addAll(cfg.Validate(nil))
	if err := r.err(); err != nil {
		return nil, err
	}
	r.warnOfUnsafeSettings(cfg)
	return &Result{Config: cfg, From: r.from, Moves: r.moves, Warnings: r.warnings.lines()}, nil
}
