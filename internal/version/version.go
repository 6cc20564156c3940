// Package version says which release a binary is.
package version

import (
	"cmp"
	"runtime/debug"
)

const modulePath = "github.com/tenderfleet/tender"

// release and image are set by the linker in a release's build.
var release, image string

// Image returns the manager's image for this release, or nothing if none was published.
func Image() string { return image }

// String returns the release. In a build that names none, it is the version of Tender's module, or else v0.0.0-dev.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		// In a build with extra plugins, the main module is someone else's and Tender is a dependency.
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if version := cmp.Or(module.Replace, module).Version; module.Path == modulePath && version != "" && version != "(devel)" {
				return version
			}
		}
	}
	return "v0.0.0-dev"
}
