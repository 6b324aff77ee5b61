package turn

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// toolSecrets gathers the credentials that the turn's tools take to the upstream.
// It reads the whole context, so it is called only when there is something to scrub.
func (t *turn) toolSecrets() *wire.Secrets {
	var secrets wire.Secrets
	secrets.AddFields(t.request.Fields)
	for _, item := range t.context {
		secrets.AddTools(item.JSON.Get("tools"))
	}
	return &secrets
}

// withoutToolSecrets returns an upstream's failure without the credentials that it
// quotes. Any other error is returned as it is.
func (t *turn) withoutToolSecrets(err error) error {
	if f, upstreamFailed := errors.AsType[*failure.Upstream](err); upstreamFailed {
		if secrets := t.toolSecrets(); !secrets.None() {
			return f.Scrubbed(secrets.Scrub)
		}
	}
	return err
}

// mcpType is slow beside a plain search, which therefore comes first.
var mcpType = regexp.MustCompile(`"mcp(_call|_list_tools)?"`)

// scrubMCPEvents replaces each event that tells of an MCP tool, listing or call by one without credentials.
func scrubMCPEvents(events [][]byte, secrets func() *wire.Secrets) {
	for i, event := range events {
		if bytes.Contains(event, []byte(`mcp`)) && mcpType.Match(event) {
			events[i] = secrets().ScrubEvent(event)
		}
	}
}
