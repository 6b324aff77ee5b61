package main

import "github.com/statefuld/statefuld/httpapi"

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
}

// advise words an error's hint in terms of the flags of serve.
func advise(e *httpapi.Error) string {
	if e.Hint == httpapi.HintPassField {
		return "to send it all the same, start statefuld with --pass-field " + e.Param
	}
	return advice[e.Hint]
}

// advisePermanent names the flag that applies from the start what an upstream has proved to need.
func advisePermanent(e *httpapi.Error) string {
	flag := map[httpapi.Hint]string{httpapi.HintAdapt: "--adapt ", httpapi.HintDropField: "--drop-field ", httpapi.HintProfile: "--profile "}
	return flag[e.Hint] + e.Param
}
