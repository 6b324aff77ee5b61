package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/state"
)

// tenantFlags name one tenant. No message repeats their values, because a key may
// have been given to the wrong one.
type tenantFlags struct {
	Name    *string   `placeholder:"NAME" help:"The name that the key has in --api-key-file."`
	Key     *typedKey `placeholder:"KEY" help:"A key that has no name, or a provider's key that is passed on."`
	KeyEnv  *string   `placeholder:"VARIABLE" help:"The variable that holds such a key."`
	KeyFile *string   `placeholder:"FILE" help:"A file that holds such a key, and nothing else."`
	NoKey   bool      `help:"The tenant of clients that send no key."`
}

// A typedKey is a key on the command line.
type typedKey string

// Decode takes the place of kong's own, whose error would quote a key that starts with a dash.
func (k *typedKey) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if !token.IsValue() {
		return errors.New("a key must follow; join one that starts with a dash to the flag with =")
	}
	*k = typedKey(token.String())
	return nil
}

// tenant returns the tenant that the flags name. They all start with prefix.
func (f *tenantFlags) tenant(prefix string) (string, error) {
	var given []string
	for flag, isGiven := range map[string]bool{
		"name": f.Name != nil, "key": f.Key != nil, "key-env": f.KeyEnv != nil, "key-file": f.KeyFile != nil, "no-key": f.NoKey,
	} {
		if isGiven {
			given = append(given, prefix+flag)
		}
	}
	if len(given) != 1 {
		return "", fmt.Errorf("give exactly one of %[1]sname, %[1]skey, %[1]skey-env, %[1]skey-file and %[1]sno-key", prefix)
	}
	if f.NoKey {
		return team.TenantOf("", ""), nil
	}
	text, err := f.text()
	text = strings.TrimSpace(text)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", given[0], err)
	case text == "":
		return "", fmt.Errorf("%s: the name or key is empty", given[0])
	case f.Name != nil:
		return team.TenantOf(text, ""), nil
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("%s: give one key, on one line", given[0])
	}
	return team.TenantOf("", text), nil
}

// text returns the name or the key, from wherever the one flag says.
func (f *tenantFlags) text() (string, error) {
	switch {
	case f.Name != nil:
		return *f.Name, nil
	case f.Key != nil:
		return string(*f.Key), nil
	case f.KeyFile != nil:
		text, err := config.ReadText(*f.KeyFile)
		return string(text), err
	}
	key, isSet := os.LookupEnv(*f.KeyEnv)
	if !isSet {
		return "", errors.New("no variable of that name is set; give its name with no $, and export it")
	}
	return key, nil
}

// tenantStoreFlags are those that the tenant commands share.
type tenantStoreFlags struct {
	Store  string `env:"STATEFULD_STORE" placeholder:"STORE" help:"The store, as for serve. Stop the server first if it is a file."`
	DryRun bool   `help:"Say how much data there is, and change nothing."`
}

// open opens a store that exists. Unlike serve, it never makes a new file.
func (f *tenantStoreFlags) open(ctx context.Context, con console) (store *state.Store, err error) {
	location, err := storeOrDefault(f.Store)
	if err != nil {
		return nil, err
	}
	if location == "memory" {
		return nil, errors.New("--store: the memory store is inside its server, and no command can reach it")
	}
	if _, err := os.Stat(location); !isRedisURL(location) && errors.Is(err, fs.ErrNotExist) {
		// The value is not repeated, because it may be a Redis address with a password.
		return nil, errors.New("--store: there is no such file; give the server's own store, which for Redis starts with redis://")
	}
	log := slog.New(slog.NewTextHandler(con.err, nil)) // A store of an earlier release is migrated, which takes time.
	if store, err = state.Open(ctx, location, state.Options{Logger: log, NoMigrationSweep: true}); err != nil {
		return nil, fmt.Errorf("--store: %w", err)
	}
	return store, nil
}
