//go:build unix && !linux

package launch

import "syscall"

// endWithParent does nothing, because macOS cannot signal a child when its parent dies.
func endWithParent(*syscall.SysProcAttr) {}
