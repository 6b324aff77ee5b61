package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
)

type doctorCmd struct {
	URL    string   `arg:"" optional:"" name:"url" help:"Base URL of the endpoint, which may be a statefuld."`
	Model  string   `placeholder:"NAME" help:"The model to call. A URL needs it, unless it is a statefuld's. With --config, only this model is tried."`
	Config string   `placeholder:"FILE" help:"In place of a URL: try each model of this config file with one small call."`
	KeyEnv string   `placeholder:"VARIABLE" help:"The environment variable that holds the key. The default is PROVIDER_API_KEY, or else STATEFULD_UPSTREAM_KEY." more:"OPENAI_API_KEY is never read unless you name it."`
	Header []string `aliases:"upstream-header" sep:"none" placeholder:"K:V" help:"Header for the endpoint. Repeatable." more:"The advised command has it as --upstream-header, with SECRET in place of a value that may be secret."`
	JSON   bool     `name:"json" help:"Print JSON, on a failure too." more:"If there is no report, the object has only the member error."`
	searchFlags

	searched   *searchFinding // nil if no service is named
	hasPrinted bool
}

func (c *doctorCmd) Run(ctx context.Context, con console) error {
	err := c.try(ctx, con)
	if err != nil && !c.hasPrinted {
		return errors.Join(err, c.print(con, noReport{Error: err.Error()}))
	}
	if err == nil && c.searched != nil && !c.searched.Answered {
		return errors.New("the search failed")
	}
	return err
}

func (c *doctorCmd) try(ctx context.Context, con console) error {
	c.Model = strings.TrimSpace(c.Model)
	key, err := c.key()
	switch {
	case err != nil:
		return err
	case c.Config != "" && c.URL != "":
		return errors.New("give a URL or --config, and not both")
	case c.Config != "" && len(c.Header) > 0:
		return errors.New("--header cannot be combined with --config; put it in the headers of an [[upstream]]")
	case c.Config != "":
		return c.tryConfig(ctx, con, key)
	}
	switch err := c.trySearch(ctx, httpapi.Search{}); {
	case err != nil:
		return err
	case c.URL == "" && c.searched != nil && c.Model == "":
		return c.print(con, noReport{})
	case c.URL == "":
		return errors.New("give the endpoint's URL and --model NAME, or --config FILE (see --help)")
	}
	header, err := parseHeaders(c.Header)
	if err != nil {
		return errors.New("--header must be NAME:VALUE, on one line")
	}
	options := doctor.Options{URL: c.URL, Model: c.Model, Key: key.value, Header: header}
	if c.Model == "" {
		return c.tryWithoutModel(ctx, con, options)
	}
	return c.tryURL(ctx, con, options, key)
}

// tryWithoutModel succeeds only on a statefuld, which needs no checks.
func (c *doctorCmd) tryWithoutModel(ctx context.Context, con console, options doctor.Options) error {
	report, err := doctor.FindStatefuld(ctx, options)
	if report == nil {
		return cmp.Or(err, errors.New("a URL needs --model NAME, the model to call"))
	}
	return c.print(con, report)
}

func (c *doctorCmd) tryURL(ctx context.Context, con console, options doctor.Options, key doctorKey) error {
	fmt.Fprintf(con.err, "Making up to %d small model calls, one or two of them with a long context.\n\n", doctor.MaxCalls)
	p := newProgress(con.err)
	options.Progress = func(call int) { p.show("call %d of up to %d", call, doctor.MaxCalls) }
	report, err := doctor.Run(ctx, options)
	p.clear()
	switch {
	case errors.Is(err, doctor.ErrKey) && key.value == "" && (baseurl.HasUser(c.URL) || len(c.Header) > 0):
		return fmt.Errorf("%w (it got no key but what is in the URL or in --header)", err)
	case errors.Is(err, doctor.ErrKey):
		return fmt.Errorf("%w (%s)", err, key.origin())
	case err != nil:
		return err
	}
	return c.print(con, report)
}

func (c *doctorCmd) print(con console, report interface{ Text() string }) error {
	c.hasPrinted = true
	text := report.Text()
	switch {
	case c.JSON && c.searched != nil:
		return writeJSON(con.out, json.RawMessage(rawjson.Marshal(report).Object().With(rawjson.Field("search", rawjson.Marshal(c.searched))).Raw()))
	case c.JSON:
		return writeJSON(con.out, report)
	case c.searched != nil:
		text = strings.TrimPrefix(text+"\n"+c.searched.Text(), "\n")
	}
	_, err := io.WriteString(con.out, text)
	return err
}

// noReport stands for the report of a run that has tried no model.
type noReport struct {
	Error string `json:"error,omitempty"`
}

func (noReport) Text() string { return "" }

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
	if baseurl.HasUser(c.URL) { // The first is a client's key, which serve would withhold.
		variables = variables[1:]
	}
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
