// Package version says which release a binary is.
package version

import "runtime/debug"

// release and image are set by the linker in a release's build.
var release, image string

// Image returns the manager's image for this release, or nothing if none was published.
func Image() string { return image }

// String returns the release, the module's version after `go install`, or v0.0.0-dev.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
