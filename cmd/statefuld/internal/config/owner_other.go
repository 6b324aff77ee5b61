//go:build !unix

package config

import "io/fs"

// giveOwnerOf does nothing where a new file takes its permissions from its folder.
func giveOwnerOf(fs.FileInfo, string) error { return nil }
