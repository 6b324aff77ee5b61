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
	URL    string `arg:"" name:"url" help:"Base URL of the endpoint, which may be a statefuld."`
	Model  string `required:"" placeholder:"NAME" help:"The model to call."`
	KeyEnv string `placeholder:"VARIABLE" help:"The environment variable that holds the key. The default is PROVIDER_API_KEY, or else STATEFULD_UPSTREAM_KEY."`
	JSON   bool   `name:"json" help:"Print JSON."`
}

func (c *doctorCmd) Run(ctx context.Context, con console) error {
	variable, key, err := c.key()
	if err != nil {
		return err
	}
	fmt.Fprintf(con.err, "Making up to %d small model calls, one or two of them with a long context.\n\n", doctor.MaxCalls)
	p := newProgress(con.err)
	report, err := doctor.Run(ctx, doctor.Options{
		URL: c.URL, Model: strings.TrimSpace(c.Model), Key: key,
		Progress: func(call int) { p.show("call %d of up to %d", call, doctor.MaxCalls) },
	})
	switch p.clear(); {
	case errors.Is(err, doctor.ErrKey) && key == "":
		return fmt.Errorf("%w (none was sent: set %s, or name another variable with --key-env)", err, variable)
	case errors.Is(err, doctor.ErrKey):
		return fmt.Errorf("%w (it came from %s)", err, variable)
	case err != nil:
		return err
	case c.JSON:
		return writeJSON(con.out, report)
	}
	_, err = io.WriteString(con.out, report.Text())
	return err
}

// key never falls back on OPENAI_API_KEY, which would send that key to any URL
// that someone tries.
func (c *doctorCmd) key() (variable, key string, err error) {
	variables := []string{keyVariable, "STATEFULD_UPSTREAM_KEY"}
	if c.KeyEnv != "" {
		variables = []string{c.KeyEnv}
	}
	for _, variable := range variables {
		if key := strings.TrimSpace(os.Getenv(variable)); key != "" {
			return variable, key, nil
		}
	}
	if c.KeyEnv != "" { // which is not quoted, as it may be the key itself
		return "", "", errors.New("--key-env names a variable that is not set; give its name, and not the key")
	}
	return keyVariable, "", nil
}
