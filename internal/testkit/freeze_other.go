//go:build !unix

package testkit

// Freeze skips the test, for want of SIGSTOP.
func (p *Process) Freeze() { p.t.Skip("needs Unix signals") }

// Thaw is never reached.
func (p *Process) Thaw() {}
