//go:build unix

package kv

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a new file the owner of the one that it replaces. Otherwise a command
// that root runs would leave a store which the server cannot open.
func keepOwner(old fs.FileInfo, path string) {
	if owner, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = os.Lchown(path, int(owner.Uid), int(owner.Gid)) // Any other user may not, and keeps the file.
	}
}
