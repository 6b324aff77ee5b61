// Package launch runs the user's own Codex against a private server, and leaves
// the user's Codex settings as they were. It also makes the catalog that fills
// Codex's /model picker. A catalog has to bring its own prompt, so Codex's
// model-neutral one is taken from the user's binary.
//
// Each run gets a profile file of its own in Codex's home. Overrides on the
// command line would be simpler, but an older Codex drops them when the user adds
// one, and with them Codex writes the choice of model to the user's config.toml.
package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// A Run is what Codex needs to know of the private server.
type Run struct {
	Program      string // the path of Codex
	ProviderID   string
	BaseURL, Key string
	Models       []Model
	Model        string // the one of Models to start with
	Prompt       string // Codex's own. Without it, Codex gets no catalog.
	Search       Search
	Secrets      Secrets // kept from Codex and from the model's commands

	Stdout, Stderr io.Writer
	// Signals is from [CatchSignals]. They are passed on to Codex.
	Signals <-chan os.Signal
}

// ExitStatus is the error for a Codex that ended with a status other than 0.
// As in a shell, death by a signal is 128 plus the signal's number.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("Codex ended with status %d", int(s)) }

// Launch runs Codex until it ends.
func (u *User) Launch(r Run) error {
	files, err := claimFiles(u.home)
	if err != nil {
		return fmt.Errorf("cannot write to Codex's home: %w", err)
	}
	defer files.remove()
	catalogPath := ""
	if r.Prompt != "" {
		catalogPath = files.catalog()
	}
	profile, err := u.profileFor(r, catalogPath)
	if err != nil {
		return err
	}
	if r.Search == NoSearch && u.args.asksForSearch {
		fmt.Fprintln(r.Stderr, noSearchAdvice)
	}
	if err := u.guardShell(profile, r.Secrets, os.Environ(), files.zsh()); err != nil {
		return fmt.Errorf("cannot write to Codex's home: %w", err)
	}
	if err := files.write(profile, Catalog(r.Models, r.Prompt)); err != nil {
		return fmt.Errorf("cannot write to Codex's home: %w", err)
	}

	program, args, err := bypassShim(r.Program, append([]string{"--profile", files.name}, u.args.rest...))
	if err != nil {
		return err
	}
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, r.Stdout, r.Stderr
	cmd.Env = environment(os.Environ(), r.Key, r.Secrets)
	err = runProcess(cmd, r.Signals)
	// The exit status is Codex's, so a choice that cannot be kept is only a warning.
	if err := u.keepChoices(profile, files.profile()); err != nil {
		fmt.Fprintln(r.Stderr, "statefuld: what you chose in Codex will not last to the next run:", err)
	}
	return err
}

// Find returns the path of Codex, given its name or a path.
func Find(program string) (string, error) {
	path, err := exec.LookPath(strings.TrimSpace(program))
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("cannot find Codex as %q", program)
	case err != nil:
		return "", fmt.Errorf("cannot run Codex: %w", err)
	}
	return path, nil
}
