package main

import (
	"cmp"
	"fmt"

	"github.com/statefuld/statefuld/httpapi"
)

// advice says, for each hint, which flag to change.
var advice = map[httpapi.Hint]string{
	httpapi.HintSizeLimit:     "--max-request-size sets this limit",
	httpapi.HintInFlightLimit: "--max-in-flight sets this limit",
	httpapi.HintIdleTimeout:   "--upstream-idle-timeout sets this limit",
	httpapi.HintClientKeys:    "start it with --api-key, --api-key-file or --allow-any-key",
	httpapi.HintBaseURL:       "check that --upstream is the API's base URL, which often ends in /v1",
	httpapi.HintUpstreamAPI:   "if the upstream speaks only Chat Completions, try --upstream-api chat; and check that --upstream is its base URL",
	httpapi.HintProfile:       "if the upstream does not know Codex's dialect, try --profile plain",
	httpapi.HintAdapt:         "--adapt applies an adaptation from the start",
	httpapi.HintDropField:     "--drop-field leaves out a field that the upstream does not take",
	httpapi.HintLoop:          "set --upstream to the URL of the model's endpoint, and not to this statefuld",
	httpapi.HintUpstreamKey:   "whoever runs it sets that key with --upstream-key",
	httpapi.HintOpenAIKey:     "if the upstream is a gateway to OpenAI, use --profile openai; if it needs no key, give --upstream-key with any value",
	httpapi.HintAllowPrivate:  "--allow-private lets every client reach that address",
	httpapi.HintSearch:        "--search names one",
	httpapi.HintSearchURL:     "check --search-url",
	httpapi.HintSearchKey:     "--search-key sets its key",
}

// The settings that can hold a key or a URL, by the names that package upstream has for them.
var (
	flagOfField = map[string]string{
		"Key": "--upstream-key (STATEFULD_UPSTREAM_KEY)", "Header": "--upstream-header (STATEFULD_UPSTREAM_HEADER)", "URL": "--upstream (STATEFULD_UPSTREAM)",
	}
	settingOfField = map[string]string{"Key": "key_env or key_file", "Header": "headers", "URL": "url"}
)

// namesField reports whether the Param of an error for the log is one of those names.
func namesField(e *httpapi.Error) bool {
	return e.Hint == httpapi.HintUpstreamKey || e.Hint == httpapi.HintLoop
}

// advise words an error's hint in terms of the flags of serve.
func advise(e *httpapi.Error) string {
	if e.Hint == httpapi.HintPassField {
		return "to send it all the same, start statefuld with --pass-field " + e.Param
	}
	return advice[e.Hint]
}

// advisePermanent names the flag that applies from the start what an upstream has proved to need,
// or the one that holds a wrong key or URL.
func advisePermanent(e *httpapi.Error) string {
	if namesField(e) {
		return flagOfField[e.Param]
	}
	flag := map[httpapi.Hint]string{httpapi.HintAdapt: "--adapt ", httpapi.HintDropField: "--drop-field ", httpapi.HintProfile: "--profile "}
	return flag[e.Hint] + e.Param
}

// adviceInFile replaces the advice that names a flag of the upstream, for a server with a config file.
var adviceInFile = map[httpapi.Hint]string{
	httpapi.HintBaseURL:      "check that this upstream's url in the config file is the API's base URL, which often ends in /v1",
	httpapi.HintUpstreamAPI:  `if the upstream speaks only Chat Completions, try api = "chat" in the config file; and check that its url is its base URL`,
	httpapi.HintProfile:      `if the upstream does not know Codex's dialect, try profile = "plain" in the config file`,
	httpapi.HintAdapt:        "adapt in the config file applies an adaptation from the start",
	httpapi.HintDropField:    "drop_fields in the config file leaves out a field that the upstream does not take",
	httpapi.HintLoop:         "set this upstream's url in the config file to the model's endpoint, and not to this statefuld",
	httpapi.HintUpstreamKey:  "whoever runs it sets that key in the config file, with this upstream's key_env, key_file, headers or url",
	httpapi.HintOpenAIKey:    `if this upstream is a gateway to OpenAI, set profile = "openai" in the config file`,
	httpapi.HintAllowPrivate: "--allow-private, or allow_private under [search] in the config file, lets every client reach that address",
	httpapi.HintSearch:       "--search, or service under [search] in the config file, names one",
	httpapi.HintSearchURL:    "check --search-url, or url under [search] in the config file",
	httpapi.HintSearchKey:    "--search-key, or key_env or key_file under [search] in the config file, sets its key",
}

// adviser returns the advice that suits the way in which the upstreams were given.
func (c *serveCmd) adviser() func(*httpapi.Error) string {
	if c.Config != "" {
		return adviseInFile
	}
	return func(e *httpapi.Error) string {
		if e.Hint == httpapi.HintUpstreamKey {
			return c.adviseOnKey()
		}
		return advise(e)
	}
}

// adviseOnKey names the flags that may hold the key which the upstream has refused.
func (c *serveCmd) adviseOnKey() string {
	switch {
	case c.isPrivate && c.UpstreamAPI == "websocket":
		return "that key is in " + serverKeyVariable + " if you gave --server, and otherwise in --upstream-key"
	case c.UpstreamKey == nil && c.hasOtherCredentials():
		return "whoever runs it sets that key with --upstream-header, or in the URL of --upstream"
	}
	return advice[httpapi.HintUpstreamKey]
}

// adviseInFile words an error's hint in terms of the config file, where the setting is there.
func adviseInFile(e *httpapi.Error) string {
	if e.Hint == httpapi.HintPassField {
		return fmt.Sprintf("to send it all the same, add %q to this upstream's pass_fields in the config file", e.Param)
	}
	return cmp.Or(adviceInFile[e.Hint], advice[e.Hint])
}

// advisePermanentInFile is advisePermanent for an upstream of the config file.
func advisePermanentInFile(name string) func(*httpapi.Error) string {
	setting := map[httpapi.Hint]string{httpapi.HintAdapt: "adapt = ['%s']", httpapi.HintDropField: "drop_fields = ['%s']", httpapi.HintProfile: "profile = '%s'"}
	return func(e *httpapi.Error) string {
		if namesField(e) {
			return settingOfField[e.Param] + " in the [[upstream]] " + name
		}
		return fmt.Sprintf(setting[e.Hint], e.Param) + " in the [[upstream]] " + name
	}
}
