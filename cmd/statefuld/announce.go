package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/demo"
	"github.com/statefuld/statefuld/upstream"
)

// keyVariable is where the printed config has Codex look for its key.
const keyVariable = "PROVIDER_API_KEY"

const codexConfig = `# statefuld is ready. For the OpenAI SDKs, the base URL is %[1]s
# Health and usage are on the status page, %[5]s
# For Codex, put this at the top of ~/.codex/config.toml, and set %[3]s to %[4]s.
# It replaces that file's model and model_provider lines and any [model_providers.statefuld], so delete those.

model = %[2]s
model_provider = "statefuld"
model_providers.statefuld.name = "statefuld"
model_providers.statefuld.base_url = "%[1]s"
model_providers.statefuld.env_key = "%[3]s"
model_providers.statefuld.wire_api = "responses"
model_providers.statefuld.supports_websockets = true

`

// announce logs what is running, and prints how to reach it as valid TOML.
func (c *serveCmd) announce(con console, log *slog.Logger, addr net.Addr, up upstreams) {
	host, _, _ := net.SplitHostPort(c.Listen) // check has seen it parse
	attrs := []any{"url", c.baseURL(cmp.Or(host, "0.0.0.0"), addr)}
	if c.Config != "" {
		logRoutes(log, up.routes)
		attrs = append(attrs, "config", c.Config)
	} else {
		attrs = append(attrs, "upstream", withoutSecrets(c.Upstream), "api", c.UpstreamAPI, "profile", up.client.Profile())
	}
	if c.search.Service != "" && !c.searchesTheDemo() {
		attrs = append(attrs, "search", c.search.Service)
	}
	log.Info("serving", append(attrs, "store", printableStore(c.Store), "version", buildVersion())...)
	if c.LogFormat == "json" {
		return // a program is reading
	}
	// A server on all addresses cannot know the one by which others reach it, least of all in a container.
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "HOST"
		fmt.Fprintln(con.out, "# Below, replace HOST with the name or address by which a client reaches this machine.")
	}
	base := c.baseURL(host, addr)
	statusPage := strings.TrimSuffix(base, "/v1") + "/status"
	_, _ = fmt.Fprintf(con.out, codexConfig, base, c.modelToTry(up.routes), keyVariable, c.keyToUse(up.routes), statusPage) // the server works without it
}

// logRoutes logs each upstream of a config file, with its models and whose key it gets.
func logRoutes(log *slog.Logger, routes upstream.Routes) {
	for _, p := range routes.Providers {
		var models []string
		for _, m := range routes.Models {
			if m.Provider == p.Name {
				models = append(models, m.Name)
			}
		}
		key := "none"
		if p.PassClientKey {
			key = "client"
		} else if p.Options.HasKey() {
			key = "own"
		}
		log.Info("upstream", "name", p.Name, "url", withoutSecrets(p.URL), "api", cmp.Or(p.Options.API, "responses"),
			"key", key, "models", strings.Join(models, ","), "default", p.Default)
	}
}

// modelToTry is the value of model in the printed config.
func (c *serveCmd) modelToTry(routes upstream.Routes) string {
	switch {
	case len(routes.Models) > 0:
		return strconv.Quote(routes.Models[0].Name)
	case c.Config == "" && c.Upstream == "demo":
		return strconv.Quote(demo.Model)
	}
	return `"MODEL" # the upstream's name for it`
}

// demoModel is the name of the scripted model, if that is the upstream.
func (c *serveCmd) demoModel() string {
	if c.demoURL == "" {
		return ""
	}
	return demo.Model
}

// keyToUse says in words which key a client needs.
func (c *serveCmd) keyToUse(routes upstream.Routes) string {
	if c.hasClientKeys() {
		return "one of statefuld's keys"
	}
	for _, p := range routes.Providers {
		if p.PassClientKey && c.Config == "" {
			return "your key for the upstream"
		} else if p.PassClientKey {
			return "your key for " + p.Name
		}
	}
	return "any value"
}

func (c *serveCmd) baseURL(host string, addr net.Addr) string {
	_, port, _ := net.SplitHostPort(addr.String())
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: "/v1"}
	if c.TLSCert != "" {
		u.Scheme = "https"
	}
	return u.String()
}

// withoutSecrets cuts the user info and the query from a URL. Anything else stays as it is.
func withoutSecrets(s string) string {
	scheme, rest, isURL := strings.Cut(s, "://")
	if !isURL {
		return s
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
}
