package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/autostart"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
)

type serviceCmd struct {
	Install   serviceInstallCmd   `cmd:"" help:"Start the service now and at each login, and point Codex at it. Run it again to update."`
	Status    serviceStatusCmd    `cmd:"" help:"Say whether the service runs and Codex uses it. The exit status is 0 only if both hold."`
	Uninstall serviceUninstallCmd `cmd:"" help:"Remove the service, and give Codex its own settings back."`
	Start     serviceRunCmd       `cmd:"" name:"run" hidden:"" help:"Be the service. The system's service manager runs this."`
	Key       serviceKeyCmd       `cmd:"" hidden:"" help:"Print the service's key. Codex runs this."`
}

func userInstaller() (autostart.Installer, error) {
	folder, err := autostart.UserFolder()
	if err != nil {
		return autostart.Installer{}, err
	}
	manager, err := autostart.ManagerOf(runtime.GOOS, folder)
	return autostart.Installer{Folder: folder, Manager: manager, Patience: autostart.DrainTimeout + 10*time.Second}, err
}

type serviceStatusCmd struct{}

// Run prints the state of the service.
func (serviceStatusCmd) Run(con console) error {
	in, err := userInstaller()
	if err != nil {
		return err
	}
	record, err := in.Folder.Record()
	if err != nil {
		return err
	}
	isRunning, isUsed := in.Folder.Running(), record.Codex.InForce()
	fmt.Fprintf(con.out, "Service:    %s, at %s\nCodex:      %s, by %s\nConfig:     %s\nStarted by: %s, from %s\nLog:        %s\n",
		map[bool]string{true: "running", false: "not running"}[isRunning], record.URL(),
		map[bool]string{true: "uses it", false: "does not use it"}[isUsed], record.Codex.Path,
		record.Config, in.Manager.Name, in.Manager.Path, record.Log)
	if isRunning && isUsed {
		return nil
	}
	fmt.Fprintln(con.out, "To mend this, run statefuld service install.")
	return launch.ExitStatus(3) // as systemctl status has it
}

type serviceUninstallCmd struct{}

// Run removes the service. That there is none is no failure.
func (serviceUninstallCmd) Run(ctx context.Context, con console) error {
	in, err := userInstaller()
	if err != nil {
		return err
	}
	hasEnded, err := in.Uninstall(ctx)
	if errors.Is(err, autostart.ErrNotInstalled) {
		fmt.Fprintln(con.out, "The service is not installed.")
		return nil
	} else if err != nil {
		return err
	}
	fmt.Fprintln(con.out, "The service is removed, and Codex has its own settings back. Restart the app or the IDE.")
	if !hasEnded {
		fmt.Fprintf(con.out, "Its process is still running, because %s could not stop it. End it yourself.\n", in.Manager.Name)
	}
	return nil
}

// serviceFolder is given on the command line, because the manager and Codex may lack the variables by which it is found.
type serviceFolder struct {
	Folder autostart.Folder `arg:"" help:"The service's folder."`
}

type serviceKeyCmd struct{ serviceFolder }

// Run prints the key only while the service has its port, since Codex sends the key to whoever does.
func (c *serviceKeyCmd) Run(ctx context.Context, con console) error {
	if !c.Folder.Await(ctx, true, 3*time.Second) { // It may be restarting. Codex waits five seconds.
		return errors.New("the service is not running; see statefuld service status")
	}
	key, err := c.Folder.Key()
	if err == nil {
		_, err = fmt.Fprintln(con.out, key)
	}
	return err
}
