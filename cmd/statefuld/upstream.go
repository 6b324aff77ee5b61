package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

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
	up, err := upstream.New(url, upstream.Options{
		Chat: c.UpstreamAPI == "chat", Profile: c.Profile, PassFields: c.PassField, DropFields: c.DropField,
		Key: strings.TrimSpace(strings.Join(values(c.UpstreamKey), "")), Header: header,
		IdleTimeout: time.Duration(c.UpstreamIdleTimeout), MaxEventSize: int64(c.MaxRequestSize),
		CacheSize: max(1, int64(c.CacheSize)/upstreamCacheShare), Logger: log,
	})
	switch {
	case errors.Is(err, upstream.ErrProfile):
		return nil, fmt.Errorf("--profile: %w", err)
	case err != nil:
		return nil, fmt.Errorf("--upstream: %w", err)
	}
	return up, nil
}
