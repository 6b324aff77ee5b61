package wire

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strings"
)

var (
	quotaWords = regexp.MustCompile(`(?i)insufficient[ _](quota|balance|credits?)|exceeded_current_quota|credit balance is too low`)
	rateWords  = regexp.MustCompile(`(?i)rate[ _-]?limit|too many requests|(tokens|requests) per (min|hour|day)|\b[TR]PM\b`)

	overflowWords = regexp.MustCompile(`(?is)` + strings.Join([]string{
		`context_length_exceeded`, `exceeds? the (model's )?context (window|length|limit)`, // OpenAI
		`maximum context length`,                                 // DeepSeek, OpenRouter, vLLM
		`longer than the (model's context|maximum model) length`, // SGLang, vLLM
		`^1261 `, `prompt (is )?too long`, `prompt exceeds max length`, // GLM, Anthropic
		`exceeded model token limit`,                                      // Kimi
		`context window exceeds limit`,                                    // MiniMax
		`range of input length should be`,                                 // DashScope
		`exceed_context_size_error`, `exceeds the available context size`, // llama.cpp
		`greater than the context length`,             // LM Studio
		`exceeded max context length`,                 // Ollama
		`model_max_prompt_tokens_exceeded`,            // Copilot
		`input token count.{0,40}exceeds the maximum`, // Gemini
		`maximum prompt length is`,                    // xAI
		`context_?window_?exceeded`,                   // LiteLLM, GLM
	}, "|"))

	// After a slash the word is part of a path, such as the one that was not found.
	modelWords = regexp.MustCompile(`(?i)(^|[^/\w])(model|deployment)`)

	markup = regexp.MustCompile(`(?is)<(script|style)\b.*?</(script|style)>|<[^>]*>`)
)

// ReadRefusal turns an upstream's failure, in any vendor's shape, into an Error
// in its own words and with a code that clients act on. status is the HTTP
// status, or 0 for a failure inside a stream.
func ReadRefusal(status int, body []byte) *Error {
	e := &Error{Status: status}
	var kind string
	if raw := Raw(bytes.TrimSpace(body)); Valid(raw) {
		object := errorObject(raw)
		e.Message, e.Param = errorMessage(object), object.Get("param").Str()
		e.Code, kind = object.Get("code").Str(), object.Get("type").Str()
		if code := object.Get("code"); code.Kind() == '0' {
			e.Code = string(code)
		}
	} else {
		e.Message = strings.Join(strings.Fields(markup.ReplaceAllString(string(body), " ")), " ")
	}
	e.Message = cmp.Or(e.Message, strings.TrimSpace("The upstream failed and gave no reason. "+http.StatusText(status)))
	e.classify(kind)
	return e
}

// AboutModel reports whether an upstream's refusal speaks of the model.
func (e *Error) AboutModel() bool { return modelWords.MatchString(e.Code + " " + e.Message) }

// NoRoute reports whether it says that there is no such route. An unknown model is a 404 too.
func (e *Error) NoRoute() bool {
	return e.Status == http.StatusMethodNotAllowed || e.Status == http.StatusNotImplemented || e.Status == http.StatusNotFound && !e.AboutModel()
}

// errorObject digs the error out of what vendors wrap it in.
func errorObject(r Raw) Raw {
	const deepest = 4
	for range deepest {
		inner := r.First().Or(r.Get("response", "error")).Or(r.Get("error")).Or(r.Get("detail"))
		if inner.Blank() || inner.Kind() == 't' || inner.Kind() == '"' && !r.Get("message").Blank() {
			break
		}
		r = inner
	}
	return r
}

func errorMessage(object Raw) string {
	message := cmp.Or(object.Str(), object.Get("message").Str(), object.Get("msg").Str(), object.Get("base_resp", "status_msg").Str())
	if message == "" && !object.Blank() && object.Get("response").Null() {
		return string(object.OneLine()) // a shape that we do not know still has its words
	}
	if where := object.Get("loc"); !where.Blank() { // FastAPI
		message += " at " + string(where.OneLine())
	}
	if provider := object.Get("metadata", "raw"); !provider.Blank() { // OpenRouter
		message += ": " + cmp.Or(provider.Str(), string(provider.OneLine()))
	}
	return message
}

// classify rules out rate limits before overflow, because both speak of tokens.
func (e *Error) classify(kind string) {
	words := e.Code + " " + kind + " " + e.Message
	inStream := e.Status == 0
	limited := e.Status == http.StatusTooManyRequests || e.Code == "429"
	switch {
	case quotaWords.MatchString(words):
		e.Code, e.Status = CodeQuota, cmp.Or(e.Status, http.StatusTooManyRequests)
	case limited || rateWords.MatchString(words) && (inStream || e.Code == CodeRateLimit):
		e.Code, e.Status = CodeRateLimit, cmp.Or(e.Status, http.StatusTooManyRequests)
	case overflowWords.MatchString(words) && !rateWords.MatchString(words):
		e.Code, e.Status = CodeOverflow, http.StatusBadRequest
	default:
		e.Code, e.Status = cmp.Or(e.Code, CodeUpstream), cmp.Or(e.Status, http.StatusBadGateway)
	}
}

// IsFailure reports whether the value of an error field tells of one. Some
// servers fill the field with an empty value when all is well.
func IsFailure(field Raw) bool {
	if field.Kind() == '{' {
		return !field.Get("message").Blank() || !field.Get("code").Blank() && field.Get("code").Count() != 0 || !field.Get("type").Blank()
	}
	return field.Kind() == '"' && !field.Blank()
}

// IsBareFailure reports whether an object that is no event or answer is an error.
func IsBareFailure(object Raw) bool {
	code := object.Get("code").Or(object.Get("base_resp", "status_code"))
	return IsFailure(object.Get("error")) || object.Get("object").Str() == "error" || object.Get("type").Str() == "error" ||
		!object.Get("detail").Blank() || !code.Blank() && code.Count() != 0 && code.Count() != http.StatusOK
}
