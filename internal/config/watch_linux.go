package config

import (
	"os"
	"syscall"
)

// excludeWriters reports false if a program has the file open for writing. Half
// of a configuration is often valid, and would reset the other half to defaults.
//
// It takes a read lease, which also makes writers wait until the file is closed.
// Only a file's owner can, but the kubelet's files are never written in place.
func excludeWriters(file *os.File) bool {
	_, _, errno := syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_SETLEASE, syscall.F_RDLCK)
	if errno != syscall.EAGAIN {
		return true
	}
	// NFS and SMB give the same answer whenever their server has not delegated the file.
	const nfs, smb2, cifs = 0x6969, 0xfe534d42, 0xff534d42
	var system syscall.Statfs_t
	if err := syscall.Fstatfs(int(file.Fd()), &system); err != nil {
		return true
	}
	kind := uint32(system.Type)
	return kind == nfs || kind == smb2 || kind == cifs
}
