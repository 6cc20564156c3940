//go:build !linux

package config

import "os"

// excludeWriters cannot detect a writer on this system, so only the wait after a write guards against half a file.
func excludeWriters(*os.File) bool { return true }
