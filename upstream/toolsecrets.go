package upstream

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/statefuld/statefuld/internal/wire"
)

// withoutToolSecrets returns an upstream's failure without the credentials of tools that it
// quotes from the request. Any other error is returned as it is.
func (m *modelAttempts) withoutToolSecrets(err error) error {
	if f := upstreamFailure(err); f != nil {
		if secrets := m.toolSecrets(); !secrets.None() {
			return f.Scrubbed(secrets.Scrub)
		}
	}
	return err
}

// toolSecrets reads the whole context, so it is called only when there is something to scrub.
func (m *modelAttempts) toolSecrets() *wire.Secrets {
	var secrets wire.Secrets
	secrets.AddRequest(m.plan.Fields, m.context)
	return &secrets
}

// mcpType is slow beside a plain search, which therefore comes first.
var mcpType = regexp.MustCompile(`"mcp(_call|_list_tools)?"`)

// mcpScrubber returns a function that replaces each event which tells of an MCP tool, listing or call by one without credentials.
func (m *modelAttempts) mcpScrubber() func(events [][]byte) {
	secrets := sync.OnceValue(m.toolSecrets)
	return func(events [][]byte) {
		for i, event := range events {
			if bytes.Contains(event, []byte(`mcp`)) && mcpType.Match(event) {
				events[i] = secrets().ScrubEvent(event)
			}
		}
	}
}
