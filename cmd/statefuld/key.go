package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/keyfile"
	"github.com/statefuld/statefuld/internal/disk"
)

type keyCmd struct {
	APIKeyFile string `env:"STATEFULD_API_KEY_FILE" name:"api-key-file" placeholder:"FILE" help:"The file that serve is given."`

	Add    keyAddCmd    `cmd:"" help:"Make a key for a name, and print it once."`
	List   keyListCmd   `cmd:"" help:"Print the names that have a key."`
	Revoke keyRevokeCmd `cmd:"" help:"Take away a name's key. Its data and its usage stay."`
}

// Validate is called by kong before any of the three commands.
func (c *keyCmd) Validate() error {
	if strings.TrimSpace(c.APIKeyFile) == "" {
		return errors.New("give the file with --api-key-file FILE or STATEFULD_API_KEY_FILE")
	}
	return nil
}

// edit changes the file behind any link, so that the link stays one.
func (c *keyCmd) edit(ctx context.Context, change func(text string) (string, error)) error {
	path, err := disk.FollowLinks(c.APIKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("its folder does not exist; make it first")
	} else if err == nil {
		err = config.EditText(ctx, path, change)
	}
	return keyFileError(c.APIKeyFile, err)
}

type keyAddCmd struct {
	Name string `arg:"" help:"Whose key it is. Data, usage and rules belong to this name."`
}

// Run prints the key alone on standard output, once its digest is in the file.
func (c *keyAddCmd) Run(ctx context.Context, con console, file *keyCmd) error {
	name, secret := strings.TrimSpace(c.Name), keyfile.NewSecret()
	if err := file.edit(ctx, func(text string) (string, error) { return keyfile.Add(text, name, secret) }); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(con.out, secret); err != nil {
		return fmt.Errorf("the key was added but could not be printed, so revoke it and add it again: %w", err)
	}
	fmt.Fprintf(con.err, "Added a key for %s. It cannot be shown again.\n", name)
	return nil
}

type keyListCmd struct{}

// Run prints each name once, in the order of the file.
func (keyListCmd) Run(con console, file *keyCmd) error {
	keys, err := readKeyFile(file.APIKeyFile)
	for _, name := range namesOf(keys) {
		fmt.Fprintln(con.out, name)
	}
	return err
}

type keyRevokeCmd struct {
	Name string `arg:"" help:"A name that statefuld key list shows."`
}

// Run removes every key of the name.
func (c *keyRevokeCmd) Run(ctx context.Context, con console, file *keyCmd) error {
	name := strings.TrimSpace(c.Name)
	if err := file.edit(ctx, func(text string) (string, error) { return keyfile.Revoke(text, name) }); err != nil {
		return err
	}
	fmt.Fprintf(con.err, "Revoked the key of %s. A running server refuses it within two seconds.\n", name)
	if left, err := readKeyFile(file.APIKeyFile); err == nil && len(left) == 0 {
		fmt.Fprintln(con.err, "That was the file's last key. A server will not start with the file until you add one.")
	}
	return nil
}
