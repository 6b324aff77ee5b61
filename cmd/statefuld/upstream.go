package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/demo"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream"
)

// upstreamCacheShare is the part of --cache-size for contexts in the form in
// which they are sent. The store's cache gets the rest.
const upstreamCacheShare = 4

// upstreams is what serve sends its requests to.
type upstreams struct {
	client *upstream.Client
	routes upstream.Routes // as they were at the start
	close  func()
}

// openUpstreams makes the client for the routes of the config file or the flags.
func (c *serveCmd) openUpstreams(log *slog.Logger) (up upstreams, err error) {
	stopDemo := func() {}
	if c.Config == "" && c.Upstream == "demo" {
		log.Warn("the upstream is the scripted demo, and no real model will answer; set --upstream or STATEFULD_UPSTREAM for one")
		c.demoURL = "http://demo.invalid/v1" // --check takes no port, and calls no upstream.
		if !c.Check {
			model, err := demo.Serve(demo.Handler(4 * int64(c.MaxRequestSize)))
			if err != nil {
				return up, err
			}
			c.demoURL, stopDemo = model.URL, model.Close
		}
	}
	settings, err := c.loadSettings(log)
	if err == nil {
		c.team, c.search, up.routes = settings.Team, settings.Search, settings.Routes
		up.client, err = upstream.NewRouter(settings.Routes)
	}
	if err != nil {
		stopDemo()
		return up, err
	}
	up.close = func() {
		up.client.Close()
		stopDemo()
	}
	return up, nil
}

// loadSettings returns what the config file says, or what a file would say in place
// of the flags. It adds the flags that hold for every upstream, and those for search.
func (c *serveCmd) loadSettings(log *slog.Logger) (*config.File, error) {
	load := c.loadConfig
	if c.Config == "" {
		load = c.flagsAsConfig
	}
	file, err := load()
	if err != nil {
		return nil, err
	}
	if file.Search, err = c.searchSettings(file.Search); err != nil {
		return nil, err
	}
	file.Routes.WindowDir = c.windowDir
	file.Routes.CacheSize = max(1, int64(c.CacheSize)/upstreamCacheShare)
	for i := range file.Routes.Providers {
		o := &file.Routes.Providers[i].Options
		o.NoAutoAdapt, o.Logger = c.NoAutoAdapt, log
		o.IdleTimeout, o.MaxEventSize = time.Duration(c.UpstreamIdleTimeout), int64(c.MaxRequestSize)
	}
	return file, nil
}

// flagOfMistake names the flag behind each field of an [upstream.RouteError].
var flagOfMistake = map[string]string{
	"Profile": "--profile", "Adapt": "--adapt", "PassFields": "--pass-field", "DropFields": "--drop-field", "SetFields": "--set-field",
}

// flagsAsConfig returns the routes that --upstream and its flags describe.
func (c *serveCmd) flagsAsConfig() (*config.File, error) {
	header, err := parseHeaders(c.UpstreamHeader)
	if err != nil {
		return nil, err
	}
	setFields, err := parseSetFields(c.SetField)
	if err != nil {
		return nil, err
	}
	for i, name := range c.Adapt {
		c.Adapt[i] = strings.TrimSpace(name)
	}
	routes := upstream.RoutesTo(cmp.Or(c.demoURL, c.Upstream), upstream.Options{
		API: c.UpstreamAPI, Profile: c.Profile, PassFields: c.PassField, DropFields: c.DropField,
		SetFields: setFields, Adapt: c.Adapt, Advise: advisePermanent,
		Key: strings.TrimSpace(strings.Join(values(c.UpstreamKey), "")), Header: header,
		NoClientKey: c.hasClientKeys() || c.Upstream == "demo",
	})
	if mistake := config.CheckRoutes(routes); mistake != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(flagOfMistake[mistake.Field], "--upstream"), mistake.Err)
	}
	return &config.File{Routes: routes}, nil
}

// parseSetFields reads settings of the form NAME=JSON into one JSON object.
func parseSetFields(settings []string) ([]byte, error) {
	var fields rawjson.Object
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case !found:
			return nil, errors.New("--set-field must be NAME=JSON, such as max_tokens=32000")
		case !config.CanSet(name):
			return nil, fmt.Errorf("--set-field cannot set %q", name)
		case !rawjson.Valid([]byte(value)):
			return nil, fmt.Errorf(`--set-field: the value of %s is not JSON; a string needs its quotes, as in '%[1]s="text"'`, name)
		}
		fields = fields.With(rawjson.Field(name, rawjson.Value(value)))
	}
	return fields.Raw(), nil
}
