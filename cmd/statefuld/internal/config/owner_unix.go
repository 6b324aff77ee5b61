//go:build unix

package config

import (
	"io/fs"
	"os"
	"syscall"
)

// giveOwnerOf gives the file at path the owner and group of another.
func giveOwnerOf(other fs.FileInfo, path string) error {
	stat, ok := other.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	return os.Lchown(path, int(stat.Uid), int(stat.Gid))
}
