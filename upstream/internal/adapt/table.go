// Package adapt gets a request past a provider that refuses its form. A refused
// request is not billed, so statefuld rewrites it and asks again.
//
// Every rewrite is a row of the table in this file. search.go picks rows by the
// words of a refusal, and memory.go keeps what worked. The rewrites themselves
// are in fields.go and items.go, or, where they depend on how a request is
// lowered, at the place in the lowering that calls [Rewriter.Use].
package adapt

import (
	"fmt"
	"regexp"
	"strings"
)

// Row is one adaptation.
type Row uint8

// The rows, in the order in which they are tried.
const (
	AlternateRoles Row = iota
	NoBlankText
	ReasoningOnSteps
	ShortCallIDs
	TokenLimitName
	ThinkingBudget
	NearestEffort
	OwnReasoningOnly
	DropField
	JSONObject
	TextOnly
	Plain
)

type adaptation struct {
	name string

	// clue matches a refusal that the row is likely to get past. Every vendor has
	// its own words, so it is loose, but it matches only whole words. faintClue is
	// looser still, and counts only when no row's clue leads anywhere.
	clue, faintClue *regexp.Regexp
	// blind rows are also tried together on a refusal that gives no clue.
	blind bool

	// lossy says that the model gets less than the client sent.
	lossy bool
	// needsLowering says that the row arranges messages, which only a lowered request has.
	needsLowering bool
	// onlyFields says that the row changes a request's fields, and none of its items.
	onlyFields bool
	// worsens reports whether the row would give a program a worse answer where it
	// ought to get an error. Nil means never.
	worsens func(Situation) bool

	// propose returns the ways to apply the row, best first. Nil means that there is only one.
	propose func(s Situation, current Set, words string) []Set
}

