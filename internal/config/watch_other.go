//go:build !linux

package config

import "os"

// excludeWriters has no means to tell here, so only the wait after a write guards against half a file.
func excludeWriters(*os.File) bool { return true }
