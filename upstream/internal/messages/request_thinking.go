package messages

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// The values of thinking.type.
const (
	adaptive = "adaptive" // the model decides how much to think, guided by an effort
	budgeted = "enabled"  // it thinks for at most a number of tokens
	disabled = "disabled"
)

const leastBudget = 1024

var (
	// efforts are those that output_config takes.
	efforts = []string{"low", "medium", "high", "xhigh", "max"}
	// budgets gives the tokens for each of them.
	budgets = map[string]int{"low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 32768}
)

// thinking is how a request asks the model to think. The zero value leaves it to the model.
type thinking struct {
	mode   string
	budget int    // if the mode is budgeted
	effort string // for output_config
}

func (t thinking) isOn() bool { return t.mode == adaptive || t.mode == budgeted }

// capabilities is what the upstream's list says that a model can do.
type capabilities rawjson.Value

// allow reports whether the model may have a capability. Most servers list none,
// so only a plain "no" counts.
func (c capabilities) allow(path ...string) bool {
	return rawjson.Value(c).Get(path...).Get("supported").Kind() != 'f'
}

func (c capabilities) allowMode(mode string) bool {
	return c.allow("thinking") && c.allow("thinking", "types", mode)
}

func (c capabilities) efforts() []string {
	if !c.allow("effort") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(efforts), func(effort string) bool { return !c.allow("effort", effort) })
}

// chooseThinking turns the request's effort into the kind of thinking that the
// model takes. limit is the request's max_tokens.
func chooseThinking(s *lower.Settings, limit int) thinking {
	asked, model := s.Fields.Get("reasoning").Get("effort").Str(), capabilities(s.Listed.Get("capabilities"))
	switch {
	case asked == "":
		return usualThinking(s, model)
	case asked == "none" && !model.allow("thinking"):
		return thinking{}
	case asked == "none" && model.allowMode(disabled):
		return thinking{mode: disabled}
	case model.allowMode(adaptive) && !s.Rewriter.Use(adapt.ThinkingBudget):
		return adaptiveThinking(s, asked, model.efforts())
	case model.allowMode(budgeted):
		return budgetedThinking(s, asked, limit)
	}
	return withoutThinking(s)
}

// usualThinking is for a request with no effort. The newest models then think by themselves, and write their notes
// between calls as thinking too. Its text comes only if it is asked for, so a wish for a summary asks.
func usualThinking(s *lower.Settings, model capabilities) thinking {
	// That wish is too slight to overrule a setting that thinking rules out.
	isRuledOut := forcesCall(s) || !s.Fields.Get("temperature").Null() || !s.Fields.Get("top_p").Null()
	if !wire.AsksForSummary(s.Fields) || !model.allowMode(adaptive) || isRuledOut || s.Rewriter.Use(adapt.ThinkingBudget) {
		return thinking{}
	}
	return thinking{mode: adaptive}
}

func adaptiveThinking(s *lower.Settings, asked string, taken []string) thinking {
	t := thinking{mode: adaptive}
	if forcesCall(s) {
		t = withoutThinking(s)
	}
	if len(taken) > 0 {
		t.effort = s.Rewriter.EffortAmong(asked, taken)
	}
	return t
}

// budgetedThinking keeps half of the limit for the answer. A model that takes a
// budget refuses to start thinking in the middle of a turn, which is where a
// change of provider can leave it, so there it waits for the user's next message.
func budgetedThinking(s *lower.Settings, asked string, limit int) thinking {
	budget := min(budgets[s.Rewriter.EffortAmong(asked, efforts)], limit/2)
	beganWithout := s.TurnStart != nil && !isThinking(s.TurnStart) && !s.Rewriter.Applies(adapt.ReasoningOnSteps)
	if budget < leastBudget || beganWithout || forcesCall(s) {
		return withoutThinking(s)
	}
	return thinking{mode: budgeted, budget: budget}
}

// withoutThinking is for a request that asks for thinking and cannot have it.
func withoutThinking(s *lower.Settings) thinking {
	s.Rewriter.Note(adapt.NearestEffort)
	return thinking{}
}

// forcesCall reports whether the model must call a tool, which rules out thinking.
func forcesCall(s *lower.Settings) bool {
	return s.ChosenTool != nil || s.ToolChoice.Str() == "required"
}

// spell returns the request's thinking field, or nil.
func (t thinking) spell(s *lower.Settings) rawjson.Value {
	var binding rawjson.Member
	if s.Adapt.UpstreamDropsReasoning() && t.mode != disabled && s.Rewriter.Use(adapt.OwnReasoningOnly) {
		binding = rawjson.Field("block_binding", rawjson.Value(`{"prefix_mismatch_behavior":"drop_block"}`))
	}
	switch {
	case t.mode == disabled:
		return typed(disabled)
	case t.mode == budgeted:
		return typed(budgeted, rawjson.Field("budget_tokens", rawjson.Int(t.budget)), binding)
	case t.mode == adaptive:
		// Without display, newer models send their thinking with no text.
		return typed(adaptive, rawjson.Text("display", "summarized"), binding)
	case binding.Value != nil:
		// The models that bind their thinking think adaptively when they are not asked.
		return typed(adaptive, binding)
	}
	return nil
}