var table = [...]adaptation{
	AlternateRoles: {
		name: "alternate_roles", blind: true, needsLowering: true,
		clue: anyOf(`alternat\w+`, `consecutive|successive|in a row|adjacent|interleav\w+`, `\b(user|assistant|role)\b.{0,40}\b(after|follow\w*|before|preced\w+)`,
			`(start|begin) with.{0,20}user|first.{0,30}(be|from).{0,12}user`, `(message|role|turn)s?[ _]order(ing)?|order of.{0,12}(message|role|turn)`),
		faintClue: anyOf(`\broles?\b`, `template`),
	},
	NoBlankText: {
		name: "no_blank_text", blind: true,
		clue:      anyOf(`blank|empty|white.?space`, `at least (1|one) char(acter)?|min(imum)?.?length|too.short`, `不能为空`),
		faintClue: anyOf(`(content|text|output).{0,30}(required|missing)|missing.{0,30}(content|text|output)`),
	},
	ReasoningOnSteps: {
		name: "reasoning_on_steps", needsLowering: true,
		clue: anyOf(`(reasoning|thinking).{0,80}(missing|required|passed back|sent back|must be (pass|sent|include|provid|return|present)\w*)`,
			`(missing|requires?|lacks?|needs?|without|must (have|include|contain)).{0,40}(reasoning|thinking)`),
		faintClue: anyOf(`reasoning[_ ](content|text|item)`),
	},
	ShortCallIDs: {
		name:      "short_call_ids",
		clue:      anyOf(`(call|tool|tool.use)s?[ _.-]?ids?\b`, `tool_calls\W+\d+\W+id\b`),
		faintClue: anyOf(`\bids?\b|identifier`),
	},
	TokenLimitName: {
		name: "token_limit_name", onlyFields: true,
		clue:      anyOf(`max.?completion.?tokens`, `(unsupported|unknown|unrecogni[sz]ed|unexpected|extra).{0,40}max.?tokens|max.?tokens.{0,40}(not (supported|allowed|permitted)|deprecated)`),
		faintClue: anyOf(`max.?tokens`),
	},
	ThinkingBudget: {
		name: "thinking_budget", onlyFields: true,
		clue: anyOf(`adaptive($|[^.]|_\w+|\.\W|\.$|\.display)`, `not support.{0,12}effort param(eter)?`,
			`output_config(\.effort)?\W+(extra|unknown|unexpected|unrecogni[sz]ed)|(unknown|unexpected|unrecogni[sz]ed).{0,30}output_config`),
		faintClue: anyOf(`thinking\W+(type|display)|budget.?tokens`),
	},
	NearestEffort: {
		name: "nearest_effort", onlyFields: true, lossy: true, propose: proposeEfforts,
		clue:      anyOf(`effort`, `\b(xhigh|minimal|ultra)\b`, `(reasoning|think(ing)?)[ _.](value|level)`, `support (thinking|reasoning)`, `\blow\b.{0,30}\bhigh\b`),
		faintClue: anyOf(`reasoning|think(ing)?|思考`, `^1210 `), // GLM's code for any bad parameter
	},
	OwnReasoningOnly: {
		name: "own_reasoning_only", lossy: true, propose: proposeReasoning,
		clue: anyOf(unreadableWords, boundWords,
			`reasoning[_ ](content|text|details|item)|\.reasoning\b|(thinking|reasoning) block|type\W+reasoning`,
			`content\W+array too long|maximum length (is |of )?0`, `\bname\b.{0,40}(empty|blank|required|missing)|(empty|missing|without a).{0,20}\bname\b`),
		faintClue: anyOf(`reasoning|think(ing)?|thought`, `input\W\d+\W+(content|summary|id|name)\b`),
	},
	DropField: {
		name: "drop_field", onlyFields: true, lossy: true, propose: proposeDrops,
		clue: anyDroppable(),
	},
	JSONObject: {
		name: "json_object", onlyFields: true, lossy: true, worsens: asksForStrictSchema,
		clue:      anyOf(`response.?format|json.?(schema|object|mode)|(text|output_config)\.format|structured.output`),
		faintClue: anyOf(`format|schema|grammar`),
	},
	TextOnly: {
		name: "text_only", lossy: true, worsens: lastItemBringsMedia,
		clue: anyOf(`image|picture|photo|screenshot|vision|visual|multi.?modal|modalit(y|ies)|mmproj|\bvlm\b|text.only|only.{0,20}\btext\b`,
			`input_(file|audio)|file_(data|id|url)|\bpdf\b|(file|audio|document|media)s? (input|part|content|type|upload)|图片|图像|多模态`),
		faintClue: anyOf(`content.{0,40}(string|\bstr\b|type|part|list|array)|content\W\d+`, `\b(file|audio|document|media|attachment)s?\b`, `^1210 `),
	},
	Plain: {
		name: "plain", lossy: true, blind: true, worsens: func(s Situation) bool { return s.HasHostedTool() },
		clue: anyOf(`namespace|custom[ _]tool|additional_tools|developer|system (message|role)|(tool|item) type|type of.{0,10}(tool|item)`),
		faintClue: anyOf(`unknown|unsupported|unrecogni[sz]ed|unexpected|extra (inputs|fields)|not (supported|allowed|permitted|taken)`,
			`deserializ\w+|validation|duplicated?|unique|custom|tool|\b(role|type|item|input|field|param(eter)?)`),
	},
}

// String returns the name by which users know the row.
func (r Row) String() string { return table[r].name }

// Parse returns the steps that apply some rows from the start. drop_field and
// plain are not among them, since each has a setting of its own.
func Parse(names []string) (Set, error) {
	var known []string
	byName := map[string]Row{}
	for row := range Row(len(table)) {
		if row != DropField && row != Plain {
			known, byName[row.String()] = append(known, row.String()), row
		}
	}
	var set Set
	for _, name := range names {
		row, ok := byName[name]
		if !ok {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
		set = set.With(Step{Row: row})
	}
	return set, nil
}
