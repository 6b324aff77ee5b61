package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

var errNoRollout = errors.New("not a Codex rollout: those are in ~/.codex/sessions, and start with a session_meta line")

// ReadRollout reads one of Codex's own records of a thread. The file has no tool
// definitions, prewarms or retries, so what is measured from it is an estimate.
// An unfinished last line is left out, since Codex may be writing it.
func ReadRollout(r io.Reader) (*Thread, error) {
	var b *threadBuilder
	var damaged error
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxContext)
	for n := 1; lines.Scan(); n++ {
		line := rawjson.Value(bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))))
		switch {
		case len(line) == 0:
		case damaged != nil:
			return nil, damaged
		case b == nil && (!rawjson.IsObject(line) || line.Get("type").Str() != "session_meta"):
			return nil, errNoRollout
		case b == nil:
			b = newThreadBuilder(line.Get("payload"))
		case !rawjson.IsObject(line):
			damaged = fmt.Errorf("line %d is not a JSON object", n)
		default:
			b.take(line.Get("type").Str(), rawjson.ValidUTF8(line.Get("payload")))
		}
	}
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case b == nil:
		return nil, errNoRollout
	}
	return &b.Thread, nil
}

// A threadBuilder splits a rollout's items into requests, which the file does not mark.
// After a token count or a compaction, the model's next item answers a new request.
type threadBuilder struct {
	Thread
	old      bool // Codex sends its prompt as instructions, and no item ids
	next     Step
	answered bool // the model's next item belongs to a new request
	settings string
}

func newThreadBuilder(meta rawjson.Value) *threadBuilder {
	// Only Codex 0.144 and 0.177 have been measured, so any other version is treated like the nearer one.
	const lastOld = 160
	var major, minor int
	_, err := fmt.Sscanf(meta.Get("cli_version").Str(), "%d.%d", &major, &minor)
	b := &threadBuilder{old: err == nil && major == 0 && minor <= lastOld, answered: true}
	prompt := string(rawjson.ValidUTF8(meta.Get("base_instructions", "text").Text()))
	if b.old {
		b.ReadsTools = true
		b.Fields = codexFields(newWriter(), oldToolsSize).With(rawjson.Text("instructions", prompt))
	} else {
		b.Fields, b.Prewarm = codexFields(newWriter(), ToolsSize), []rawjson.Value{message("developer", prompt)}
	}
	return b
}

func (b *threadBuilder) take(kind string, payload rawjson.Value) {
	switch kind {
	case "response_item":
		b.takeItem(payload)
	case "event_msg":
		b.answered = b.answered || payload.Get("type").Str() == "token_count"
	case "turn_context":
		settings := string(payload.Get("model")) + string(payload.Get("effort"))
		b.next.Resend, b.settings = b.next.Resend || b.settings != "" && settings != b.settings, settings
	case "compacted":
		b.answered, b.next = true, Step{Replace: true, Input: slices.Clone(b.Prewarm)}
		for item := range payload.Get("replacement_history").Or(rawjson.Array(message("user", payload.Get("message").Str()))).Elements() {
			b.next.Input = append(b.next.Input, b.asSent(item))
		}
	}
}

func (b *threadBuilder) takeItem(item rawjson.Value) {
	h := wire.HeaderOf(item)
	switch {
	case h.Type == "" || h.Type == wire.ItemReference || h.Type == "ghost_snapshot": // Codex never sends these items to the model.
	case h.Role != "assistant" && h.Type != wire.Reasoning && !strings.HasSuffix(h.Type, "_call"):
		b.next.Input = append(b.next.Input, b.asSent(item))
	default:
		if b.answered {
			b.Steps, b.next, b.answered = append(b.Steps, b.next), Step{}, false
		}
		// Leave out the id that the model gave, so that the upstream gets the same bytes in every way.
		last := &b.Steps[len(b.Steps)-1]
		last.Output = append(last.Output, b.asSent(item).Object().Without("id", "status").Raw())
	}
}

func (b *threadBuilder) asSent(item rawjson.Value) rawjson.Value {
	o := item.Object().Without("internal_chat_message_metadata_passthrough")
	if b.old {
		o = o.Without("id")
	}
	return o.Raw()
}
