//go:build unix

package launch

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

var endingSignals = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP}

// prepareProcess arranges that Codex gets each signal once.
//
// On a terminal Codex shares our process group, so that it can read the keyboard
// and Ctrl-Z stops us both. Ctrl-C and Ctrl-\ then reach it without our help.
// Elsewhere it gets a group of its own, since we cannot tell whether a signal was
// sent to us or to our whole group, and we pass on every one.
func prepareProcess(cmd *exec.Cmd) (forward func(os.Signal), release func()) {
	terminal, err := os.Open("/dev/tty")
	hasTerminal := err == nil
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !hasTerminal}
	endWithParent(cmd.SysProcAttr)
	forward = func(sig os.Signal) {
		hasKey := sig == syscall.SIGINT || sig == syscall.SIGQUIT
		if !hasTerminal || !hasKey || !inForeground(terminal) {
			_ = cmd.Process.Signal(sig) // It fails only if Codex has just ended.
		}
	}
	return forward, func() { _ = terminal.Close() }
}

func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
