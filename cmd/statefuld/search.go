package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/web"
)

// searchFlags say who searches the web, and where tools may go. serve, codex and doctor all have them.
type searchFlags struct {
	Search       service  `group:"Tools" env:"STATEFULD_SEARCH" placeholder:"SERVICE" help:"The service that searches the web for models: searxng, brave, tavily or exa. With none, no query leaves."`
	SearchURL    string   `group:"Tools" env:"STATEFULD_SEARCH_URL" name:"search-url" placeholder:"URL" help:"Its address, which SearXNG needs."`
	SearchKey    string   `group:"Tools" env:"STATEFULD_SEARCH_KEY" placeholder:"KEY" help:"Its key. Brave and Tavily need one."`
	AllowPrivate []string `group:"Tools" env:"STATEFULD_ALLOW_PRIVATE" placeholder:"HOST" help:"A private HOST, HOST:PORT or CIDR range that a page or an MCP server may have. Repeatable." more:"doctor checks only its form."`
}

// service is a flag such as brave.
type service string

// Decode says what is missing to someone who types --search alone, as they would for Codex.
func (s *service) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("service")
	if err != nil {
		return fmt.Errorf("it needs a search service, as in --search exa, or --search searxng --search-url URL; the services are %s", strings.Join(web.Services, ", "))
	}
	*s = service(strings.ToLower(strings.TrimSpace(token.String())))
	return nil
}

// over returns the settings of a config file's [search] table with the flags laid over them.
// The error names the flag or the file's key that is wrong. path is "" if there is no file.
func (f searchFlags) over(table httpapi.Search, path string) (httpapi.Search, error) {
	if f.Search != "" && table.Service != "" && !strings.EqualFold(table.Service, string(f.Search)) {
		table.URL, table.Key = "", "" // One service's key must not go to another.
	}
	s := httpapi.Search{
		Service: cmp.Or(string(f.Search), table.Service), URL: cmp.Or(strings.TrimSpace(f.SearchURL), table.URL),
		Key: cmp.Or(strings.TrimSpace(f.SearchKey), table.Key), AllowPrivate: slices.Concat(table.AllowPrivate, f.AllowPrivate),
	}
	// The variables may be set all the time, for the runs that do name a service.
	isVariable := func(flag, value string) bool {
		return value == "" || value == strings.TrimSpace(os.Getenv(variableOf(flag)))
	}
	if s.Service == "" && (!isVariable("search-url", s.URL) || !isVariable("search-key", s.Key)) {
		return s, errors.New("a URL or a key for search is given, but no service; name one with --search, or with service in [search]")
	}
	mistake, isWrong := errors.AsType[*web.ConfigError](s.Validate())
	if !isWrong {
		return s, nil
	}
	setting := map[string]struct {
		flag, key string
		isInFlags bool
	}{
		"Service":      {"--search", "service", f.Search != "" || table.Service+table.URL+table.Key == ""},
		"URL":          {"--search-url", "url", f.SearchURL != "" || f.Search != "" && table.URL == ""},
		"Key":          {"--search-key (STATEFULD_SEARCH_KEY)", "key_env or key_file", f.SearchKey != "" || f.Search != "" && table.Key == ""},
		"AllowPrivate": {"--allow-private", "allow_private", httpapi.Search{AllowPrivate: table.AllowPrivate}.Validate() == nil},
	}[mistake.Field]
	if setting.isInFlags || path == "" {
		return s, fmt.Errorf("%s: %s", setting.flag, mistake.Reason)
	}
	return s, fmt.Errorf("%s: %s in [search]: %s", path, setting.key, mistake.Reason)
}

// searchSettings returns the settings that a server would start with, given its file's.
func (c *serveCmd) searchSettings(table httpapi.Search) (httpapi.Search, error) {
	s, err := c.over(table, c.Config)
	switch {
	case err != nil:
	case c.AllowAnyKey && (s.Key != "" || config.URLHasSecret(s.URL)):
		err = errors.New("--allow-any-key cannot be combined with a key for the search service, in --search-key, [search] or its URL: anyone could spend it")
	case s.Service == "" && c.demoURL != "" && c.Profile == "auto": // With a profile, the demo shows what that drops.
		s.Service, s.URL = "searxng", c.demoURL
	}
	return s, err
}

func (c *serveCmd) searchesTheDemo() bool { return c.demoURL != "" && c.search.URL == c.demoURL }

// warnOfChangedSearch is for a reload, which leaves the search settings as they are.
func (c *serveCmd) warnOfChangedSearch(now httpapi.Search, log *slog.Logger) {
	if !reflect.DeepEqual(now, c.search) {
		log.Warn("[search] has changed, and that needs a restart; until then the old settings hold", "config", c.Config)
	}
}
