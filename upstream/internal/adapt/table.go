// Package adapt gets a request past a provider that refuses its form. A refused
// request is not billed, so statefuld rewrites it and asks again.
//
// Every rewrite is a rule in the table in this file. search.go picks rules by the
// words of a refusal, and memory.go keeps what worked. The rewrites themselves
// are in the other files, or, where they depend on how a request is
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
	SignedCalls
	CallsAsText
	ParameterNames
	SmallerLimit
	TokenLimitName
	ThinkingBudget
	NearestEffort
	OwnReasoningOnly
	DropField
	AskForCall
	LooseSchemas
	JSONObject
	FewerTools
	FewerImages
	BadImage
	TextOnly
	Plain
)

type adaptation struct {
	name string
	// does describes the rule to users.
	does string
	// loses says what the model does not get of what the client sent. It is empty if the model gets all.
	loses string

	// pattern matches a refusal that the rule is likely to get past. Every vendor has
	// its own words, so it is loose, but it matches only whole words. faintPattern is
	// looser still, and counts only when no rule's pattern leads anywhere.
	pattern, faintPattern *regexp.Regexp
	// blind rules are also tried together on a refusal that no pattern explains.
	blind bool
	// onOverflow says that the rule may get past a refusal that calls the request too long.
	onOverflow bool
	// needsRefusal says that only a refusal tells how to apply the rule, so no setting can.
	needsRefusal bool

	// needsLowering says that the rule arranges messages, which only a lowered request has.
	needsLowering bool
	// onlyFields says that the rule changes a request's fields, and none of its items.
	onlyFields bool
	// hidesAnError reports whether the rule would give a program a worse answer where
	// it ought to get an error. Nil means never.
	hidesAnError func(Situation, Step) bool

	// propose returns the ways to apply the rule, best first. Nil means that there is only one.
	propose func(s Situation, current Set, words string) []Set
}

func (a *adaptation) isLossy() bool { return a.loses != "" }

// longListWords say that a list has too many entries.
const longListWords = `(array|list).{0,10}too.long|at most \d+|(number of|too many|more than \d+) (item|element|entrie)|` +
	`max(imum)?.(items|length|size)|exceeds? the (max\w*|limit)|length less than`

