package launch

import (
	"os"
	"os/exec"
	"syscall"
)

var endingSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// prepareProcess has nothing to arrange, because Windows itself gives Ctrl-C and
// the closing of the window to every process of a console.
func prepareProcess(*exec.Cmd) (forward func(os.Signal), release func()) {
	return func(os.Signal) {}, func() {}
}
