package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/demo"
)

// keyVariable is where the printed config has Codex look for its key.
const keyVariable = "PROVIDER_API_KEY"

const codexConfig = `# statefuld is ready. For the OpenAI SDKs, the base URL is %[1]s
# For Codex, put this at the top of ~/.codex/config.toml, and set %[3]s to %[4]s.

model = %[2]s
model_provider = "statefuld"
model_providers.statefuld.name = "statefuld"
model_providers.statefuld.base_url = "%[1]s"
model_providers.statefuld.env_key = "%[3]s"
model_providers.statefuld.wire_api = "responses"
model_providers.statefuld.supports_websockets = true

`

// announce logs what is running, and prints how to reach it as valid TOML.
func (c *serveCmd) announce(con console, log *slog.Logger, addr net.Addr, profile string) {
	base := c.baseURL(addr)
	log.Info("serving", "url", base, "upstream", withoutSecrets(c.Upstream), "api", c.UpstreamAPI, "profile", profile,
		"store", withoutSecrets(c.Store), "version", buildVersion())
	if c.LogFormat == "json" {
		return // a program is reading
	}
	model, key := `"MODEL" # the upstream's name for it`, "your key for the upstream"
	if c.Upstream == "demo" {
		model = `"` + demo.Model + `"`
	}
	switch {
	case len(c.APIKey) > 0 || c.APIKeyFile != nil:
		key = "one of statefuld's keys"
	case c.Upstream == "demo" || c.UpstreamKey != nil:
		key = "any value"
	}
	_, _ = fmt.Fprintf(con.out, codexConfig, base, model, keyVariable, key) // the server works without it
}

func (c *serveCmd) baseURL(addr net.Addr) string {
	host, _, _ := net.SplitHostPort(c.Listen) // check has seen it parse
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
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
