package chat

import (
	"cmp"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

func (d dialect) Spell(list *rawjson.Body, messages []lower.Message, rewriter *adapt.Rewriter) {
	for _, m := range messages {
		switch m.Author {
		case lower.User:
			spellUser(list, m.Parts)
		case lower.Model:
			d.spellStep(list, m, rewriter)
		case lower.Tool:
			list.Entry(`{"role":"tool"`)
			list.Member(`,"tool_call_id":`, m.CallID)
			list.Syntax(`,"content":`)
			m.Parts.WriteString(list, lower.Newline)
			list.Syntax("}")
		}
	}
}

// spellUser writes parts only where there is media, because many servers take only a string.
func spellUser(list *rawjson.Body, parts lower.Parts) {
	list.Entry(`{"role":"user","content":`)
	if parts.HasMedia() {
		parts.WriteList(list, "text")
	} else {
		parts.WriteString(list, lower.Paragraph)
	}
	list.Syntax("}")
}

// spellStep writes one assistant message. Reasoning alone makes none.
func (d dialect) spellStep(list *rawjson.Body, step lower.Message, rewriter *adapt.Rewriter) {
	if !step.Answers() {
		return
	}
	sealed := mergeSeals(step.Texts)
	reasoningField := cmp.Or(d.profile.ReasoningField, sealed.Field)
	lacksReasoning := reasoningField != seal.ReasoningContentField || !step.HasReasoning()
	mustReason := len(step.Calls) > 0 && lacksReasoning && rewriter.Use(adapt.ReasoningOnSteps)
	if mustReason {
		reasoningField = seal.ReasoningContentField
	}
	list.Entry(`{"role":"assistant"`)
	if reasoningField == thinkingParts && step.HasReasoning() {
		spellThinkingParts(list, step)
	} else {
		spellContent(list, step, reasoningField == seal.ThinkTagsField, rewriter)
	}
	// Anyone can write a seal, so only the names that we know become a field.
	if (reasoningField == seal.ReasoningContentField || reasoningField == seal.ReasoningField) && d.sends(reasoningField) {
		list.Syntax(`,"` + reasoningField + `":"`)
		writeTexts(list, step, true)
		if mustReason && !step.HasReasoning() {
			list.Syntax(lower.NoReasoning)
		}
		list.Syntax(`"`)
	}
	if d.sends("reasoning_details") {
		list.Member(`,"reasoning_details":`, sealed.Details)
	}
	list.Member(`,"extra_content":`, sealed.Extra)
	spellCalls(list, step.Calls, withSignatures(step.Calls, sealed.Calls, rewriter))
	list.Syntax("}")
}

// spellContent writes a step's text. Where a step has only calls, some servers
// refuse a null or absent content, and others an empty one.
func spellContent(list *rawjson.Body, step lower.Message, withThinkTags bool, rewriter *adapt.Rewriter) {
	if !withThinkTags && !step.HasText() && rewriter.Use(adapt.NoBlankText) {
		return
	}
	list.Syntax(`,"content":"`)
	if withThinkTags {
		list.Syntax("<think>")
		writeTexts(list, step, true)
		list.Syntax("</think>")
	}
	writeTexts(list, step, false)
	list.Syntax(`"`)
}

func (d dialect) sends(field string) bool { return !slices.Contains(d.dropped, field) }

// writeTexts adds a step's reasoning, or else its answer, as the inside of a JSON
// string. The texts are joined as they were streamed, with nothing between them.
func writeTexts(list *rawjson.Body, step lower.Message, reasoning bool) {
	for _, text := range step.Texts {
		if text.IsReasoning == reasoning {
			text.Parts.WriteText(list, "")
		}
	}
}

func spellCalls(list *rawjson.Body, calls []lower.Call, extraByID map[string]rawjson.Value) {
	if len(calls) == 0 {
		return
	}
	before := `,"tool_calls":[`
	for _, call := range calls {
		list.Syntax(before)
		list.Member(`{"id":`, call.ID)
		list.Member(`,"type":"function","function":{"name":`, call.Name)
		list.Member(`,"arguments":`, call.Arguments)
		list.Syntax("}")
		list.Member(`,"extra_content":`, extraByID[call.ClientID])
		list.Syntax("}")
		before = ","
	}
	list.Syntax("]")
}
