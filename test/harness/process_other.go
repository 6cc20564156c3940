//go:build !linux

package harness

import "syscall"

// childAttributes keep Ctrl-C from reaching a child before the clean-up stops it.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
