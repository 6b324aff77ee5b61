// Package adapt gets a request past a provider that refuses its form. A refused
// request is not billed, so statefuld rewrites it and asks again.
//
// Every rewrite is a rule in the table in this file. search.go picks rules by the
// words of a refusal, and memory.go keeps what worked. The rewrites themselves
// are in fields.go and items.go, or, where they depend on how a request is
// lowered, at the place in the lowering that calls [Rewriter.Use].
package adapt

import (
	"fmt"
	"regexp"
	"strings"
)

// Rule is one adaptation.
type Rule uint8

// The rules, in the order in which they are tried.
const (
	AlternateRoles Rule = iota
	NoBlankText
	ReasoningOnSteps
	ShortCallIDs
	TokenLimitName
	ThinkingBudget
	NearestEffort
	OwnReasoningOnly
	DropField
	AskForCall
	LooseSchemas
	JSONObject
	TextOnly
	Plain
)

type adaptation struct {
	name string

	// pattern matches a refusal that the rule is likely to get past. Every vendor has
	// its own words, so it is loose, but it matches only whole words. faintPattern is
	// looser still, and counts only when no rule's pattern leads anywhere.
	pattern, faintPattern *regexp.Regexp
	// blind rules are also tried together on a refusal that no pattern explains.
	blind bool

	// lossy says that the model gets less than the client sent.
	lossy bool
	// needsLowering says that the rule arranges messages, which only a lowered request has.
	needsLowering bool
	// onlyFields says that the rule changes a request's fields, and none of its items.
	onlyFields bool
	// hidesAnError reports whether the rule would give a program a worse answer where
	// it ought to get an error. Nil means never.
	hidesAnError func(Situation) bool

	// propose returns the ways to apply the rule, best first. Nil means that there is only one.
	propose func(s Situation, current Set, words string) []Set
}

