package report

import (
	"fmt"
	"runtime/debug"
)

// This file turns a panic into an error, so that a bug which one request
// meets does not end the process and every other thread with it.

// Panic is a panic that was caught.
type Panic struct {
	Value string
	Stack string
}

func (e *Panic) Error() string { return fmt.Sprintf("panic: %.400s", e.Value) }

// CatchPanic calls f, and returns its panic, or nil if it had none.
func CatchPanic(f func()) (caught *Panic) {
	defer func() {
		if value := recover(); value != nil {
			caught = &Panic{Value: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	f()
	return nil
}
