package setup

import (
	"fmt"

	"github.com/charmbracelet/x/term"
)

// stopEcho keeps the terminal from showing what is typed, until restore is called. Each question
// hides its own input, but a key can be pasted between two of them, while a provider is being tried.
func (f *Form) stopEcho() (restore func(), err error) {
	before, err := term.GetState(f.In.Fd())
	if err == nil {
		err = term.SetState(f.In.Fd(), withoutEcho(*before))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot hide what is typed: %w", err)
	}
	return func() { _ = term.SetState(f.In.Fd(), before) }, nil // This fails only if the terminal has gone.
}
