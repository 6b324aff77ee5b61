package failure

// This file has vendors' words for a context that is too large. A missed
// overflow ends a thread, because the client never compacts it, so in a refusal
// unknown wordings are matched loosely. The known look-alikes are then ruled out.

// The parts that the loose wordings are made of.
const (
	theInput = `\b(prompts?|inputs?|messages|conversation|history|context|request|payload|sequence|tokens?)`
	tooMuch  = `(exceed(s|ed|ing)?|too[ _](long|large|big)|(longer|larger|greater|bigger|more) than|over the|beyond|surpass\w*|(not|n't|cannot) fit)`
	aWindow  = `(context[ _-]?(window|length|size|limit)|(max(imum)?|model'?s?)[ _]context|max_model_len|max_seq_len|n_ctx|num_ctx)`
	aSize    = `(tokens?|length|size|characters|window)`
	// nearby is a few words of the same sentence.
	nearby = `[^.\n]{0,70}`
)

var (
	// overflowCodes are names that mean nothing else.
	overflowCodes = anyOf(
		`context_length_exceeded`,          // OpenAI, Groq, Cerebras
		`exceed_context_size_error`,        // llama.cpp
		`model_max_prompt_tokens_exceeded`, // Copilot
		`context_?window_?exceeded`,        // LiteLLM, GLM
		`(prompt|input|context)_too_(long|large)`,
	)

	// windowWords name the model's window, or are a vendor's known sentence.
	windowWords = anyOf(
		tooMuch+nearby+aWindow, // OpenAI, Anthropic, SGLang, llama.cpp, LM Studio, Ollama, Mistral
		aWindow+nearby+`(exceed|overflow|reached|is full|too small|is only)`,   // MiniMax, vLLM
		`maximum (context|prompt|input|sequence) (length|size|window) (is|of)`, // DeepSeek, OpenRouter, vLLM, xAI
		`context (overflow|is full)|overflows the context|out of context`,      // LM Studio
		`\b(prompt|input|conversation|context) (is |was )?too long`,            // Anthropic, GLM, Bedrock
		`exceeded model token limit`,                                           // Kimi
		`range of input length should be`,                                      // DashScope
		`input token count.{0,40}exceeds the maximum`,                          // Gemini
		`\binputs\W+(tokens \+.{0,30}must be|must have less than)`,             // Hugging Face TGI
		`\b(input|messages)\W+array too long|too many messages`,                // OpenAI, for a thread with too many items
		`(上下文|输入|提示词|prompt).{0,20}(过长|超长|超过|超出)|(超过|超出).{0,20}上下文`,
	)

	// looseWords say only that the input is too large in some way.
	looseWords = anyOf(
		`(reduce|shorten) (the length of )?(the |your )?(messages|prompt|input|conversation)`, // Groq
		theInput+`\b`+nearby+`too[ _](long|large|big)`,
		theInput+`\b`+nearby+tooMuch+nearby+aSize,                    // GLM, SGLang, OpenRouter's back ends
		theInput+`[ _]`+`(tokens?|length|size|count)`+nearby+tooMuch, // Copilot
		`\b(prompt|input|conversation|context)\b`+nearby+tooMuch+nearby+`(limit|max)`,
		`\b(prompt|input|total)[ _]`+aSize+nearby+`(must|should) (be (less|at most|<)|not exceed)`,
		`too[ _]many[ _](input |prompt |total )?tokens`, // Cohere
		`tokens?[ _]limit`+nearby+`(exceeded|reached)`,
		tooMuch+nearby+`(token limit|(input|prompt|sequence|model) (length|limit|tokens)|number of (input |prompt )?tokens)`,
	)

	// outputLimit complains of the limit that was asked for the answer.
	outputLimit = anyOf(
		`(max[ _]?(new_|output_?|completion_)?tokens|(output|completion) tokens?|maximum tokens you requested)`+nearby+`(`+tooMuch+`|must|should|>|at most|limit)`,
		`(`+tooMuch+`|range of|invalid)`+nearby+`(max_?(new_|output_?|completion_)tokens|(output|completion) (tokens?|limit))`,
	)
	// countsInput shows that the input had a part in a complaint about the output limit.
	countsInput = anyOf(
		`\b(prompt|inputs?|messages?)\W{0,2}[ _](tokens?|length|size|and|plus|\+|contains|has|is too)`,
		`\b(the|your|text) (prompt|input|messages|conversation)`, `(\+|and|plus) (prompt|input)`,
	)

	// imagesOrTools shows that a 413 is about a part of the request, which can be left out by itself.
	imagesOrTools = anyOf(`(\b|_)(images?|tools|functions)(\b|_)`)

	// otherLimit complains of something that a shorter context would not mend.
	otherLimit = anyOf(
		`(too many|number of|at most|maximum( of)?|more than|limit of|up to) (\d+ )?(images?|tools?|functions?|files?|documents?|pages|stop|attachments?)`,
		`(string|array)[ _](too[ _]long|above_max)|should have at most`, // OpenAI and pydantic, for one field
		`(\b|_)(name|description|id|url|uri|key|metadata|schema|headers?|stop|images?|audio|video|file|tools|field|arguments|user)\b`+`[^.,:\n]{0,30}`+tooMuch,
		`deadline|timed?[ _]?out|time limit`, // Go's "context deadline exceeded"
		`\b(took|takes?|taking|taken|ran|running|wait(ed|ing)?|queued?|pending|idle|open)\b[^.,:\n]{0,30}(`+tooMuch+`)`,
		`too long to (complete|finish|respond|answer|run|arrive)`,
	)
)

// describesOverflow reports whether the words say that the context is too large.
// The loose wordings count only in what is known to be a refusal of the request.
func describesOverflow(words string, isRefusal bool) bool {
	if outputLimit.MatchString(words) && !countsInput.MatchString(words) {
		return false
	}
	return windowWords.MatchString(words) || isRefusal && looseWords.MatchString(words) && !otherLimit.MatchString(words)
}
