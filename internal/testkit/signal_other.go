//go:build !unix

package testkit

import "os/exec"

// Freeze skips the test, for want of SIGSTOP.
func (p *Process) Freeze() { p.t.Skip("needs Unix signals") }

// Thaw is never reached.
func (p *Process) Thaw() {}

func inOwnGroup(cmd *exec.Cmd) (kill func()) {
	return func() { _ = cmd.Process.Kill() } // it may have ended
}
