// Package v1beta1 is the current version of the manager's configuration.
//
// A field is declared once, here. Its comment is its documentation, and its
// tags declare everything else:
//
//	default:"…"  its default, in YAML; without it, the zero value
//	class:"…"    how an edit takes effect; a struct's fields inherit it
//	enum:"a,b"   the values it may have, in any letter case
//	minimum:"…"  and maximum:"…", its bounds, in its own notation
//
// On a list or a map, enum and the bounds apply to each element. A list or a map
// is one setting, with one class, and a file's value replaces the whole default.
//
// A rule that tags cannot express is a method of the struct: see [Validator].
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package v1beta1

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Kind is the configuration's kind.
const Kind = "ControllerManagerConfiguration"

// GroupVersion identifies this version of the configuration.
var GroupVersion = schema.GroupVersion{Group: "config.tenderfleet.io", Version: "v1beta1"}

// Class says how an edit of a field takes effect.
type Class string

// The classes.
const (
	// Live fields apply to the running controllers.
	Live Class = "live"
	// Rebuild fields restart the controllers inside the running process.
	Rebuild Class = "rebuild"
	// Restart fields wait until the pod restarts.
	Restart Class = "restart"
)

// Validator is a part of the configuration, or a plugin's settings, with rules
// of its own. The loader calls it on every struct that implements it, so an
// implementation does not descend into its fields.
//
// +kubebuilder:object:generate=false
type Validator interface {
	Validate(path *field.Path) field.ErrorList
}
