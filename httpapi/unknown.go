package httpapi

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/wire"
)

// roots are the words with which a client of the Responses API starts a path.
var roots = []string{"responses", "conversations", "models"}

// otherAPIs are known by how their paths end.
var otherAPIs = []struct{ suffix, name string }{
	{"/chat/completions", "Chat Completions"},
	{"/completions", "Completions"},
	{"/messages", "Anthropic's Messages API"},
	{"/messages/count_tokens", "Anthropic's Messages API"},
}

// A slip is the likely reason why a client asked for a path that has no route.
type slip struct {
	kind   string // empty if no reason is known
	advice string
}

func slipIn(path string) slip {
	for _, api := range otherAPIs {
		if strings.HasSuffix(path, api.suffix) {
			return slip{"other API", "The client speaks " + api.name + ", and statefuld serves only the Responses API. " +
				`Switch the client to that (responses.create in OpenAI's SDKs, wire_api = "responses" in Codex) with a base URL that ends in /v1, or point it straight at the provider.`}
		}
	}
	if surplus := surplusIn(path); surplus != "" {
		return slip{"base URL", fmt.Sprintf("The client's base URL has %.100q too much. Take that out, so that it ends in a single /v1: the client adds the rest itself.", surplus)}
	}
	return slip{advice: "It serves the Responses API: /responses, /conversations and /models."}
}

// surplusIn returns what stands between the right base URL and the path that the client added.
func surplusIn(path string) string {
	segments, hadVersion := segmentsOf(path)
	for i := 1; i < len(segments); i++ {
		if !slices.Contains(roots, segments[i]) {
			continue
		}
		if !hadVersion && i > 1 && segments[i-1] == "v1" {
			i-- // That is the one /v1, and what is too much comes before it.
		}
		return "/" + strings.Join(segments[:i], "/")
	}
	return ""
}

// segmentsOf splits a clean path, less a leading /v1.
func segmentsOf(path string) (segments []string, hadVersion bool) {
	rest, hadVersion := strings.CutPrefix(path, "/v1/")
	return strings.Split(strings.TrimPrefix(rest, "/"), "/"), hadVersion
}

// refuseDoubledPaths keeps a path such as /responses/responses from the route that
// would take its second word for an id, and say only that no such thing is stored.
func refuseDoubledPaths(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		segments, _ := segmentsOf(r.URL.Path)
		isDoubled := len(segments) > 1 && slices.Contains(roots, segments[0]) && slices.Contains(roots, segments[1])
		mayNameModel := segments[0] == "models" && r.Method == http.MethodGet && !asksForSocket(r) // A model may have any name.
		if isDoubled && !mayNameModel {
			return echo.ErrNotFound
		}
		return next(c)
	}
}

// unknownURL returns the error for a request that has no route, and the kind of slip behind it.
func unknownURL(status int, r *http.Request) (e *wire.Error, kind string) {
	slip := slipIn(r.URL.Path)
	if slip.kind != "" {
		status = http.StatusNotFound // No other method would help.
	}
	return wire.Errorf(status, "unknown_url", "statefuld has no route %.16s %.200s. %s", r.Method, r.URL.Path, slip.advice), slip.kind
}