var table = [...]adaptation{
	AlternateRoles: {
		name: "alternate_roles", blind: true, needsLowering: true,
		does: "It merges consecutive user messages. It puts \"Done.\" between a tool's result and a user message, and \"Begin.\" before a context that starts with the model.",
		pattern: anyOf(`alternat\w+`, `consecutive|successive|in a rule|adjacent|interleav\w+`, `\b(user|assistant|role)\b.{0,40}\b(after|follow\w*|before|preced\w+)`,
			`(start|begin) with.{0,20}user|first.{0,30}(be|from).{0,12}user`, `(message|role|turn)s?[ _]order(ing)?|order of.{0,12}(message|role|turn)`),
		faintPattern: anyOf(`\broles?\b`, `template`),
	},
	NoBlankText: {
		name: "no_blank_text", blind: true,
		does:         "It leaves out empty text, and gives an empty tool result the note \"(no output)\".",
		pattern:      anyOf(`blank|empty|white.?space`, `at least (1|one) char(acter)?|min(imum)?.?length|too.short`, `不能为空`),
		faintPattern: anyOf(`(content|text|output).{0,30}(required|missing)|missing.{0,30}(content|text|output)`),
	},
	ReasoningOnSteps: {
		name: "reasoning_on_steps", needsLowering: true,
		does: "It gives reasoning to every answer that has tool calls. Where the model had none, it sends one space.",
		pattern: anyOf(`(reasoning|thinking).{0,80}(missing|required|passed back|sent back|must be (pass|sent|include|provid|return|present)\w*)`,
			`(missing|requires?|lacks?|needs?|without|must (have|include|contain)).{0,40}(reasoning|thinking)`),
		faintPattern: anyOf(`reasoning[_ ](content|text|item)`),
	},
	ShortCallIDs: {
		name:         "short_call_ids",
		does:         "It sends call ids as nine letters and digits.",
		pattern:      anyOf(`(call|tool|tool.use)s?[ _.-]?ids?\b`, `tool_calls\W+\d+\W+id\b`),
		faintPattern: anyOf(`\bids?\b|identifier`),
	},
	SignedCalls: {
		name: "signed_calls",
		does: "On Chat Completions, it gives Google's placeholder to a call that has no thought signature. The `gemini` profile does this from the start.",
		pattern: anyOf(`(missing|lacks?|without|no|requires?|needs?|must (have|include|contain|carry))\b.{0,40}signature`,
			`signature.{0,40}(missing|required|absent|must be (pass|sent|include|provid|present)\w*)`, `unsigned`),
		faintPattern: anyOf(`thought.?signature`),
	},
	CallsAsText: {
		name: "calls_as_text", needsLowering: true,
		does: "In a request that offers no tools, it sends earlier calls and their outputs as text.",
		pattern: anyOf(`tool.?config`, `\btools\b.{0,40}(must be|required|missing|undefined|not (defined|provided|specified|set|declared|offered))`,
			`(without|no|requires?|needs?|must (define|declare|provide|include|specify))\b.{0,30}\b(tools|tool (definition|declaration))`,
			`(without|requires?)\b.{0,20}param.*\btools`, `tool.?(call|use|result)\w*.{0,30}\bwithout\b.{0,10}param\w*`),
		faintPattern: anyOf(`tool.?(use|result|call)|function.?(call|response)|\btools`),
	},
	ParameterNames: {
		name: "parameter_names", needsLowering: true, propose: proposeNames,
		does: "It renames a tool's parameters that have names such as `$filter`, at any depth and in earlier calls too. The client gets each call whole, with its own names.",
		pattern: anyOf(`(propert(y|ies)|param(eter)?s?|arguments?|field)\W{0,2}[ _](key|name)`, `(key|name)s? of.{0,20}(propert|param|argument)\w*`,
			`properties\b.{0,80}\b(key|name)s?\b.{0,40}(match|pattern|invalid|character)`),
		faintPattern: anyOf(`propert(y|ies)|parameters|schema`),
	},
	SmallerLimit: {
		name: "smaller_limit", onlyFields: true, onOverflow: true, needsRefusal: true, propose: proposeLimits,
		does:    "It lowers a token limit that the client did not set, to what the model can write or the window has room for.",
		loses:   "The longest answers",
		pattern: namesLimit,
	},
	TokenLimitName: {
		name: "token_limit_name", onlyFields: true,
		does:         "It swaps `max_tokens` and `max_completion_tokens`.",
		pattern:      anyOf(`max.?completion.?tokens`, `(unsupported|unknown|unrecogni[sz]ed|unexpected|extra).{0,40}max.?tokens|max.?tokens.{0,40}(not (supported|allowed|permitted)|deprecated)`),
		faintPattern: anyOf(`max.?tokens`),
	},
	ThinkingBudget: {
		name: "thinking_budget", onlyFields: true,
		does: "On the Messages API, it sends a reasoning effort as a budget of tokens, for a model without adaptive thinking.",
		pattern: anyOf(`adaptive($|[^.]|_\w+|\.\W|\.$|\.display)`, `not support.{0,12}effort param(eter)?`,
			`output_config(\.effort)?\W+(extra|unknown|unexpected|unrecogni[sz]ed)|(unknown|unexpected|unrecogni[sz]ed).{0,30}output_config`),
		faintPattern: anyOf(`thinking\W+(type|display)|budget.?tokens`),
	},
	NearestEffort: {
		name: "nearest_effort", onlyFields: true, propose: proposeEfforts,
		does:         "It sends the nearest reasoning effort, or the higher of two that are equally near. It leaves the effort out only if that is refused too.",
		loses:        "The exact effort",
		pattern:      anyOf(`effort`, `\b(xhigh|minimal|ultra)\b`, `(reasoning|think(ing)?)[ _.](value|level)`, `support (thinking|reasoning)`, `\blow\b.{0,30}\bhigh\b`),
		faintPattern: anyOf(`reasoning|think(ing)?|思考`, `^1210 `), // GLM's code for any bad parameter
	},
	OwnReasoningOnly: {
		name: "own_reasoning_only", propose: proposeReasoning,
		does:  "It leaves out reasoning that the upstream cannot read or will not take back, and calls that have no name.",
		loses: "That reasoning, and those calls",
		pattern: anyOf(unreadableWords, boundWords,
			`reasoning[_ ](content|text|details|item)|\.reasoning\b|(thinking|reasoning) block|type\W+reasoning`,
			`content\W+array too long|maximum length (is |of )?0`, `\bname\b.{0,40}(empty|blank|required|missing)|(empty|missing|without a).{0,20}\bname\b`),
		faintPattern: anyOf(`reasoning|think(ing)?|thought`, `input\W\d+\W+(content|summary|id|name)\b`),
	},
	DropField: {
		name: "drop_field", onlyFields: true, propose: proposeDrops,
		does:    "It leaves out the setting that the refusal names, if that is a hint for sampling, caching or reporting, such as `temperature` or `user`. It never drops a limit, a format or a tool choice.",
		loses:   "That setting",
		pattern: anyDroppable(),
	},
	AskForCall: {
		name: "ask_for_call", needsLowering: true,
		does:         "It asks for a call in words, in place of a `tool_choice` that forces one.",
		loses:        "The provider's promise of a call",
		pattern:      anyOf(`tool.?(choice|selection)|function.?calling.?(config|mode)`, `forc(e|ed|es|ing)\b.{0,30}(tool|function|call)`, `(tool|function).{0,30}\bforced`),
		faintPattern: anyOf(`required|\bany\b`),
	},
	LooseSchemas: {
		name: "loose_schemas", needsLowering: true, propose: proposeLooseSchemas,
		does:  "It moves constraints such as `minimum`, and any keyword that the refusal names, into the descriptions of a tool's or a format's schema. It turns `strict` off if that is not enough.",
		loses: "The provider's promise that the schema is followed",
		pattern: anyOf(`strict|keyword`, keywordPattern(camelKeywords...), `(invalid|unsupported|recursive)[ _](json.|function.|tool.)?(schema\b.{0,3}(for|in|:)|parameters\b.{0,3}schema)`,
			`(schema|grammar).{0,40}(too (complex|large|deep)|recursi\w+|compil\w+|conversion)`,
			`(schema|parameters|\btools\W+\d+|propert(y|ies))\b.*\b(minimum|maximum|pattern|format|const|enum|default)`,
			`(minimum|maximum|pattern|const|enum)\b.*\b(schema|not (supported|permitted|allowed))`),
		faintPattern: anyOf(`schema|grammar|constraint|parameters|function.?declaration`),
	},
	JSONObject: {
		name: "json_object", onlyFields: true, propose: proposeFormats,
		does:         "It asks for any JSON object, and puts the schema in the instructions. If that is refused too, only the instructions ask for JSON.",
		loses:        "The provider's promise that the schema is followed",
		pattern:      anyOf(`response.?(format|schema|mime.?type)|json.?(schema|object|mode)|(text|output_config)\.format|structured.output|(guided|constrained).decoding`),
		faintPattern: anyOf(`format|schema|grammar`),
	},
	FewerTools: {
		name: "fewer_tools", needsLowering: true, needsRefusal: true, propose: proposeFewerTools,
		does:         "It offers as many tools as the provider takes. It prefers those that the thread has used, then those outside namespaces, then those that a search found.",
		loses:        "The other tools",
		hidesAnError: func(Situation, Step) bool { return true },
		pattern: anyOf(`(too.many|number of|count of|max(imum)?|\b\d+)[ _](\w+ )?(tools|functions|(tool|function).(definition|declaration))`, `(tool|function)s?[ _](count|limit)`,
			`\b(tools|functions)\b[^.\[].*(`+longListWords+`)`, `(`+longListWords+`).*\b(tools|functions)($|[^.\[])`,
			`(tool|function)s?\W+(list|array)\b.{0,20}(exceed\w*|too.(large|long|big))|(length|size|amount) of (the )?(tools|functions)($|[^.\[])`, `工具.{0,6}(数量|过多)`),
	},
	FewerImages: {
		name: "fewer_images", needsRefusal: true, propose: proposeFewerImages, hidesAnError: lastItemBringsTooMany,
		does:  "It replaces the oldest images with a note. The newest always stays.",
		loses: "Those images",
		pattern: anyOf(`(many|multiple|number of|count of|amount of|max(imum)?)[ _-](\w+ )?`+imageWords+`(s|\(s\)| (request|input|part|item))`, `(^|[ (])(\d+|one|single) (\w+ )?`+imageWords+`(s|\(s\)| (per|is|may|can|in|part|item))`,
			`(only|most|than|up to) (1|one|a single) `+imageWords, imageWords+`s?[ _](count|limit|per (request|prompt|message|conversation))`,
			`too.many.{0,20}(media|attachment)`, `(图片|图像).{0,6}(数量|过多|张)`),
	},
	BadImage: {
		name: "bad_image", needsRefusal: true, propose: proposeBadImages, hidesAnError: lastItemBringsBadImage,
		does:  "It replaces an image with a note, if its size or format is refused or the upstream's API has no form for it.",
		loses: "That image",
		pattern: anyOf(imageWords+`.{0,100}(\b|_|\d)`+flawWords, flawWords+`s?\b.{0,60}`+imageWords,
			`(invalid|bad|broken|unreadable|oversized?|a valid)[ _]`+imageWords+`(\b|_data)`, imageWords+`\b.{0,20}(invalid|not valid|broken|unreadable|exceed\w*|could not be)`,
			`(decod|process|pars|load|download|fetch|open|read|identify)(e|ing)?\b.{0,20}\b`+imageWords+`\b($|[^ ]| [^i]\w*| in\b)`, imageWords+`_(parse|decode)`,
			`aspect.ratio|pixel|height\b.{0,20}\bwidth|width\b.{0,20}\bheight|(error|fail\w*|time.?out|unable)\b.{0,20}\bdownload(ing)?`, `(图片|图像).{0,10}(格式|解析|过大|大小|尺寸)`),
	},
	TextOnly: {
		name: "text_only", propose: proposeTextOnly, hidesAnError: lastItemBringsMedia,
		does:  "It replaces each image, file and sound with a note that it was left out. It is also used when the upstream's API has no form for a file or a sound.",
		loses: "Their content",
		pattern: anyOf(`image|picture|photo|screenshot|vision|visual|multi.?modal|modalit(y|ies)|mmproj|\bvlm\b|text.only|only.{0,20}\btext\b`,
			`input_(file|audio)|file_(data|id|url)|\bpdf\b|(file|audio|document|media)s? (input|part|content|type|upload)|图片|图像|多模态`),
		faintPattern: anyOf(`content.{0,40}(string|\bstr\b|type|part|list|array)|content\W\d+`, `\b(file|audio|document|media|attachment)s?\b`, `^1210 `),
	},
	Plain: {
		name: "plain", blind: true, hidesAnError: func(s Situation, _ Step) bool { return s.HasHostedTool() },
		does:    "It lowers a native request, unless you chose the profile yourself.",
		loses:   "What lowering drops",
		pattern: anyOf(`namespace|custom[ _]tool|additional_tools|developer|system (message|role)|(tool|item) type|type of.{0,10}(tool|item)`),
		faintPattern: anyOf(`unknown|unsupported|unrecogni[sz]ed|unexpected|extra (inputs|fields)|not (supported|allowed|permitted|taken)`,
			`deserializ\w+|validation|duplicated?|unique|custom|tool|\b(role|type|item|input|field|param(eter)?)`),
	},
}

// String returns the name by which users know the rule.
func (r Rule) String() string { return table[r].name }

// NeedsRefusal reports whether no setting can apply the rule from the start.
func (r Rule) NeedsRefusal() bool { return table[r].needsRefusal }

// Parse returns the steps that apply some rules from the start. drop_field and
// plain are not among them, since each has a setting of its own.
func Parse(names []string) (Set, error) {
	var known []string
	byName := map[string]Rule{}
	for rule := range Rule(len(table)) {
		if rule != DropField && rule != Plain && !rule.NeedsRefusal() {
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
