package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/disk"
)

const lastingSettings = `# Put these keys at the top of ~/.codex/config.toml, above any [table], in place
# of any that have the same names. Print them again when the server's models
# change or you update Codex: that rewrites the catalog file.
%s
# Put these tables at the end of the file, in place of any that have the same names.
# Codex takes your key from %s, which must be set even if the
# server asks for no key. An app that does not see your shell's variables reads it
# from the line %[2]s=... in ~/.codex/.env.
%[3]s`

// printConfig prints the settings with which Codex uses a server by itself, as the
// desktop app and the IDE extension must. It writes the catalog file that they name.
func printConfig(ctx context.Context, out io.Writer, codexPath, serverURL, providerID, model string, models []launch.Model) error {
	if err := checkPrintable(serverURL); err != nil {
		return err
	}
	prompt, err := launch.Prompt(ctx, codexPath)
	if err != nil {
		return err
	}
	path, err := saveCatalog(serverURL, launch.Catalog(models, prompt))
	if err != nil {
		return fmt.Errorf("cannot write the catalog file: %w", err)
	}
	settings := launch.ServerSettings{Model: model, ProviderID: providerID, BaseURL: serverURL, KeyEnv: serverKeyVariable, CatalogPath: path}
	settings.CanSearch = launch.CanSearch(models, model)
	// The encoder starts the tables with an empty one, which the user's file may define already.
	keys, tables, _ := bytes.Cut(settings.TOML(), []byte("\n[model_providers]\n"))
	_, err = fmt.Fprintf(out, lastingSettings, keys, serverKeyVariable, tables)
	return err
}

// checkPrintable refuses a URL that has room for a secret. Codex could not use
// it either, since it appends its routes to the whole text.
func checkPrintable(serverURL string) error {
	parsed, err := url.Parse(serverURL)
	if err != nil || parsed.User != nil || parsed.RawQuery != "" {
		return errors.New("--print-config needs a plain --server URL, with no user, password or query; the key goes in " + serverKeyVariable)
	}
	return nil
}

// saveCatalog writes a server's catalog to the user's config folder, and returns its path.
// Each server has a file of its own, so that settings printed for another stay right.
func saveCatalog(serverURL string, content []byte) (string, error) {
	digest := sha256.Sum256([]byte(serverURL))
	path, err := disk.ConfigPath(fmt.Sprintf("codex-models-%x.json", digest[:4]))
	if err != nil {
		return "", err
	}
	return path, disk.Replace(path, content) // Codex does not start on half a catalog.
}
