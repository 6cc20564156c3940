package harness

import "syscall"

// childAttributes keep Ctrl-C from reaching a child before its turn, and end it if its parent is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
