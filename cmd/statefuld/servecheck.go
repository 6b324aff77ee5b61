package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/internal/baseurl"
)

// check trims the flags, and refuses those that are unsafe or make no sense together.
func (c *serveCmd) check() error {
	c.Store, c.Listen = strings.TrimSpace(c.Store), strings.TrimSpace(c.Listen)
	if err := c.checkKeysAreSet(); err != nil {
		return err
	}
	hasKeys := c.hasClientKeys()
	_, port, err := net.SplitHostPort(c.Listen)
	if err == nil {
		_, err = net.DefaultResolver.LookupPort(context.Background(), "tcp", port)
	}
	switch {
	case err != nil:
		return errors.New("--listen must be HOST:PORT, such as 127.0.0.1:8787")
	case !hasKeys && !c.AllowAnyKey && !c.listensOnLoopback():
		return errors.New("--listen is not a loopback address, so give --api-key, --api-key-file or --allow-any-key")
	case c.AllowAnyKey && hasKeys:
		return errors.New("--allow-any-key cannot be combined with --api-key or --api-key-file")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case c.MaxInFlight != 0 && c.MaxInFlight < c.MaxRequestSize:
		return errors.New("--max-in-flight must be at least --max-request-size; raise the one, or lower the other")
	case c.Config != "":
		return nil
	}
	return c.checkUpstream()
}

// checkUpstream checks the flags that describe the upstream of --upstream.
func (c *serveCmd) checkUpstream() error {
	if c.UpstreamAPI == "auto" {
		c.UpstreamAPI = cmp.Or(baseurl.NamedAPI(c.Upstream), "responses")
	}
	switch {
	case c.AllowAnyKey && (c.UpstreamKey != nil || c.hasOtherCredentials()):
		return errors.New("--allow-any-key cannot be combined with --upstream-key, or with a key in --upstream-header or --upstream: anyone could spend it")
	case c.Upstream == "demo" && c.UpstreamAPI != "responses":
		return errors.New("--upstream demo speaks only the Responses API; leave out --upstream-api")
	}
	return c.checkFields()
}

func (c *serveCmd) hasClientKeys() bool { return len(c.APIKey) > 0 || c.APIKeyFile != nil }

// checkKeysAreSet stops an unset shell variable from quietly opening the server.
// kong reads an empty variable as none, so the environment is asked again.
func (c *serveCmd) checkKeysAreSet() error {
	given := map[string][]string{"api-key": c.APIKey, "api-key-file": values(c.APIKeyFile)}
	if c.Config == "" {
		given["upstream-key"] = values(c.UpstreamKey)
	}
	for flag, keys := range given {
		variable := variableOf(flag)
		if value, set := os.LookupEnv(variable); set && len(keys) == 0 {
			keys = []string{value}
		}
		for _, key := range keys {
			if key = strings.TrimSpace(key); key == "" || strings.ContainsAny(key, "\r\n") {
				return fmt.Errorf("--%s (%s) is set, but is empty or has several lines", flag, variable)
			}
		}
	}
	return nil
}

func values(optional *string) []string {
	if optional == nil {
		return nil
	}
	return []string{*optional}
}

func (c *serveCmd) hasOtherCredentials() bool {
	return config.URLHasSecret(c.Upstream) || slices.ContainsFunc(c.UpstreamHeader, func(header string) bool {
		name, _, _ := strings.Cut(header, ":")
		return baseurl.IsCredential(name)
	})
}

func (c *serveCmd) checkFields() error {
	for flag, fields := range map[string][]string{"pass-field": c.PassField, "drop-field": c.DropField} {
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
			if config.IsReserved(fields[i]) {
				return fmt.Errorf("--%s cannot be %q", flag, fields[i])
			}
		}
	}
	for _, field := range c.PassField {
		if slices.Contains(c.DropField, field) {
			return fmt.Errorf("--pass-field and --drop-field both name %q", field)
		}
	}
	return nil
}

// warnAboutKeys says where keys travel, or do not, against what their owners may expect.
func (c *serveCmd) warnAboutKeys(log *slog.Logger) {
	if c.hasClientKeys() && c.Config == "" && c.Upstream != "demo" && c.UpstreamKey == nil && !c.hasOtherCredentials() {
		log.Warn("the upstream gets no key, because statefuld's own keys are never passed on; give --upstream-key, with any value if it needs none")
	}
	if !c.listensOnLoopback() && c.TLSCert == "" {
		log.Warn("keys and prompts cross the network as plain HTTP; give --tls-cert and --tls-key, unless a proxy in front has TLS or the port is private", "listen", c.Listen)
	}
}