var table = [...]adaptation{
	AlternateRoles: {
		name: "alternate_roles", blind: true, needsLowering: true,
		pattern: anyOf(`alternat\w+`, `consecutive|successive|in a rule|adjacent|interleav\w+`, `\b(user|assistant|role)\b.{0,40}\b(after|follow\w*|before|preced\w+)`,
			`(start|begin) with.{0,20}user|first.{0,30}(be|from).{0,12}user`, `(message|role|turn)s?[ _]order(ing)?|order of.{0,12}(message|role|turn)`),
		faintPattern: anyOf(`\broles?\b`, `template`),
	},
	NoBlankText: {
		name: "no_blank_text", blind: true,
		pattern:      anyOf(`blank|empty|white.?space`, `at least (1|one) char(acter)?|min(imum)?.?length|too.short`, `不能为空`),
		faintPattern: anyOf(`(content|text|output).{0,30}(required|missing)|missing.{0,30}(content|text|output)`),
	},
	ReasoningOnSteps: {
		name: "reasoning_on_steps", needsLowering: true,
		pattern: anyOf(`(reasoning|thinking).{0,80}(missing|required|passed back|sent back|must be (pass|sent|include|provid|return|present)\w*)`,
			`(missing|requires?|lacks?|needs?|without|must (have|include|contain)).{0,40}(reasoning|thinking)`),
		faintPattern: anyOf(`reasoning[_ ](content|text|item)`),
	},
	ShortCallIDs: {
		name:         "short_call_ids",
		pattern:      anyOf(`(call|tool|tool.use)s?[ _.-]?ids?\b`, `tool_calls\W+\d+\W+id\b`),
		faintPattern: anyOf(`\bids?\b|identifier`),
	},
	TokenLimitName: {
		name: "token_limit_name", onlyFields: true,
		pattern:      anyOf(`max.?completion.?tokens`, `(unsupported|unknown|unrecogni[sz]ed|unexpected|extra).{0,40}max.?tokens|max.?tokens.{0,40}(not (supported|allowed|permitted)|deprecated)`),
		faintPattern: anyOf(`max.?tokens`),
	},
	ThinkingBudget: {
		name: "thinking_budget", onlyFields: true,
		pattern: anyOf(`adaptive($|[^.]|_\w+|\.\W|\.$|\.display)`, `not support.{0,12}effort param(eter)?`,
			`output_config(\.effort)?\W+(extra|unknown|unexpected|unrecogni[sz]ed)|(unknown|unexpected|unrecogni[sz]ed).{0,30}output_config`),
		faintPattern: anyOf(`thinking\W+(type|display)|budget.?tokens`),
	},
	NearestEffort: {
		name: "nearest_effort", onlyFields: true, lossy: true, propose: proposeEfforts,
		pattern:      anyOf(`effort`, `\b(xhigh|minimal|ultra)\b`, `(reasoning|think(ing)?)[ _.](value|level)`, `support (thinking|reasoning)`, `\blow\b.{0,30}\bhigh\b`),
		faintPattern: anyOf(`reasoning|think(ing)?|思考`, `^1210 `), // GLM's code for any bad parameter
	},
	OwnReasoningOnly: {
		name: "own_reasoning_only", lossy: true, propose: proposeReasoning,
		pattern: anyOf(unreadableWords, boundWords,
			`reasoning[_ ](content|text|details|item)|\.reasoning\b|(thinking|reasoning) block|type\W+reasoning`,
			`content\W+array too long|maximum length (is |of )?0`, `\bname\b.{0,40}(empty|blank|required|missing)|(empty|missing|without a).{0,20}\bname\b`),
		faintPattern: anyOf(`reasoning|think(ing)?|thought`, `input\W\d+\W+(content|summary|id|name)\b`),
	},
	DropField: {
		name: "drop_field", onlyFields: true, lossy: true, propose: proposeDrops,
		pattern: anyDroppable(),
	},
	AskForCall: {
		name: "ask_for_call", lossy: true,
		pattern: anyOf(`tool.?choice`),
	},
	LooseSchemas: {
		name: "loose_schemas", lossy: true,
		pattern: anyOf(`strict`),
	},
	JSONObject: {
		name: "json_object", onlyFields: true, lossy: true, hidesAnError: asksForStrictSchema,
		pattern:      anyOf(`response.?format|json.?(schema|object|mode)|(text|output_config)\.format|structured.output`),
		faintPattern: anyOf(`format|schema|grammar`),
	},
	TextOnly: {
		name: "text_only", lossy: true, hidesAnError: lastItemBringsMedia,
		pattern: anyOf(`image|picture|photo|screenshot|vision|visual|multi.?modal|modalit(y|ies)|mmproj|\bvlm\b|text.only|only.{0,20}\btext\b`,
			`input_(file|audio)|file_(data|id|url)|\bpdf\b|(file|audio|document|media)s? (input|part|content|type|upload)|图片|图像|多模态`),
		faintPattern: anyOf(`content.{0,40}(string|\bstr\b|type|part|list|array)|content\W\d+`, `\b(file|audio|document|media|attachment)s?\b`, `^1210 `),
	},
	Plain: {
		name: "plain", lossy: true, blind: true, hidesAnError: func(s Situation) bool { return s.HasHostedTool() },
		pattern: anyOf(`namespace|custom[ _]tool|additional_tools|developer|system (message|role)|(tool|item) type|type of.{0,10}(tool|item)`),
		faintPattern: anyOf(`unknown|unsupported|unrecogni[sz]ed|unexpected|extra (inputs|fields)|not (supported|allowed|permitted|taken)`,
			`deserializ\w+|validation|duplicated?|unique|custom|tool|\b(role|type|item|input|field|param(eter)?)`),
	},
}

// String returns the name by which users know the rule.
func (r Rule) String() string { return table[r].name }

// Parse returns the steps that apply some rules from the start. drop_field and
// plain are not among them, since each has a setting of its own.
func Parse(names []string) (Set, error) {
	var known []string
	byName := map[string]Rule{}
	for rule := range Rule(len(table)) {
		if rule != DropField && rule != Plain {
			known, byName[rule.String()] = append(known, rule.String()), rule
		}
	}
	var set Set
	for _, name := range names {
		rule, ok := byName[name]
		if !ok {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
		set = set.With(Step{Rule: rule})
	}
	return set, nil
}
