package wire

import (
	"strings"
	"unicode"
)

// This file reads the reason that an upstream gives for ending its answer.
// Every vendor has its own words for the same few reasons.

// Finish is why an answer ended.
type Finish int

// The reasons.
const (
	FinishComplete   Finish = iota // the model ended its answer by itself
	FinishTokenLimit               // the answer was cut at a limit on its length
	FinishFiltered                 // a content filter cut or withheld the answer
	FinishOverflow                 // the context did not fit in the model's window
	FinishFailed                   // the upstream broke off, or the model's output was unusable
)

// finishWords are whole reasons that the stems would miss or misread, in normal form.
var finishWords = map[string]Finish{
	"other":      FinishFailed,   // Gemini
	"noimage":    FinishFailed,   // Gemini
	"language":   FinishFiltered, // Gemini, for a language that it does not support
	"spii":       FinishFiltered, // Gemini, for personal data
	"pauseturn":  FinishTokenLimit,
	"compaction": FinishTokenLimit, // Anthropic, which pauses once it has summed up the context
	"limit":      FinishTokenLimit, // llama.cpp
	"load":       FinishFailed,     // Ollama
	"unload":     FinishFailed,     // Ollama
	"noerror":    FinishComplete,
}

// finishStems are parts of reasons, in normal form. The first row that matches
// decides, so "function_call_filter: MALFORMED_FUNCTION_CALL" is a failure and
// Cohere's ERROR_TOXIC is a filter's doing.
var finishStems = []struct {
	reason Finish
	stems  []string
}{
	{FinishFailed, []string{"malformed", "invalid", "unexpected", "toomany", "missing", "ratelimit", "timelimit", "quota", "throttl"}},
	{FinishOverflow, []string{"contextwindow", "contextlength", "contextlimit", "contextsize", "contextexceed", "overflow", "prompttoolong", "inputtoolong", "errorlimit"}},
	{FinishFiltered, []string{
		"filter", "safe", "sensitive", "recitation", "block", "blacklist", "prohibit", "guardrail", "refus", "moderat",
		"policy", "toxic", "censor", "violat", "flagged", "copyright", "inspection", "armor", "jailbreak", "harm",
	}},
	{FinishTokenLimit, []string{"length", "maxtoken", "maxoutput", "maxnew", "maxcompletion", "maxpredicted", "limit", "truncat", "budget", "incomplete", "toolong"}},
	{FinishFailed, []string{
		"error", "fail", "abort", "cancel", "interrupt", "timeout", "timedout", "deadline", "insufficient", "overload", "capacity",
		"unavailable", "exhaust", "exception", "disconnect", "repetition", "preempt", "imageother",
	}},
}

// ReadFinish returns what a vendor's reason means. Letter case, spaces and
// punctuation do not matter. A word that tells of no trouble, such as "stop",
// "end_turn", "eos" or none at all, is FinishComplete.
func ReadFinish(reason string) Finish {
	normal := strings.Map(lowerLetter, reason)
	if known, ok := finishWords[normal]; ok {
		return known
	}
	for _, row := range finishStems {
		for _, stem := range row.stems {
			if strings.Contains(normal, stem) {
				return row.reason
			}
		}
	}
	return FinishComplete
}

// lowerLetter maps a reason to its normal form, which is its letters in lower case.
func lowerLetter(r rune) rune {
	if !unicode.IsLetter(r) {
		return -1
	}
	return unicode.ToLower(r)
}
