package harness

import "syscall"

// childAttributes keep Ctrl-C from reaching a child before the clean-up stops it, and kill the child if its parent is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
