//go:build !linux

package harness

import "syscall"

// childAttributes keep Ctrl-C from reaching a child before its turn.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
