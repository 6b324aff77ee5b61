package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
)

type doctorCmd struct {
	URL    string `arg:"" optional:"" name:"url" help:"Base URL of the endpoint, which may be a statefuld."`
	Model  string `placeholder:"NAME" help:"The model to call. A URL needs it. With --config, only this model is tried."`
	Config string `placeholder:"FILE" help:"In place of a URL: try each model of this config file with one small call."`
	KeyEnv string `placeholder:"VARIABLE" help:"The environment variable that holds the key. The default is PROVIDER_API_KEY, or else STATEFULD_UPSTREAM_KEY."`
	JSON   bool   `name:"json" help:"Print JSON."`
}

func (c *doctorCmd) Run(ctx context.Context, con console) error {
	c.Model = strings.TrimSpace(c.Model)
	key, err := c.key()
	switch {
	case err != nil:
		return err
	case c.Config != "" && c.URL != "":
		return errors.New("give a URL or --config, and not both")
	case c.Config != "":
		return c.tryConfig(ctx, con, key)
	case c.URL == "":
		return errors.New("give the endpoint's URL and --model NAME, or --config FILE (see --help)")
	case c.Model == "":
		return errors.New("a URL needs --model NAME, the model to call")
	}
	return c.tryURL(ctx, con, key)
}

func (c *doctorCmd) tryURL(ctx context.Context, con console, key doctorKey) error {
	fmt.Fprintf(con.err, "Making up to %d small model calls, one or two of them with a long context.\n\n", doctor.MaxCalls)
	p := newProgress(con.err)
	report, err := doctor.Run(ctx, doctor.Options{
		URL: c.URL, Model: c.Model, Key: key.value,
		Progress: func(call int) { p.show("call %d of up to %d", call, doctor.MaxCalls) },
	})
	p.clear()
	switch {
	case errors.Is(err, doctor.ErrKey):
		return fmt.Errorf("%w (%s)", err, key.origin())
	case err != nil:
		return err
	}
	return c.print(con, report)
}

func (c *doctorCmd) print(con console, report interface{ Text() string }) error {
	if c.JSON {
		return writeJSON(con.out, report)
	}
	_, err := io.WriteString(con.out, report.Text())
	return err
}

// A doctorKey is doctor's own key, which may be empty, and the variable that it is read from.
type doctorKey struct{ variable, value string }

// origin tells someone whose key was refused where to change it.
func (k doctorKey) origin() string {
	if k.value == "" {
		return fmt.Sprintf("none was sent: set %s, or name another variable with --key-env", k.variable)
	}
	return "it came from " + k.variable
}

// key never falls back on OPENAI_API_KEY, which would send that key to any URL
// that someone tries.
func (c *doctorCmd) key() (doctorKey, error) {
	variables := []string{keyVariable, "STATEFULD_UPSTREAM_KEY"}
	if c.KeyEnv != "" {
		variables = []string{c.KeyEnv}
	}
	for _, variable := range variables {
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			return doctorKey{variable, value}, nil
		}
	}
	if c.KeyEnv != "" { // The flag's value is not quoted, because it may be the key itself.
		return doctorKey{}, errors.New("--key-env names a variable that is not set; give its name, and not the key")
	}
	return doctorKey{variable: keyVariable}, nil
}
