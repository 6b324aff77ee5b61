// Package finish reads the reason that an upstream gives for ending its answer.
// Every vendor has its own words for the same few reasons.
package finish

import (
	"strings"
	"unicode"
)

// Reason is why an answer ended.
type Reason int

// The reasons.
const (
	Complete   Reason = iota // the model ended its answer by itself
	TokenLimit               // the answer was cut at a limit on its length
	Filtered                 // a content filter cut or withheld the answer
	Overflow                 // the context did not fit in the model's window
	Failed                   // the upstream broke off, or the model's output was unusable
)

// words are whole reasons that the stems would miss or misread, in normal form.
var words = map[string]Reason{
	"other":      Failed,   // Gemini
	"noimage":    Failed,   // Gemini
	"language":   Filtered, // Gemini, for a language that it does not support
	"spii":       Filtered, // Gemini, for personal data
	"pauseturn":  TokenLimit,
	"compaction": TokenLimit, // Anthropic, which pauses once it has summed up the context
	"limit":      TokenLimit, // llama.cpp
	"load":       Failed,     // Ollama
	"unload":     Failed,     // Ollama
	"noerror":    Complete,
}

// stems are parts of reasons, in normal form. The first row that matches
// decides, so "function_call_filter: MALFORMED_FUNCTION_CALL" is a failure and
// Cohere's ERROR_TOXIC is a filter's doing.
var stems = []struct {
	reason Reason
	stems  []string
}{
	{Failed, []string{"malformed", "invalid", "unexpected", "toomany", "missing", "ratelimit", "timelimit", "quota", "throttl"}},
	{Overflow, []string{"contextwindow", "contextlength", "contextlimit", "contextsize", "contextexceed", "overflow", "prompttoolong", "inputtoolong", "errorlimit"}},
	{Filtered, []string{
		"filter", "safe", "sensitive", "recitation", "block", "blacklist", "prohibit", "guardrail", "refus", "moderat",
		"policy", "toxic", "censor", "violat", "flagged", "copyright", "inspection", "armor", "jailbreak", "harm",
	}},
	{TokenLimit, []string{"length", "maxtoken", "maxoutput", "maxnew", "maxcompletion", "maxpredicted", "limit", "truncat", "budget", "incomplete", "toolong"}},
	{Failed, []string{
		"error", "fail", "abort", "cancel", "interrupt", "timeout", "timedout", "deadline", "insufficient", "overload", "capacity",
		"unavailable", "exhaust", "exception", "disconnect", "repetition", "preempt", "imageother",
	}},
}

// Read returns what a vendor's reason means. Letter case, spaces and
// punctuation do not matter. A word that tells of no trouble, such as "stop",
// "end_turn", "eos" or none at all, is Complete.
func Read(reason string) Reason {
	normal := strings.Map(lowerLetter, reason)
	if known, ok := words[normal]; ok {
		return known
	}
	for _, row := range stems {
		for _, stem := range row.stems {
			if strings.Contains(normal, stem) {
				return row.reason
			}
		}
	}
	return Complete
}

// lowerLetter maps a reason to its normal form, which is its letters in lower case.
func lowerLetter(r rune) rune {
	if !unicode.IsLetter(r) {
		return -1
	}
	return unicode.ToLower(r)
}
