//go:build unix

package setup

import (
	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

func withoutEcho(s term.State) *term.State {
	s.Lflag &^= unix.ECHO
	return &s
}
