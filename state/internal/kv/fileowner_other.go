//go:build !unix

package kv

import "io/fs"

// keepOwner has nothing to do where a new file takes its permissions from its folder.
func keepOwner(fs.FileInfo, string) {}
