package main

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream"
)

// upstreamCacheShare is the part of --cache-size for contexts in the form in
// which they are sent. The store's cache gets the rest.
const upstreamCacheShare = 4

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
	up, err := upstream.New(url, upstream.Options{
		Chat: c.UpstreamAPI == "chat", Profile: c.Profile, PassFields: c.PassField, DropFields: c.DropField,
		SetFields: setFields, Adapt: c.Adapt, NoAutoAdapt: c.NoAutoAdapt, Advise: advisePermanent,
		Key: strings.TrimSpace(strings.Join(values(c.UpstreamKey), "")), Header: header,
		IdleTimeout: time.Duration(c.UpstreamIdleTimeout), MaxEventSize: int64(c.MaxRequestSize),
		CacheSize: max(1, int64(c.CacheSize)/upstreamCacheShare), Logger: log,
	})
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
		case slices.Contains(reservedFields, name) || name == "store":
			return nil, fmt.Errorf("--set-field cannot set %q", name)
		case !rawjson.Valid([]byte(value)):
			return nil, fmt.Errorf(`--set-field: the value of %s is not JSON; a string needs its quotes, as in '%[1]s="text"'`, name)
		}
		fields = fields.With(rawjson.Field(name, rawjson.Value(value)))
	}
	return fields.Raw(), nil
}
