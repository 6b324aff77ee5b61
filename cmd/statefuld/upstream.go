package main

import (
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
	routes upstream.Routes // those of the config file at the start, if there is one
	close  func()
}

// openUpstreams makes the client for the config file, the demo or --upstream.
func (c *serveCmd) openUpstreams(log *slog.Logger) (upstreams, error) {
	switch {
	case c.Config != "":
		file, err := c.loadConfig(log)
		if err != nil {
			return upstreams{}, err
		}
		c.team = file.Team
		client, err := upstream.NewRouter(file.Routes)
		return upstreams{client: client, routes: file.Routes, close: client.Close}, err
	case c.Upstream == "demo":
		return c.openDemo(log)
	}
	client, err := c.newUpstream(c.Upstream, log)
	return upstreams{client: client, close: client.Close}, err
}

func (c *serveCmd) openDemo(log *slog.Logger) (upstreams, error) {
	log.Warn("the upstream is the scripted demo, and no real model will answer; set --upstream or STATEFULD_UPSTREAM for one")
	model, err := demo.Serve(demo.Handler(4 * int64(c.MaxRequestSize)))
	if err != nil {
		return upstreams{}, err
	}
	client, err := c.newUpstream(model.URL, log)
	if err != nil {
		model.Close()
		return upstreams{}, err
	}
	return upstreams{client: client, close: func() {
		client.Close()
		model.Close()
	}}, nil
}

func (c *serveCmd) upstreamCacheSize() int64 { return max(1, int64(c.CacheSize)/upstreamCacheShare) }

// setCommonOptions applies the flags that hold for every upstream.
func (c *serveCmd) setCommonOptions(o *upstream.Options, log *slog.Logger) {
	o.NoAutoAdapt = c.NoAutoAdapt
	o.IdleTimeout = time.Duration(c.UpstreamIdleTimeout)
	o.MaxEventSize = int64(c.MaxRequestSize)
	o.Logger = log
}

// newUpstream makes the client that the flags describe.
func (c *serveCmd) newUpstream(url string, log *slog.Logger) (*upstream.Client, error) {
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
	options := upstream.Options{
		API: c.UpstreamAPI, Profile: c.Profile, PassFields: c.PassField, DropFields: c.DropField,
		SetFields: setFields, Adapt: c.Adapt, Advise: advisePermanent, CacheSize: c.upstreamCacheSize(),
		Key: strings.TrimSpace(strings.Join(values(c.UpstreamKey), "")), Header: header,
		NoClientKey: c.hasClientKeys() || c.Upstream == "demo",
	}
	c.setCommonOptions(&options, log)
	up, err := upstream.New(url, options)
	switch {
	case errors.Is(err, upstream.ErrProfile):
		return nil, fmt.Errorf("--profile: %w", err)
	case errors.Is(err, upstream.ErrAdaptation):
		return nil, fmt.Errorf("--adapt: %w", err)
	case err != nil:
		return nil, fmt.Errorf("--upstream: %w", err)
	}
	return up, nil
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
