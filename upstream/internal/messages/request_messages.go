package messages

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// Spell joins all that stands between two steps into one user message, which the
// outputs of the first step's calls open. Reasoning alone makes no message,
// because the API refuses one that ends in thinking.
func (d dialect) Spell(list *rawjson.Body, messages []lower.Message, rewriter *adapt.Rewriter) {
	w := blockWriter{list: list}
	for _, m := range messages {
		switch {
		case m.Author == lower.User:
			w.userParts(m.Parts)
		case m.Author == lower.Tool:
			w.toolResult(m)
		case m.Answers():
			d.spellStep(&w, m, rewriter)
		}
		if m.EndsRequest && m.Author != lower.Model && d.marks(rewriter) {
			list.Syntax(`,"` + markerField + `":` + markerValue)
		}
	}
	w.endMessage()
}

// spellStep keeps thinking in its place among the calls. Text goes before the
// calls that it followed, since some servers want a message to end in its calls.
func (d dialect) spellStep(w *blockWriter, step lower.Message, rewriter *adapt.Rewriter) {
	if len(step.Calls) > 0 && !slices.ContainsFunc(step.Texts, isThinking) && rewriter.Use(adapt.ReasoningOnSteps) {
		w.thinking(lower.Parts{{Text: []byte(lower.NoReasoning)}}, &seal.Data{})
	}
	calls := step.Calls
	for i, text := range rejoined(step.Texts) {
		switch {
		case isThinking(text):
			for ; len(calls) > 0 && calls[0].TextsBefore <= i; calls = calls[1:] {
				w.toolUse(calls[0])
			}
			w.thinking(text.Parts, text.Seal)
		case text.IsReasoning: // It is from another API, and the lowering has named it as dropped.
		case text.Parts.HasText():
			w.text(assistantRole, text.Parts)
		}
	}
	for _, call := range calls {
		w.toolUse(call)
	}
}

// rejoined puts each thinking block together again that reached the client as
// several items, because other output came in between. The whole block takes the
// place of its first item, and the later ones are left empty.
func rejoined(step []*lower.Text) []*lower.Text {
	step = slices.Clone(step)
	var unsigned []int
	for i, text := range step {
		switch {
		case !isThinking(text) || text.Seal.Redacted != "":
		case text.Seal.Resumes && len(unsigned) > 0:
			first := unsigned[0]
			step[first] = &lower.Text{IsReasoning: true, Parts: slices.Concat(step[first].Parts, text.Parts), Seal: text.Seal}
			step[i] = &lower.Text{}
			if text.Seal.Signature != "" {
				unsigned = unsigned[1:]
			}
		case text.Seal.Signature == "":
			unsigned = append(unsigned, i)
		}
	}
	return step
}

// isThinking reports whether reasoning came as a block of the Messages API.
func isThinking(text *lower.Text) bool {
	return text.IsReasoning && text.Seal != nil && text.Seal.Field == seal.ThinkingField
}

const userRole, assistantRole = "user", "assistant"

// A blockWriter writes content blocks, and starts a message whenever the role
// changes. It leaves the latest block open, so that a marker can be added to it.
type blockWriter struct {
	list *rawjson.Body
	role string // of the message that is open, or "" if none is
}

// startBlock ends the open block, and begins another with some syntax.
func (w *blockWriter) startBlock(role, start string) {
	if role == w.role {
		w.list.Syntax("},")
	} else {
		w.endMessage()
		w.list.Entry(`{"role":"` + role + `","content":[`)
		w.role = role
	}
	w.list.Syntax(start)
}

func (w *blockWriter) endMessage() {
	if w.role != "" {
		w.list.Syntax("}]}")
		w.role = ""
	}
}

func (w *blockWriter) text(role string, parts lower.Parts) {
	w.startBlock(role, `{"type":"text","text":`)
	parts.WriteString(w.list, "")
}

func (w *blockWriter) userParts(parts lower.Parts) {
	for i, part := range parts {
		if part.Media == nil {
			w.text(userRole, parts[i:i+1])
			continue
		}
		w.startBlock(userRole, "")
		w.list.Raw(part.Media[:len(part.Media)-len("}")])
	}
}

func (w *blockWriter) toolResult(m lower.Message) {
	w.startBlock(userRole, `{"type":"tool_result"`)
	w.list.Member(`,"tool_use_id":`, m.CallID)
	w.list.Syntax(`,"content":`)
	if m.Parts.HasText() {
		m.Parts.WriteString(w.list, lower.Newline)
	} else {
		w.list.Syntax(`"` + adapt.NoOutput + `"`)
	}
}

func (w *blockWriter) toolUse(call lower.Call) {
	w.startBlock(assistantRole, `{"type":"tool_use"`)
	w.list.Member(`,"id":`, call.ID)
	w.list.Member(`,"name":`, call.Name)
	w.list.Member(`,"input":`, call.Arguments.Text())
}

func (w *blockWriter) thinking(text lower.Parts, sealed *seal.Data) {
	if sealed.Redacted != "" {
		w.startBlock(assistantRole, `{"type":"redacted_thinking"`)
		w.list.Member(`,"data":`, rawjson.Quote(sealed.Redacted))
		return
	}
	w.startBlock(assistantRole, `{"type":"thinking","thinking":`)
	text.WriteString(w.list, "")
	w.list.Member(`,"signature":`, rawjson.Quote(sealed.Signature))
}
