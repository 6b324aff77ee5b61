package web

import (
	"context"
	"net/http"
)

// Services are the names that Config.Service takes.
var Services = []string{"searxng", "brave", "tavily", "exa"}

type query struct {
	text  string
	count int
}

type searcher struct{}

func newSearcher(config Config, _ http.RoundTripper) (*searcher, error) {
	if config.Service == "" {
		return nil, nil
	}
	return &searcher{}, nil
}

func (*searcher) search(context.Context, query) ([]string, error) { return nil, errNoService }
