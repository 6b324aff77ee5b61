package failure

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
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

// Read classifies an upstream's failure, in any vendor's shape, and keeps its
// words. status is the HTTP status, or 0 for a failure inside a stream.
func Read(status int, body []byte) *Upstream {
	e := &Upstream{Status: status}
	var kind string
	if raw := rawjson.Value(bytes.TrimSpace(body)); rawjson.Valid(raw) {
		object := errorObject(raw)
		// An error frame on a WebSocket says what the status would be over HTTP.
		if framed := raw.Get("status").Count(); status == 0 && framed >= http.StatusBadRequest && framed < 600 {
			e.Status = framed
		}
		e.Message, e.Param = errorMessage(object), object.Get("param").Str()
		e.Code, kind = object.Get("code").Str(), object.Get("type").Str()
		if code := object.Get("code"); code.Kind() == '0' {
			e.Code = string(code)
		}
	} else {
		e.Message = strings.Join(strings.Fields(markup.ReplaceAllString(string(body), " ")), " ")
	}
	e.Message = cmp.Or(e.Message, strings.TrimSpace("The upstream failed and gave no reason. "+http.StatusText(status)))
	e.Kind = e.classify(kind)
	return e
}

// AboutModel reports whether an upstream's refusal speaks of the model.
func (e *Upstream) AboutModel() bool { return modelWords.MatchString(e.Code + " " + e.Message) }

// AboutKey reports whether the upstream refused the key, and not the request.
func (e *Upstream) AboutKey() bool { return e.Status == http.StatusUnauthorized }

// Limited reports whether the caller has met a limit, whether or not it will pass.
func (e *Upstream) Limited() bool { return e.Kind == RateLimited || e.Kind == QuotaSpent }

// NoRoute reports whether it says that there is no such route. An unknown model is a 404 too.
func (e *Upstream) NoRoute() bool {
	return e.Status == http.StatusMethodNotAllowed || e.Status == http.StatusNotImplemented || e.Status == http.StatusNotFound && !e.AboutModel()
}

// errorObject digs the error out of what vendors wrap it in.
func errorObject(r rawjson.Value) rawjson.Value {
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

func errorMessage(object rawjson.Value) string {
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
func (e *Upstream) classify(kind string) Kind {
	words := e.Code + " " + kind + " " + e.Message
	inStream := e.Status == 0
	limited := e.Status == http.StatusTooManyRequests || e.Code == "429"
	switch {
	case quotaWords.MatchString(words):
		return QuotaSpent
	case limited || rateWords.MatchString(words) && (inStream || e.Code == wire.CodeRateLimit):
		return RateLimited
	case overflowWords.MatchString(words) && !rateWords.MatchString(words):
		return Overflow
	case e.Status/100 == 4 && e.Status != http.StatusPaymentRequired && e.Status != http.StatusRequestTimeout,
		e.Status == http.StatusNotImplemented, e.Code == wire.CodeParentNotFound:
		return Refused
	}
	return Broken
}

// InField reports whether the value of an error field tells of one. Some
// servers fill the field with an empty value when all is well.
func InField(field rawjson.Value) bool {
	if field.Kind() == '{' {
		return !field.Get("message").Blank() || !field.Get("code").Blank() && field.Get("code").Count() != 0 || !field.Get("type").Blank()
	}
	return field.Kind() == '"' && !field.Blank()
}

// InObject reports whether an object that is no event or answer is an error.
func InObject(object rawjson.Value) bool {
	code := object.Get("code").Or(object.Get("base_resp", "status_code"))
	return InField(object.Get("error")) || object.Get("object").Str() == "error" || object.Get("type").Str() == "error" ||
		!object.Get("detail").Blank() || !code.Blank() && code.Count() != 0 && code.Count() != http.StatusOK
}
