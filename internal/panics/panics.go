// Package panics turns a panic into an error, so that a bug which one request
// meets does not end the process and every other thread with it.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Error is a panic that was caught.
type Error struct {
	Value string
	Stack string
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %.400s", e.Value) }

// Catch calls f, and returns its panic, or nil if it had none.
func Catch(f func()) (caught *Error) {
	defer func() {
		if value := recover(); value != nil {
			caught = &Error{Value: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	f()
	return nil
}
