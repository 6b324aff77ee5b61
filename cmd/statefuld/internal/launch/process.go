package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// CatchSignals keeps the signals that would end this process from doing so, until
// stop is called. Codex decides what they mean, and needs its server until it has ended.
func CatchSignals() (signals <-chan os.Signal, stop func()) {
	caught := make(chan os.Signal, 8)
	for _, sig := range endingSignals {
		// A signal that is ignored, as under nohup, must stay so for Codex to inherit that.
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	return caught, func() { signal.Stop(caught) }
}

// Interrupted returns an [ExitStatus] if a signal came before Codex was there to get it.
func Interrupted(signals <-chan os.Signal) error {
	select {
	case sig := <-signals:
		return statusOf(sig)
	default:
		return nil
	}
}

// runProcess runs Codex to its end, and passes on the signals that it does not get by itself.
func runProcess(cmd *exec.Cmd, signals <-chan os.Signal) error {
	// Linux tells a child of its parent's death when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	forward, release := prepareProcess(cmd)
	defer release()
	if err := Interrupted(signals); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start Codex: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case sig := <-signals:
			forward(sig)
		case err := <-ended:
			return exitStatus(err)
		}
	}
}

func exitStatus(err error) error {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return statusOf(status.Signal())
	}
	return ExitStatus(exit.ExitCode())
}

// statusOf returns the status of a process that a signal has ended.
func statusOf(sig os.Signal) ExitStatus {
	number, _ := sig.(syscall.Signal)
	return ExitStatus(128 + int(number))
}
